function(zluda_workload name)
  file(STRINGS ${name}.cu directive LIMIT_COUNT 1 REGEX "^// nvcc:")
  string(REPLACE "// nvcc:" "" directive "${directive}")
  separate_arguments(flags UNIX_COMMAND "${directive}")
  set(sources ${name}.cu ${flags})
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  list(FILTER flags EXCLUDE REGEX "\\.cu$")

  # PTX alone: NVIDIA's machine code takes long to build, and is of no use here.
  zluda_cuda_program(${name} SOURCES ${sources} FLAGS -arch=compute_86 -std=c++17 ${flags})
  zluda_command_test(workload_${name} zluda -- ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()

set(ZLUDA_WORKLOADS
  basics
  cooperative_groups
  cub_primitives
  curand_device
  grid_group_calls
  half_bf16_fp8
  histogram_atomics
  inline_ptx_mma
  libcudacxx_sync
  libdevice_math
  managed_memory
  matmul_tiled
  printf_assert_malloc
  streams_events_graphs
  symbols_rdc
  textures_surfaces
  thrust_algorithms
  virtual_memory_pool
  virtual_recursion
  warp_reduce_scan
  wmma_gemm
)
foreach(name IN LISTS ZLUDA_WORKLOADS)
  zluda_workload(${name})
endforeach()

# The workloads that lean most on what differs between GPU families.
foreach(name cooperative_groups inline_ptx_mma libcudacxx_sync textures_surfaces warp_reduce_scan)
  zluda_family_tests(workload_${name} $<TARGET_FILE:zluda> -- ${CMAKE_CURRENT_BINARY_DIR}/${name})
endforeach()

# The benchmarks check their results too. Each is a name and a small size.
foreach(benchmark blackscholes:5000 dp4a:32 histogram:50000 layernorm:8 mandelbrot:48 nbody:256 reduce:50000
                  saxpy:50000 sgemm:64 softmax:16 stencil:100 topk:256 transpose:128)
  string(REGEX MATCH "(.*):(.*)" unused ${benchmark})
  zluda_command_test(benchmark_${CMAKE_MATCH_1} zluda -- ${CMAKE_BINARY_DIR}/bench/${CMAKE_MATCH_1}-cuda ${CMAKE_MATCH_2} 1)
endforeach()
