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
  cub_primitives
  curand_device
  half_bf16_fp8
  histogram_atomics
  inline_ptx_mma
  libcudacxx_sync
  libdevice_math
  matmul_tiled
  printf_assert_malloc
  symbols_rdc
  thrust_algorithms
  virtual_recursion
  warp_reduce_scan
  wmma_gemm
)
foreach(name IN LISTS ZLUDA_WORKLOADS)
  zluda_workload(${name})
endforeach()
