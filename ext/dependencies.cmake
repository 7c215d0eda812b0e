# Finds the third-party packages that `xtask/xtask` installs.
set(ZLUDA_DEPS_DIR "$ENV{HOME}/.cache/zluda-cpp/deps" CACHE PATH "Packages from conda-forge")
set(ZLUDA_HIP_PREFIX "${ZLUDA_DEPS_DIR}/hip" CACHE PATH "The HIP runtime that runs on the software GPU")

find_package(Threads REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(LLD REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/lld)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

find_program(ZLUDA_NVCC nvcc HINTS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin REQUIRED)
cmake_path(GET ZLUDA_NVCC PARENT_PATH ZLUDA_CUDA_BIN_DIR)
find_path(ZLUDA_CUDA_INCLUDE_DIR cuda.h HINTS ${ZLUDA_CUDA_BIN_DIR}/../include REQUIRED)

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${ZLUDA_CUDA_INCLUDE_DIR})

add_library(llvm_headers INTERFACE)
target_include_directories(llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
