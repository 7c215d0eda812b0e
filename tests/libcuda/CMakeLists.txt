add_library(driver_fixture STATIC fixture.cpp)
target_link_libraries(driver_fixture PUBLIC cuda GTest::gtest)
target_compile_options(driver_fixture PRIVATE -O0)

# A program named *_api_test uses only the public API, and must pass on NVIDIA's driver too.
zluda_test(driver_api_test SOURCES context_test.cpp memory_test.cpp module_test.cpp stream_test.cpp
           LIBRARIES driver_fixture)
zluda_test(graph_api_test SOURCES graph_test.cpp graph_launch_test.cpp capture_test.cpp LIBRARIES driver_fixture)
zluda_test(pool_api_test SOURCES pool_test.cpp LIBRARIES driver_fixture)
zluda_test(graph_own_test SOURCES graph_own_test.cpp LIBRARIES driver_fixture)
zluda_test(threads_api_test SOURCES threads_test.cpp LIBRARIES driver_fixture)

zluda_test(driver_own_test SOURCES own_test.cpp ${CMAKE_SOURCE_DIR}/libcuda/print_records.cpp
           LIBRARIES dark_api driver_fixture sample_images support)
zluda_command_test(driver_exports ${Python3_EXECUTABLE} -X faulthandler ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.py
                   $<TARGET_FILE:cuda> ${ZLUDA_CUDA_LIBRARY_DIR}/stubs/libcuda.so)

find_path(ZLUDA_ROCM_INCLUDE_DIR hip/hip_runtime_api.h HINTS $ENV{ROCM_PATH}/include /opt/rocm/include
          NO_CMAKE_SYSTEM_PATH)
if(ZLUDA_ROCM_INCLUDE_DIR)
  zluda_command_test(hip_abi ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${CMAKE_SOURCE_DIR} -isystem ${ZLUDA_ROCM_INCLUDE_DIR}
                     -isystem ${ZLUDA_CUDA_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/hip_abi_check.cpp)
endif()

zluda_command_test(driver_conformance ${Python3_EXECUTABLE} -B ${CMAKE_SOURCE_DIR}/tests/conformance/driver/run.py check
                   --timeout 120)
zluda_command_test(driver_api_table ${ZLUDA_LIBCUDA_GENERATOR} check-table ${CMAKE_SOURCE_DIR}/docs/driver-api.md)
