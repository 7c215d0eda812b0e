# Chooses the compiler before project() does.
if(NOT CMAKE_CXX_COMPILER)
  find_program(CMAKE_C_COMPILER clang-22 REQUIRED)
  find_program(CMAKE_CXX_COMPILER clang++-22 REQUIRED)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let several checkouts share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
