add_subdirectory(hip)
