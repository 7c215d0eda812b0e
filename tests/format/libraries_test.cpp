#include "format/headers/blas.h"
#include "format/headers/dnn.h"

#include <gtest/gtest.h>

#include "format/data_types.h"
#include "tests/format/formatted.h"

namespace zluda::format {
namespace {

const Type& type_of(Functions api, const char* function, std::string_view parameter) {
    return *std::ranges::find(find_function(api, function)->parameters, parameter, &Field::name)->type;
}

TEST(Libraries, NumbersThatMayBeOnTheDeviceAreNotRead) {
    float value = 123456;
    int result = 654321;
    const std::string line = formatted(blas_functions(), "cublasIsamax_v2", 0, nullptr, 1, &value, 1, &result);
    EXPECT_TRUE(line.find("x: 0x") != std::string::npos && line.find("result: 0x") != std::string::npos) << line;
    EXPECT_EQ(formatted(blas_functions(), "cublasGetVersion_v2", 0, nullptr, &result),
              "cublasGetVersion_v2(handle: 0x0, version: 654321) -> CUBLAS_STATUS_SUCCESS");
}

TEST(Libraries, BackendAttributesHaveTheTypeAndCountThatTheCallGives) {
    const int64_t sizes[] = {8, 3, 224};
    EXPECT_EQ(formatted(dnn_functions(), "cudnnBackendSetAttribute", 0, nullptr, CUDNN_ATTR_TENSOR_DIMENSIONS,
                        CUDNN_TYPE_INT64, int64_t{3}, sizes),
              "cudnnBackendSetAttribute(descriptor: 0x0, attributeName: CUDNN_ATTR_TENSOR_DIMENSIONS, attributeType: "
              "CUDNN_TYPE_INT64, elementCount: 3, arrayOfElements: [8, 3, 224]) -> CUDNN_STATUS_SUCCESS");
}

TEST(Libraries, TheTableOfDataTypesAgreesWithTheHeaders) {
    const auto expect_in = [](const Type& type, const Counterpart& counterpart) {
        const auto found = std::ranges::find(type.enumerators, counterpart.name, &Enumerator::name);
        EXPECT_TRUE(counterpart.name.empty() || (found != type.enumerators.end() && found->value == counterpart.value))
            << counterpart.name;
    };
    for (const DataType& type : data_types()) {
        expect_in(type_of(blas_functions(), "cublasGemmEx", "computeType"), type.cublas_compute);
        expect_in(type_of(dnn_functions(), "cudnnSetTensor4dDescriptor", "dataType"), type.cudnn);
    }
    for (const Enumerator& declared : type_of(blas_functions(), "cublasGemmEx", "Atype").enumerators) {
        EXPECT_NE(find_data_type(static_cast<cudaDataType_t>(declared.value)), nullptr) << declared.name;
    }
}

}  // namespace
}  // namespace zluda::format
