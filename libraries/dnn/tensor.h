// Handles, and the shapes of tensors and filters.
#pragma once

#include <vector>

#include "libraries/dnn/api.h"
#include "libraries/dnn/arguments.h"
#include "libraries/frame/error.h"

namespace zluda::libraries::dnn {

struct Shape {
    cudnnDataType_t type{};
    std::vector<int64_t> sizes;  ///< Empty until it is set.
    std::vector<int64_t> strides;

    /// Throws unless every size and stride is positive.
    void validate() const;
    /// As a kernel sees it. Throws if it has more axes or elements than the kernels handle.
    Tensor over(const void* data) const;
    int64_t element_count() const;
};

/// How the names of kernels end for this type. Throws if there are none.
const char* type_suffix(cudnnDataType_t type);

/// The factors are doubles for tensors of doubles, and else floats.
Blend read_blend(cudnnDataType_t type, const void* alpha, const void* beta);

/// The first `count` numbers of an array argument.
std::vector<int64_t> read_numbers(const int* numbers, int count);
/// Stores as many as there is room for.
void write_numbers(const std::vector<int64_t>& numbers, int* array, int room);
void write_numbers(const std::vector<int64_t>& numbers, std::initializer_list<int*> places);

}  // namespace zluda::libraries::dnn

struct cudnnContext {
    CUstream stream = nullptr;
};

struct cudnnTensorStruct : zluda::libraries::dnn::Shape {};

struct cudnnFilterStruct : zluda::libraries::dnn::Shape {
    cudnnTensorFormat_t format{};
};
