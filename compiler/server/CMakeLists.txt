add_library(compiler_server STATIC serve.cpp)
target_link_libraries(compiler_server PUBLIC compiler_client)

add_executable(zluda-compiler main.cpp)
target_link_libraries(zluda-compiler PRIVATE compiler compiler_server)
# At a fixed address, LLVM's tables need no relocation at each start.
set_target_properties(zluda-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ZLUDA_LIBEXEC_DIR})
target_link_options(zluda-compiler PRIVATE -no-pie)
# LLVM names libraries, such as Z3, that nothing here uses and that users should not have to install.
target_link_options(zluda-compiler PRIVATE LINKER:--as-needed)
