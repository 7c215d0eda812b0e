include(stand_in.cmake)

add_library(library_frame STATIC frame/context.cpp frame/error.cpp frame/kernels.cpp)
target_link_libraries(library_frame PUBLIC cuda support)

zluda_stand_in(nccl NAME nccl VERSIONS 2 HEADER nccl.h PREFIX nccl pnccl STATUS ncclResult_t)
zluda_stand_in(dnn NAME cudnn VERSIONS 9 HEADER cudnn_graph.h PREFIX cudnn STATUS cudnnStatus_t VERSIONED_SYMBOLS)
