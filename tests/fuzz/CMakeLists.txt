add_subdirectory(readers)

# The programs that once showed a fault of the compiler's, and the first 60.
set(seeds 156 216 278 311 353 374 392 729 962 1012 1071 1191 1336 1663 2043 2283)
foreach(seed RANGE 59)
  list(APPEND seeds ${seed})
endforeach()
zluda_command_test(random_programs ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py check
                   ${CMAKE_CURRENT_SOURCE_DIR}/h100.jsonl.xz --seeds ${seeds})
foreach(arch gfx1030 gfx1201 gfx942)
  zluda_command_test(random_programs_on_${arch} ${CMAKE_COMMAND} -E env ZLUDA_DEVICE=soft:${arch}
                     ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py check
                     ${CMAKE_CURRENT_SOURCE_DIR}/h100.jsonl.xz --seeds 156 216 262 278 311 353 374 392 607 729)
endforeach()
