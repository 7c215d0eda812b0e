// The one table of the types that buffers hold.
#pragma once

#include <library_types.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace zluda::format {

/// How one real number is stored.
struct Encoding {
    enum class Kind : uint8_t {
        signed_integer,
        unsigned_integer,
        ieee,         ///< The highest exponent stands for infinities and NaNs.
        one_nan,      ///< No infinity; the highest magnitude is NaN.
        finite,       ///< Every pattern is a number.
        power_of_two  ///< An exponent alone; the highest is NaN.
    };

    Kind kind;
    uint8_t bits;
    uint8_t mantissa_bits = 0;

    bool is_integer() const { return kind == Kind::signed_integer || kind == Kind::unsigned_integer; }
    /// Exact for every encoding: long double has 64 bits of mantissa.
    long double decode(uint64_t pattern) const;
};

/// An enumerator of a library whose headers need not be installed. The name is empty if there is none.
struct Counterpart {
    std::string_view name;
    int value = 0;
};

struct DataType {
    cudaDataType_t id;
    std::string_view name;        ///< CUDA_R_16F
    std::string_view short_name;  ///< f16
    std::string_view cxx_name;    ///< __half; empty if CUDA C++ has no such type.
    Encoding encoding;
    uint8_t parts;               ///< 2 for a complex type.
    Counterpart cublas_compute;  ///< The type in which cuBLAS computes on it by default.
    Counterpart cudnn;
    Counterpart nccl;

    unsigned bits() const { return parts * encoding.bits; }
    /// The bits of the `index`-th real number in `data`. Types under 8 bits are packed, from the low bit up.
    /// Past the end of `data` there are zeros.
    uint64_t pattern_at(std::string_view data, uint64_t index) const;
};

std::span<const DataType> data_types();

/// Null if there is none.
const DataType* find_data_type(cudaDataType_t id);
/// By any of its three names, in any case.
const DataType* find_data_type(std::string_view name);

}  // namespace zluda::format
