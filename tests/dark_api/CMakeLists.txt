set(source ${CMAKE_CURRENT_SOURCE_DIR}/twice.cu)
add_custom_command(
  OUTPUT twice.cubin twice.o libtwice.a
  COMMAND ${ZLUDA_NVCC} -arch=sm_86 -cubin -lineinfo -maxrregcount=38 ${source} -o twice.cubin
  COMMAND ${ZLUDA_NVCC} -arch=compute_86 -rdc=true -c ${source} -o twice.o
  COMMAND ${CMAKE_AR} rc libtwice.a twice.o
  DEPENDS ${source}
  COMMENT "Building the sample images"
  VERBATIM)
add_custom_target(sample_image_files DEPENDS twice.cubin twice.o libtwice.a)

add_library(sample_images INTERFACE)
add_dependencies(sample_images sample_image_files)
target_compile_definitions(sample_images INTERFACE BUILT_IMAGES="${CMAKE_CURRENT_BINARY_DIR}"
                           RECORDED_IMAGES="${CMAKE_SOURCE_DIR}/tests/conformance/driver/data")

zluda_test(dark_api_test SOURCES dark_api_test.cpp LIBRARIES dark_api sample_images support)
