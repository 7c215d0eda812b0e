add_subdirectory(hsa)
