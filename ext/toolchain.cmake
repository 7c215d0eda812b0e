# Chooses the compiler before project() does.
set(ZLUDA_CONDA_TOOLCHAIN "" CACHE PATH "The compiler and libraries from conda-forge; empty for the system's")
if(ZLUDA_CONDA_TOOLCHAIN)
  list(PREPEND CMAKE_PREFIX_PATH ${ZLUDA_CONDA_TOOLCHAIN})
  set(CMAKE_C_COMPILER ${ZLUDA_CONDA_TOOLCHAIN}/bin/clang)
  set(CMAKE_CXX_COMPILER ${ZLUDA_CONDA_TOOLCHAIN}/bin/clang++)
elseif(NOT CMAKE_CXX_COMPILER)
  find_program(CMAKE_C_COMPILER clang-22 REQUIRED)
  find_program(CMAKE_CXX_COMPILER clang++-22 REQUIRED)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let several checkouts share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
