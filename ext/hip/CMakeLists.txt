# The headers of HSA and comgr. HIP's package has none of its own.
add_library(rocm_headers INTERFACE)
target_include_directories(rocm_headers SYSTEM INTERFACE ${ZLUDA_HIP_PREFIX}/include)

file(MAKE_DIRECTORY ${ZLUDA_LIB_DIR})
file(CREATE_LINK ${ZLUDA_HIP_PREFIX} ${ZLUDA_LIB_DIR}/hip SYMBOLIC)

add_library(hip_loader STATIC hardware.cpp loader.cpp pinned.cpp)
target_link_libraries(hip_loader PUBLIC support)

# What hip_loader opens at run time. A target that calls hip::load() depends on this.
add_custom_target(hip_runtime)
add_dependencies(hip_runtime comgr_shim softgpu)

# The shim takes comgr's SONAME, so it must ask for the real library by its other file name. Linking against this empty
# library records that name.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(comgr_file_name SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
set_target_properties(comgr_file_name PROPERTIES OUTPUT_NAME amd_comgr SOVERSION 2.8 EXPORT_COMPILE_COMMANDS OFF)

add_library(comgr_shim SHARED comgr_shim.cpp)
target_link_libraries(comgr_shim PRIVATE comgr_file_name rocm_headers support)
zluda_guest_library(comgr_shim ${CMAKE_CURRENT_SOURCE_DIR}/comgr_shim.map)
target_link_options(comgr_shim PRIVATE LINKER:-z,undefs LINKER:--no-as-needed LINKER:--disable-new-dtags)
set_target_properties(
  comgr_shim PROPERTIES OUTPUT_NAME amd_comgr SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${ZLUDA_LIB_DIR}/comgr
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../hip/lib")
