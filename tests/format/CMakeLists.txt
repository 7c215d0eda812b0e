zluda_test(format_test SOURCES format_test.cpp LIBRARIES format_driver trace_replay)

if(TARGET format_blas AND TARGET format_dnn)
  zluda_test(format_libraries_test SOURCES libraries_test.cpp LIBRARIES format_blas format_dnn)
endif()
