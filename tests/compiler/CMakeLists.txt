zluda_test(compiler_test SOURCES compiler_test.cpp LIBRARIES compiler GTest::gmock)
zluda_test(kernels_api_test SOURCES kernels_test.cpp LIBRARIES driver_fixture)

set(suite ${Python3_EXECUTABLE} -B ${CMAKE_SOURCE_DIR}/tests/conformance/ptx/run.py)
zluda_command_test(ptx_conformance ${suite} check --skip-group cluster)
zluda_command_test(ptx_conformance_uniform ${suite} check --uniform --every 5)
zluda_command_test(ptx_conformance_uniform_carry ${suite} check --uniform --filter ^set.*xor)
foreach(arch gfx1030 gfx1201 gfx942)
  zluda_command_test(ptx_conformance_on_${arch} ${CMAKE_COMMAND} -E env ZLUDA_DEVICE=soft:${arch}
                     ${suite} check --skip-group cluster --every 13)
  zluda_command_test(ptx_conformance_uniform_on_${arch} ${CMAKE_COMMAND} -E env ZLUDA_DEVICE=soft:${arch}
                     ${suite} check --uniform --every 17)
  zluda_command_test(matrix_chains_on_${arch} ${CMAKE_COMMAND} -E env ZLUDA_DEVICE=soft:${arch}
                     ${suite} check --group matrix_chains)
  zluda_command_test(kernels_on_${arch} ${CMAKE_COMMAND} -E env ZLUDA_DEVICE=soft:${arch} $<TARGET_FILE:kernels_api_test>)
endforeach()
