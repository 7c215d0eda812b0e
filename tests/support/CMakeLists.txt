zluda_test(support_test SOURCES support_test.cpp LIBRARIES support)
