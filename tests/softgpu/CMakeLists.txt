add_subdirectory(executor)
add_subdirectory(hsa)
