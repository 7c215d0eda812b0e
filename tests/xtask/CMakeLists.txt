zluda_command_test(xtask ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_SOURCE_DIR}/xtask ${Python3_EXECUTABLE}
                   ${CMAKE_CURRENT_SOURCE_DIR}/test_tasks.py)
