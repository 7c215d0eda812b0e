#include "format/data_types.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>

namespace zluda::format {
namespace {

using enum Encoding::Kind;

constexpr Encoding kF16{ieee, 16, 10}, kBf16{ieee, 16, 7}, kF32{ieee, 32, 23}, kF64{ieee, 64, 52};
constexpr Encoding signed_bits(uint8_t bits) { return {signed_integer, bits}; }
constexpr Encoding unsigned_bits(uint8_t bits) { return {unsigned_integer, bits}; }

constexpr Counterpart kIn16F{"CUBLAS_COMPUTE_16F", 64}, kIn32F{"CUBLAS_COMPUTE_32F", 68},
    kIn64F{"CUBLAS_COMPUTE_64F", 70}, kIn32I{"CUBLAS_COMPUTE_32I", 72};

// clang-format off
#define ID(name) name, #name
constexpr DataType kDataTypes[] = {
    {ID(CUDA_R_16F),      "f16",   "__half",          kF16,                 1, kIn16F, {"CUDNN_DATA_HALF", 2},          {"ncclFloat16", 6}},
    {ID(CUDA_R_16BF),     "bf16",  "__nv_bfloat16",   kBf16,                1, kIn32F, {"CUDNN_DATA_BFLOAT16", 9},      {"ncclBfloat16", 9}},
    {ID(CUDA_R_32F),      "f32",   "float",           kF32,                 1, kIn32F, {"CUDNN_DATA_FLOAT", 0},         {"ncclFloat32", 7}},
    {ID(CUDA_R_64F),      "f64",   "double",          kF64,                 1, kIn64F, {"CUDNN_DATA_DOUBLE", 1},        {"ncclFloat64", 8}},
    {ID(CUDA_R_8F_E4M3),  "e4m3",  "__nv_fp8_e4m3",   {one_nan, 8, 3},      1, kIn32F, {"CUDNN_DATA_FP8_E4M3", 12},     {"ncclFloat8e4m3", 10}},
    {ID(CUDA_R_8F_E5M2),  "e5m2",  "__nv_fp8_e5m2",   {ieee, 8, 2},         1, kIn32F, {"CUDNN_DATA_FP8_E5M2", 13},     {"ncclFloat8e5m2", 11}},
    {ID(CUDA_R_8F_UE8M0), "ue8m0", "__nv_fp8_e8m0",   {power_of_two, 8, 0}, 1, {},     {"CUDNN_DATA_FP8_E8M0", 15}},
    {ID(CUDA_R_6F_E2M3),  "e2m3",  "__nv_fp6_e2m3",   {finite, 6, 3},       1},
    {ID(CUDA_R_6F_E3M2),  "e3m2",  "__nv_fp6_e3m2",   {finite, 6, 2},       1},
    {ID(CUDA_R_4F_E2M1),  "e2m1",  "__nv_fp4_e2m1",   {finite, 4, 1},       1, kIn32F, {"CUDNN_DATA_FP4_E2M1", 16}},
    {ID(CUDA_R_4I),       "s4",    "",                signed_bits(4),       1, {},     {"CUDNN_DATA_INT4", 17}},
    {ID(CUDA_R_4U),       "u4",    "",                unsigned_bits(4),     1, {},     {"CUDNN_DATA_UINT4", 18}},
    {ID(CUDA_R_8I),       "s8",    "int8_t",          signed_bits(8),       1, kIn32I, {"CUDNN_DATA_INT8", 3},          {"ncclInt8", 0}},
    {ID(CUDA_R_8U),       "u8",    "uint8_t",         unsigned_bits(8),     1, {},     {"CUDNN_DATA_UINT8", 6},         {"ncclUint8", 1}},
    {ID(CUDA_R_16I),      "s16",   "int16_t",         signed_bits(16),      1},
    {ID(CUDA_R_16U),      "u16",   "uint16_t",        unsigned_bits(16),    1},
    {ID(CUDA_R_32I),      "s32",   "int32_t",         signed_bits(32),      1, kIn32I, {"CUDNN_DATA_INT32", 4},         {"ncclInt32", 2}},
    {ID(CUDA_R_32U),      "u32",   "uint32_t",        unsigned_bits(32),    1, {},     {"CUDNN_DATA_UINT32", 19},       {"ncclUint32", 3}},
    {ID(CUDA_R_64I),      "s64",   "int64_t",         signed_bits(64),      1, {},     {"CUDNN_DATA_INT64", 10},        {"ncclInt64", 4}},
    {ID(CUDA_R_64U),      "u64",   "uint64_t",        unsigned_bits(64),    1, {},     {},                              {"ncclUint64", 5}},
    {ID(CUDA_C_16F),      "cf16",  "__half2",         kF16,                 2, kIn32F},
    {ID(CUDA_C_16BF),     "cbf16", "__nv_bfloat162",  kBf16,                2, kIn32F},
    {ID(CUDA_C_32F),      "cf32",  "cuComplex",       kF32,                 2, kIn32F, {"CUDNN_DATA_COMPLEX_FP32", 20}},
    {ID(CUDA_C_64F),      "cf64",  "cuDoubleComplex", kF64,                 2, kIn64F, {"CUDNN_DATA_COMPLEX_FP64", 21}},
    {ID(CUDA_C_4I),       "cs4",   "",                signed_bits(4),       2},
    {ID(CUDA_C_4U),       "cu4",   "",                unsigned_bits(4),     2},
    {ID(CUDA_C_8I),       "cs8",   "char2",           signed_bits(8),       2, kIn32F},
    {ID(CUDA_C_8U),       "cu8",   "uchar2",          unsigned_bits(8),     2},
    {ID(CUDA_C_16I),      "cs16",  "short2",          signed_bits(16),      2},
    {ID(CUDA_C_16U),      "cu16",  "ushort2",         unsigned_bits(16),    2},
    {ID(CUDA_C_32I),      "cs32",  "int2",            signed_bits(32),      2},
    {ID(CUDA_C_32U),      "cu32",  "uint2",           unsigned_bits(32),    2},
    {ID(CUDA_C_64I),      "cs64",  "longlong2",       signed_bits(64),      2},
    {ID(CUDA_C_64U),      "cu64",  "ulonglong2",      unsigned_bits(64),    2},
};
#undef ID
// clang-format on

constexpr uint64_t low_bits(unsigned count) { return count == 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }

bool same_but_for_case(std::string_view left, std::string_view right) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    return std::ranges::equal(left, right, {}, lower, lower);
}

}  // namespace

long double Encoding::decode(uint64_t pattern) const {
    if (kind == unsigned_integer) return pattern;
    if (kind == signed_integer) return static_cast<int64_t>(pattern << (64 - bits)) >> (64 - bits);
    if (kind == power_of_two)
        return pattern == low_bits(bits) ? NAN : std::ldexp(1.0L, static_cast<int>(pattern) - 127);

    const unsigned exponent_bits = bits - 1 - mantissa_bits;
    const uint64_t magnitude = pattern & low_bits(bits - 1);
    const uint64_t exponent = magnitude >> mantissa_bits;
    const uint64_t mantissa = magnitude & low_bits(mantissa_bits);
    const long double sign = magnitude == pattern ? 1 : -1;
    if (kind == one_nan && magnitude == low_bits(bits - 1)) return NAN;
    if (kind == ieee && exponent == low_bits(exponent_bits)) return mantissa == 0 ? sign * INFINITY : NAN;

    const uint64_t significand = exponent == 0 ? mantissa : mantissa | uint64_t{1} << mantissa_bits;
    const int bias = static_cast<int>(low_bits(exponent_bits - 1));
    const int scale = std::max(static_cast<int>(exponent), 1) - bias - mantissa_bits;
    return sign * std::ldexp(static_cast<long double>(significand), scale);
}

uint64_t DataType::pattern_at(std::string_view data, uint64_t index) const {
    const uint64_t first_bit = index * encoding.bits;
    uint64_t word = 0;
    data.copy(reinterpret_cast<char*>(&word), sizeof(word), std::min(first_bit / 8, data.size()));
    return word >> (first_bit % 8) & low_bits(encoding.bits);
}

std::span<const DataType> data_types() { return kDataTypes; }

const DataType* find_data_type(cudaDataType_t id) {
    const auto* found = std::ranges::find(kDataTypes, id, &DataType::id);
    return found != std::end(kDataTypes) ? found : nullptr;
}

const DataType* find_data_type(std::string_view name) {
    const auto* found = std::ranges::find_if(kDataTypes, [&](const DataType& type) {
        return same_but_for_case(name, type.name) || same_but_for_case(name, type.short_name) ||
               same_but_for_case(name, type.cxx_name);
    });
    return !name.empty() && found != std::end(kDataTypes) ? found : nullptr;
}

}  // namespace zluda::format
