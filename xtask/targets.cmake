# Options that every target shares, and where the products go. support/paths.cpp relies on this layout.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(ZLUDA_BIN_DIR ${CMAKE_BINARY_DIR}/bin)
set(ZLUDA_LIB_DIR ${CMAKE_BINARY_DIR}/lib/zluda)
set(ZLUDA_LIBEXEC_DIR ${CMAKE_BINARY_DIR}/libexec/zluda)
set(ZLUDA_GENERATED_DIR ${CMAKE_BINARY_DIR}/generated)

include_directories(${CMAKE_SOURCE_DIR} ${ZLUDA_GENERATED_DIR})
add_compile_options(-Wall -Wextra -Werror -Wno-missing-designated-field-initializers -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(-fuse-ld=lld LINKER:--gc-sections LINKER:--build-id)

set(ZLUDA_SANITIZER "" CACHE STRING "address or thread")
if(ZLUDA_SANITIZER)
  add_compile_options(-fsanitize=${ZLUDA_SANITIZER} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ZLUDA_SANITIZER})
endif()

# A library that lives in other people's processes: it brings its own C++ runtime and exports only what `exports` lists.
function(zluda_guest_library target exports)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
  if(NOT ZLUDA_SANITIZER)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
  endif()
endfunction()

# The targets that have been defined so far in `folder` and the folders below it.
function(zluda_targets_below folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    zluda_targets_below(${child} child_targets)
    list(APPEND targets ${child_targets})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
