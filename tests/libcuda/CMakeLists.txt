if(NOT TARGET cuda)
  return()
endif()

add_library(driver_fixture STATIC fixture.cpp)
target_link_libraries(driver_fixture PUBLIC cuda GTest::gtest)
target_compile_options(driver_fixture PRIVATE -O0)

# A program named *_api_test uses only the public API, and must pass on NVIDIA's driver too.
zluda_test(driver_api_test SOURCES context_test.cpp memory_test.cpp module_test.cpp stream_test.cpp
           LIBRARIES driver_fixture)
zluda_test(threads_api_test SOURCES threads_test.cpp LIBRARIES driver_fixture)
