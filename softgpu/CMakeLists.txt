zluda_leave_unsanitized()
add_subdirectory(executor)
add_subdirectory(hsa)
