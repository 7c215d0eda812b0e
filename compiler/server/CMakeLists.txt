add_library(compiler_server STATIC serve.cpp)
target_link_libraries(compiler_server PUBLIC compiler_client)

add_executable(zluda-compiler main.cpp)
target_link_libraries(zluda-compiler PRIVATE compiler compiler_server)
set_target_properties(zluda-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ZLUDA_LIBEXEC_DIR})

# With no shared library at all it starts 4 ms sooner. LLVM's targets name the shared zlib and Zstandard.
find_library(ZLUDA_STATIC_ZLIB libz.a)
find_library(ZLUDA_STATIC_ZSTD libzstd.a)
include(CheckLinkerFlag)
check_linker_flag(CXX -static ZLUDA_LINKS_STATICALLY)
if(ZLUDA_LINKS_STATICALLY AND ZLUDA_STATIC_ZLIB AND ZLUDA_STATIC_ZSTD AND ZLUDA_MD_LIBRARY MATCHES "\\.a$")
  get_target_property(usual LLVMSupport INTERFACE_LINK_LIBRARIES)
  set(is_ours $<STREQUAL:$<TARGET_PROPERTY:NAME>,zluda-compiler>)
  set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES
               "$<IF:${is_ours},LLVMDemangle;${ZLUDA_STATIC_ZLIB};${ZLUDA_STATIC_ZSTD},${usual}>")
  target_link_options(zluda-compiler PRIVATE -static)
else()
  # At a fixed address, LLVM's tables need no relocation. It names libraries, such as Z3, that nothing here uses.
  target_link_options(zluda-compiler PRIVATE -no-pie LINKER:--as-needed)
endif()
