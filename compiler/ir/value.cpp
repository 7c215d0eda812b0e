#include "compiler/ir/value.h"

#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/builder.h"

namespace zluda::compiler::ir {
namespace {

using Operation = llvm::Instruction::BinaryOps;
using Predicate = llvm::CmpInst::Predicate;
namespace id = llvm::Intrinsic;

Type type_of(const llvm::Type* type) {
    if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
        return type_of(vector->getElementType()).times(vector->getNumElements());
    }
    if (type->isPointerTy()) return pointer(static_cast<Space>(type->getPointerAddressSpace()));
    if (type->isIntegerTy()) return integer(type->getIntegerBitWidth());
    if (type->isBFloatTy()) return bf16;
    return type->isFloatingPointTy() ? Type{Type::Kind::floating, type->getScalarSizeInBits()} : nothing;
}

Value binary(Operation operation, Value a, const Argument& b) {
    return a.builder().wrap(a.builder().llvm().CreateBinOp(operation, a.get(), b.like(a).get()));
}

Value binary(Operation on_integers, Operation on_floats, Value a, const Argument& b) {
    return binary(a.type().is_float() ? on_floats : on_integers, a, b);
}

Value compare(Predicate on_integers, Predicate on_floats, Value a, const Argument& b) {
    const Predicate predicate = a.type().is_float() ? on_floats : on_integers;
    return a.builder().wrap(a.builder().llvm().CreateCmp(predicate, a.get(), b.like(a).get()));
}

Value same_typed(id::ID intrinsic, const std::vector<Value>& arguments) {
    return arguments[0].builder().intrinsic(intrinsic, arguments[0].type(), arguments);
}

}  // namespace

Value Argument::typed(Builder& builder, Type type) const {
    if (is_value()) return value_;
    llvm::Type* wanted = builder.llvm_type(type);
    if (type.is_float()) return builder.wrap(llvm::ConstantFP::get(wanted, real_));
    return builder.wrap(llvm::ConstantInt::get(wanted, llvm::APInt(64, integer_, true).sextOrTrunc(type.bits)));
}

Type Value::type() const { return type_of(value_->getType()); }

std::optional<uint64_t> Value::constant() const {
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value_);
    if (number == nullptr || number->getBitWidth() > 64) return std::nullopt;
    return number->getZExtValue();
}

Value Value::as(Type type) const {
    return builder_->wrap(builder_->llvm().CreateBitOrPointerCast(value_, builder_->llvm_type(type)));
}

Value Value::resize(unsigned bits, bool is_signed) const {
    llvm::Type* wanted = builder_->llvm_type(integer(bits).times(type().count));
    return builder_->wrap(builder_->llvm().CreateIntCast(value_, wanted, is_signed));
}

Value Value::to_float(Type type, bool is_signed) const {
    LlvmBuilder& llvm = builder_->llvm();
    llvm::Type* wanted = builder_->llvm_type(type);
    if (this->type().is_float()) return builder_->wrap(llvm.CreateFPCast(value_, wanted));
    return builder_->wrap(is_signed ? llvm.CreateSIToFP(value_, wanted) : llvm.CreateUIToFP(value_, wanted));
}

Value Value::in_space(Space space) const {
    return builder_->wrap(builder_->llvm().CreateAddrSpaceCast(value_, builder_->llvm_type(pointer(space))));
}

Value Value::offset(const Argument& bytes) const {
    const Value distance = bytes.typed(*builder_, integer(bits())).resize(bits());
    return distance.constant() == 0U ? *this : builder_->wrap(builder_->llvm().CreatePtrAdd(value_, distance.get()));
}

Value Value::field(unsigned first, unsigned width) const {
    return (first == 0 ? as_integer() : as_integer() >> first).resize(width);
}

Value Value::operator[](unsigned index) const {
    return builder_->wrap(builder_->llvm().CreateExtractElement(value_, index));
}

std::vector<Value> Value::elements() const {
    const unsigned count = type().count;
    if (count == 1) return {*this};
    std::vector<Value> parts(count);
    for (unsigned i = 0; i < count; ++i) parts[i] = (*this)[i];
    return parts;
}

Value Value::contractible() const {
    if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(value_)) instruction->setHasAllowContract(true);
    return *this;
}

Value Value::operator-() const {
    return builder_->wrap(type().is_float() ? builder_->llvm().CreateFNeg(value_) : builder_->llvm().CreateNeg(value_));
}

Value Value::operator~() const { return builder_->wrap(builder_->llvm().CreateNot(value_)); }
Value Value::operator+(const Argument& other) const { return binary(Operation::Add, Operation::FAdd, *this, other); }
Value Value::operator-(const Argument& other) const { return binary(Operation::Sub, Operation::FSub, *this, other); }
Value Value::operator*(const Argument& other) const { return binary(Operation::Mul, Operation::FMul, *this, other); }
Value Value::operator/(const Argument& other) const { return binary(Operation::UDiv, Operation::FDiv, *this, other); }
Value Value::operator%(const Argument& other) const { return binary(Operation::URem, *this, other); }
Value Value::operator&(const Argument& other) const { return binary(Operation::And, *this, other); }
Value Value::operator|(const Argument& other) const { return binary(Operation::Or, *this, other); }
Value Value::operator^(const Argument& other) const { return binary(Operation::Xor, *this, other); }
Value Value::signed_divide(const Argument& other) const { return binary(Operation::SDiv, *this, other); }

Value Value::operator<<(const Argument& count) const {
    return binary(Operation::Shl, *this, count.like(*this).resize(type().bits));
}

Value Value::operator>>(const Argument& count) const { return shift_right(count, false); }

Value Value::shift_right(const Argument& count, bool is_signed) const {
    return binary(is_signed ? Operation::AShr : Operation::LShr, *this, count.like(*this).resize(type().bits));
}

Value Value::operator==(const Argument& other) const {
    return compare(Predicate::ICMP_EQ, Predicate::FCMP_OEQ, *this, other);
}

Value Value::operator!=(const Argument& other) const {
    return compare(Predicate::ICMP_NE, Predicate::FCMP_ONE, *this, other);
}

Value Value::operator<=(const Argument& other) const {
    return compare(Predicate::ICMP_ULE, Predicate::FCMP_OLE, *this, other);
}

Value Value::operator>=(const Argument& other) const {
    return compare(Predicate::ICMP_UGE, Predicate::FCMP_OGE, *this, other);
}

Value Value::less(const Argument& other, bool is_signed) const {
    return compare(is_signed ? Predicate::ICMP_SLT : Predicate::ICMP_ULT, Predicate::FCMP_OLT, *this, other);
}

Value Value::greater(const Argument& other, bool is_signed) const {
    return compare(is_signed ? Predicate::ICMP_SGT : Predicate::ICMP_UGT, Predicate::FCMP_OGT, *this, other);
}

Value Value::sign_bit() const { return as_integer().less(0, true); }
Value Value::is_nan() const { return builder_->wrap(builder_->llvm().CreateFCmpUNO(value_, value_)); }

Value select(Value condition, const Argument& if_true, const Argument& if_false) {
    Builder& builder = condition.builder();
    const Value model = if_true.is_value() ? if_true.value() : if_false.typed(builder, i32);
    return builder.wrap(
        builder.llvm().CreateSelect(condition.get(), if_true.like(model).get(), if_false.like(model).get()));
}

Value min(Value a, const Argument& b, bool is_signed) {
    if (a.type().is_float()) return same_typed(id::minimumnum, {a, b.like(a)});
    return same_typed(is_signed ? id::smin : id::umin, {a, b.like(a)});
}

Value max(Value a, const Argument& b, bool is_signed) {
    if (a.type().is_float()) return same_typed(id::maximumnum, {a, b.like(a)});
    return same_typed(is_signed ? id::smax : id::umax, {a, b.like(a)});
}

Value clamp(Value value, const Argument& low, const Argument& high, bool is_signed) {
    return min(max(value, low, is_signed), high, is_signed);
}

Value abs(Value value) {
    if (value.type().is_float()) return same_typed(id::fabs, {value});
    return same_typed(id::abs, {value, value.builder().boolean(false)});
}

Value fma(Value a, Value b, Value c) { return same_typed(id::fma, {a, b, c}); }
Value copy_sign(Value magnitude, Value sign) { return same_typed(id::copysign, {magnitude, sign}); }
Value count_ones(Value value) { return same_typed(id::ctpop, {value}); }
Value leading_zeros(Value value) { return same_typed(id::ctlz, {value, value.builder().boolean(false)}); }
Value trailing_zeros(Value value) { return same_typed(id::cttz, {value, value.builder().boolean(false)}); }

Value make_vector(const std::vector<Value>& elements) {
    if (elements.size() == 1) return elements[0];
    Builder& builder = elements[0].builder();
    llvm::Value* vector = llvm::PoisonValue::get(builder.llvm_type(elements[0].type().times(elements.size())));
    for (size_t i = 0; i < elements.size(); ++i) {
        vector = builder.llvm().CreateInsertElement(vector, elements[i].get(), i);
    }
    return builder.wrap(vector);
}

Value join_bits(const std::vector<Value>& parts) {
    unsigned total = 0;
    for (const Value& part : parts) total += part.bits();
    Value joined;
    unsigned position = 0;
    for (const Value& part : parts) {
        const Value wide = part.as_integer().resize(total);
        joined = position == 0 ? wide : joined | (wide << position);
        position += part.bits();
    }
    return joined;
}

Value is_class(Value value, unsigned classes) {
    return value.builder().wrap(value.builder().llvm().createIsFPClass(value.get(), classes));
}

}  // namespace zluda::compiler::ir
