// An LLVM value with operators, so that an instruction's lowering reads like the manual's pseudocode. It also keeps
// LLVM's large headers out of the many files that only do arithmetic.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

namespace llvm {
class Value;
}

namespace zluda::compiler::ir {

class Builder;

/// AMDGPU's address spaces.
enum class Space : uint8_t { generic = 0, global = 1, shared = 3, constant = 4, local = 5 };

struct Type {
    enum class Kind : uint8_t { none, integer, floating, brain_floating, pointer };

    Kind kind = Kind::none;
    unsigned bits = 0;  ///< Of one element.
    unsigned count = 1;
    Space space = Space::generic;

    constexpr bool operator==(const Type&) const = default;
    constexpr bool is_float() const { return kind == Kind::floating || kind == Kind::brain_floating; }
    constexpr unsigned total_bits() const { return bits * count; }
    constexpr Type times(unsigned elements) const { return {kind, bits, elements, space}; }
    constexpr Type element() const { return times(1); }
};

constexpr Type integer(unsigned bits) { return {Type::Kind::integer, bits}; }
constexpr Type pointer(Space space) {
    return {Type::Kind::pointer, space == Space::shared || space == Space::local ? 32U : 64U, 1, space};
}

inline constexpr Type nothing{};
inline constexpr Type i1 = integer(1), i8 = integer(8), i16 = integer(16), i32 = integer(32), i64 = integer(64);
inline constexpr Type i128 = integer(128);
inline constexpr Type f16{Type::Kind::floating, 16}, f32{Type::Kind::floating, 32}, f64{Type::Kind::floating, 64};
inline constexpr Type bf16{Type::Kind::brain_floating, 16};

class Argument;

/// Integers count as unsigned and floats compare ordered, unless a function's name or argument says otherwise.
class Value {
public:
    Value() = default;
    Value(Builder& builder, llvm::Value* value) : builder_(&builder), value_(value) {}

    Builder& builder() const { return *builder_; }
    llvm::Value* get() const { return value_; }
    bool exists() const { return value_ != nullptr; }
    Type type() const;
    unsigned bits() const { return type().total_bits(); }
    /// The value of an integer constant of up to 64 bits.
    std::optional<uint64_t> constant() const;

    /// The same bits as another type of the same size; also between pointers and integers.
    Value as(Type type) const;
    Value as_integer() const { return as(integer(bits())); }
    /// Truncates or extends an integer, or each element of a vector of them.
    Value resize(unsigned bits, bool is_signed = false) const;
    /// The number, rounded to nearest, as a float type.
    Value to_float(Type type, bool is_signed = false) const;
    /// A pointer to the same place in another address space.
    Value in_space(Space space) const;
    /// A pointer that many bytes further on.
    Value offset(const Argument& bytes) const;
    /// `width` bits from bit `first` on, as an integer of that width.
    Value field(unsigned first, unsigned width) const;
    Value operator[](unsigned index) const;
    /// A vector's elements, or a scalar alone.
    std::vector<Value> elements() const;
    /// Lets LLVM fuse this multiplication or addition with another that allows it.
    Value contractible() const;

    Value operator-() const;
    Value operator~() const;
    Value operator+(const Argument& other) const;
    Value operator-(const Argument& other) const;
    Value operator*(const Argument& other) const;
    Value operator/(const Argument& other) const;
    Value operator%(const Argument& other) const;
    Value operator&(const Argument& other) const;
    Value operator|(const Argument& other) const;
    Value operator^(const Argument& other) const;
    /// The count must be below the width.
    Value operator<<(const Argument& count) const;
    Value operator>>(const Argument& count) const;
    Value shift_right(const Argument& count, bool is_signed) const;
    Value signed_divide(const Argument& other) const;

    Value operator==(const Argument& other) const;
    Value operator!=(const Argument& other) const;
    Value operator<(const Argument& other) const { return less(other, false); }
    Value operator>(const Argument& other) const { return greater(other, false); }
    Value operator<=(const Argument& other) const;
    Value operator>=(const Argument& other) const;
    Value less(const Argument& other, bool is_signed) const;
    Value greater(const Argument& other, bool is_signed) const;
    /// Whether the top bit is set, of an integer or a float.
    Value sign_bit() const;
    Value is_nan() const;

private:
    Builder* builder_ = nullptr;
    llvm::Value* value_ = nullptr;
};

/// A Value, or a number that takes the type of the value that it is used with.
class Argument {
public:
    Argument(Value value) : value_(value) {}
    template <std::integral Integer>
    Argument(Integer number) : integer_(static_cast<int64_t>(number)), real_(static_cast<double>(number)) {}
    Argument(double number) : real_(number) {}

    bool is_value() const { return value_.exists(); }
    Value value() const { return value_; }
    Value typed(Builder& builder, Type type) const;
    Value like(Value model) const { return is_value() ? value_ : typed(model.builder(), model.type()); }

private:
    Value value_;
    int64_t integer_ = 0;
    double real_ = 0;
};

/// Two numbers give an i32.
Value select(Value condition, const Argument& if_true, const Argument& if_false);
/// Of floats, these ignore a NaN and put -0 below +0.
Value min(Value a, const Argument& b, bool is_signed = false);
Value max(Value a, const Argument& b, bool is_signed = false);
Value clamp(Value value, const Argument& low, const Argument& high, bool is_signed = false);
/// The absolute value of the most negative integer is itself.
Value abs(Value value);
Value fma(Value a, Value b, Value c);
Value copy_sign(Value magnitude, Value sign);
Value count_ones(Value value);
/// These give the width for 0.
Value leading_zeros(Value value);
Value trailing_zeros(Value value);
/// A vector, or the one element itself.
Value make_vector(const std::vector<Value>& elements);
/// One integer of all the parts' bits, the first part lowest.
Value join_bits(const std::vector<Value>& parts);

/// The classes of llvm.is.fpclass, without their signs.
enum FloatClass : unsigned { kNan = 0x3, kInfinite = 0x204, kNormal = 0x108, kSubnormal = 0x90, kZero = 0x60 };
Value is_class(Value value, unsigned classes);

}  // namespace zluda::compiler::ir
