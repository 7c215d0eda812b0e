add_subdirectory(client)
zluda_leave_unsanitized()
add_subdirectory(device)

add_library(compiler STATIC
  compile.cpp
  backend/cheaper_forms.cpp
  backend/code_object.cpp
  backend/llvm_errata.cpp
  backend/machine.cpp
  backend/machine_errata.cpp
  backend/pipeline.cpp
  ir/builder.cpp
  ir/value.cpp
  lower/calling_convention.cpp
  lower/calls.cpp
  lower/floats.cpp
  lower/function_lowering.cpp
  lower/instructions/approximate.cpp
  lower/instructions/async_copy.cpp
  lower/instructions/atomic.cpp
  lower/instructions/barrier.cpp
  lower/instructions/bits.cpp
  lower/instructions/compare.cpp
  lower/instructions/control.cpp
  lower/instructions/convert.cpp
  lower/instructions/float.cpp
  lower/instructions/integer.cpp
  lower/instructions/logic.cpp
  lower/instructions/matrix_move.cpp
  lower/instructions/mbarrier.cpp
  lower/instructions/memory.cpp
  lower/instructions/mma.cpp
  lower/instructions/texture.cpp
  lower/instructions/video.cpp
  lower/instructions/warp.cpp
  lower/instructions/wmma.cpp
  lower/grid_group.cpp
  lower/line_table.cpp
  lower/linker.cpp
  lower/lowering.cpp
  lower/matrices.cpp
  lower/memory_model.cpp
  lower/module_lowering.cpp
  lower/rules.cpp
  lower/small_floats.cpp
  lower/special_registers.cpp
  lower/subnormal_mode.cpp
  lower/system_calls.cpp
  passes/atomics.cpp
  passes/block_barriers.cpp
  passes/call_graph.cpp
  passes/device_library.cpp
  passes/divergence.cpp
  passes/fault_watch.cpp
  passes/freeze_conditions.cpp
  passes/global_pointers.cpp
  passes/lane_patterns.cpp
  passes/lane_scheduler.cpp
  passes/lane_waits.cpp
  passes/limit_fusion.cpp
  passes/matrix/fusion.cpp
  passes/matrix/half_lines.cpp
  passes/matrix/loads.cpp
  passes/matrix/lockstep.cpp
  passes/matrix/operations.cpp
  passes/matrix/pairs.cpp
  passes/matrix/wave_guards.cpp
  passes/optimizer.cpp
  passes/private_arrays.cpp
  passes/recover_pointers.cpp
  passes/reserved_shared.cpp
  passes/saved_values.cpp
  passes/shared_in_global.cpp
  passes/spin_loops.cpp
  passes/state_machine.cpp
  passes/sync_bodies.cpp
  passes/sync_point.cpp
  passes/yield_points.cpp
  target/grid.cpp
  target/hardware.cpp
  target/matrix_unit.cpp
  target/register_layout.cpp
  target/target.cpp)

# Linked statically, LLVM starts in a quarter of the time. LLD's own CMake targets would bring in the shared library.
llvm_map_components_to_libnames(llvm_libraries AMDGPUCodeGen AMDGPUAsmParser Passes Linker LTO DTLTO Option DebugInfoDWARF)
target_link_libraries(compiler
  PUBLIC ptx support
  PRIVATE device_bitcode llvm_headers $<TARGET_FILE:lldELF> $<TARGET_FILE:lldCommon> ${llvm_libraries})

# LLD starts every back end that LLVM has. Sending it to AMDGPU's each time keeps the other twenty out of the program.
foreach(backend IN LISTS LLVM_TARGETS_TO_BUILD)
  if(NOT backend STREQUAL "AMDGPU")
    foreach(part Target TargetInfo TargetMC AsmPrinter AsmParser)
      target_link_options(compiler INTERFACE LINKER:--defsym=LLVMInitialize${backend}${part}=LLVMInitializeAMDGPUTargetInfo)
    endforeach()
  endif()
endforeach()

add_subdirectory(server)
