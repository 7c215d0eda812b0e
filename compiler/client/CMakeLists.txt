# Linked statically where it can be, so that it cannot clash with a copy in the host program.
find_library(ZLUDA_MD_LIBRARY NAMES libmd.a md REQUIRED)

add_library(compiler_client STATIC cache.cpp channel.cpp linker.cpp process.cpp program.cpp remote.cpp slice.cpp
            variables.cpp wire.cpp)
target_link_libraries(compiler_client PUBLIC ptx support PRIVATE ${ZLUDA_MD_LIBRARY})
