if(TARGET stand_in_dnn)
  zluda_test(dnn_api_test SOURCES dnn_batch_norm_test.cpp dnn_convolution_test.cpp LIBRARIES stand_in_dnn cuda)
  target_compile_options(dnn_api_test PRIVATE -Wno-deprecated-declarations)
endif()
