set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.co)
add_custom_command(
  OUTPUT ${kernels}
  COMMAND ${CMAKE_CXX_COMPILER} -x hip -O2 --offload-arch=gfx1100 --offload-device-only --no-gpu-bundle-output
          -nogpuinc -nogpulib -gline-tables-only ${CMAKE_CURRENT_SOURCE_DIR}/kernels.hip -o ${kernels}
  DEPENDS kernels.hip
  VERBATIM)

zluda_test(executor_test SOURCES instruction_test.cpp kernel_test.cpp snippets.cpp test_gpu.cpp ${kernels}
           LIBRARIES softgpu_executor support)
target_compile_definitions(executor_test PRIVATE CLANG="${CMAKE_CXX_COMPILER}" KERNELS="${kernels}"
                                                 CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
