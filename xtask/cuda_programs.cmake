# zluda_cuda_program(NAME [EXCLUDE_FROM_ALL] SOURCES file... [FLAGS nvcc-flag...] [LIBRARIES -lname...])
#
# Has nvcc build NAME in the current binary folder, as the target cuda_NAME. The program knows nothing of us.
function(zluda_cuda_program name)
  cmake_parse_arguments(PARSE_ARGV 1 PROGRAM "EXCLUDE_FROM_ALL" "" "SOURCES;FLAGS;LIBRARIES")
  # The nvcc of conda-forge runs the g++ beside it, but unless told so it asks the one in PATH for its version.
  if(EXISTS ${ZLUDA_CUDA_BIN_DIR}/g++)
    list(APPEND PROGRAM_FLAGS -ccbin ${ZLUDA_CUDA_BIN_DIR}/g++)
  endif()
  set(objects "")
  foreach(source IN LISTS PROGRAM_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}-${stem}.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${ZLUDA_NVCC} ${PROGRAM_FLAGS} -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d
      COMMENT "Building CUDA object ${name}-${stem}.o"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  # A run path of the new kind is searched after LD_LIBRARY_PATH, which the launcher sets.
  add_custom_command(
    OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}
    COMMAND ${ZLUDA_NVCC} ${PROGRAM_FLAGS} ${objects} ${PROGRAM_LIBRARIES} -o ${name}
            -Xlinker --enable-new-dtags,-rpath,${ZLUDA_CUDA_LIBRARY_DIR}
    DEPENDS ${objects}
    COMMENT "Linking CUDA program ${name}"
    VERBATIM)
  add_custom_target(cuda_${name} ALL DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_target_properties(cuda_${name} PROPERTIES EXCLUDE_FROM_ALL ${PROGRAM_EXCLUDE_FROM_ALL})
endfunction()
