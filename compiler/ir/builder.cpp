#include "compiler/ir/builder.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace zluda::compiler::ir {
namespace {

llvm::AtomicOrdering llvm_ordering(Ordering ordering) {
    using enum llvm::AtomicOrdering;
    constexpr llvm::AtomicOrdering kOrderings[] = {NotAtomic, Monotonic,      Acquire,
                                                   Release,   AcquireRelease, SequentiallyConsistent};
    return kOrderings[static_cast<int>(ordering)];
}

llvm::SyncScope::ID llvm_scope(llvm::LLVMContext& context, Scope scope) {
    // Not the "-one-as" scopes: PTX orders all address spaces together.
    constexpr const char* kScopes[] = {"wavefront", "workgroup", "agent", ""};
    return context.getOrInsertSyncScopeID(kScopes[static_cast<int>(scope)]);
}

llvm::AtomicRMWInst::BinOp llvm_operation(Atomic operation) {
    using enum llvm::AtomicRMWInst::BinOp;
    constexpr llvm::AtomicRMWInst::BinOp kOperations[] = {Xchg, Add,  And,  Or,       Xor,      Min,
                                                          Max,  UMin, UMax, UIncWrap, UDecWrap, FAdd};
    return kOperations[static_cast<int>(operation)];
}

llvm::Align alignment(const Access& access, Type type) {
    return llvm::Align(access.alignment != 0 ? access.alignment : llvm::PowerOf2Ceil((type.total_bits() + 7) / 8));
}

template <typename LoadOrStore>
void apply(const Access& access, LoadOrStore* instruction) {
    instruction->setVolatile(access.is_volatile);
    if (access.ordering == Ordering::plain) return;
    instruction->setAtomic(llvm_ordering(access.ordering), llvm_scope(instruction->getContext(), access.scope));
}

/// PTX has no atomics on local memory, which saves a test for it before each generic one.
void exclude_local_memory(llvm::Instruction* atomic, Value address) {
    if (address.type().space != Space::generic) return;
    const auto local = static_cast<unsigned>(Space::local);
    atomic->setMetadata(
        llvm::LLVMContext::MD_noalias_addrspace,
        llvm::MDBuilder(atomic->getContext()).createRange(llvm::APInt(32, local), llvm::APInt(32, local + 1)));
}

llvm::SmallVector<llvm::Value*> unwrap(const std::vector<Value>& values) {
    llvm::SmallVector<llvm::Value*> raw;
    for (const Value& value : values) raw.push_back(value.get());
    return raw;
}

llvm::FunctionType* function_type(llvm::Type* result, const std::vector<Value>& arguments) {
    llvm::SmallVector<llvm::Type*> parameters;
    for (const Value& argument : arguments) parameters.push_back(argument.get()->getType());
    return llvm::FunctionType::get(result, parameters, false);
}

}  // namespace

llvm::Type* llvm_type(llvm::LLVMContext& context, Type type) {
    if (type.count > 1) return llvm::FixedVectorType::get(llvm_type(context, type.element()), type.count);
    switch (type.kind) {
    case Type::Kind::integer: return llvm::IntegerType::get(context, type.bits);
    case Type::Kind::pointer: return llvm::PointerType::get(context, static_cast<unsigned>(type.space));
    case Type::Kind::brain_floating: return llvm::Type::getBFloatTy(context);
    case Type::Kind::floating:
        if (type.bits == 16) return llvm::Type::getHalfTy(context);
        return type.bits == 32 ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
    case Type::Kind::none: break;
    }
    return llvm::Type::getVoidTy(context);
}

Value Variable::get() const { return slot_.builder().load(type_, slot_); }

void Variable::set(const Argument& value) const { slot_.builder().store(slot_, value.typed(slot_.builder(), type_)); }

Builder::Builder(llvm::Function& function)
    : function_(function), builder_(std::make_unique<LlvmBuilder>(function.getContext())) {
    continue_in(function.empty() ? new_block("entry") : &function.getEntryBlock());
}

Builder::~Builder() {
    for (llvm::BasicBlock& block : function_) {
        if (block.getTerminator() != nullptr) continue;
        builder_->SetInsertPoint(&block);
        builder_->CreateUnreachable();
    }
}

llvm::Module& Builder::module() const { return *function_.getParent(); }

llvm::Type* Builder::llvm_type(Type type) const { return ir::llvm_type(function_.getContext(), type); }

Value Builder::parameter(unsigned index) { return wrap(function_.getArg(index)); }

Value Builder::intrinsic(unsigned id, Type result, const std::vector<Value>& arguments) {
    return wrap(builder_->CreateIntrinsic(llvm_type(result), id, unwrap(arguments)));
}

Value Builder::call(std::string_view name, Type result, const std::vector<Value>& arguments) {
    llvm::FunctionCallee callee = module().getOrInsertFunction(name, function_type(llvm_type(result), arguments));
    auto* declaration = llvm::cast<llvm::Function>(callee.getCallee());
    declaration->setConvergent();
    declaration->setDoesNotThrow();
    return call(*declaration, arguments);
}

Value Builder::call(llvm::Function& callee, const std::vector<Value>& arguments) {
    return wrap(builder_->CreateCall(&callee, unwrap(arguments)));
}

Value Builder::assembly(const std::string& text, Type result, const std::vector<Value>& arguments) {
    std::string constraints = "=v";
    for (size_t i = 0; i < arguments.size(); ++i) constraints += ",v";
    llvm::FunctionType* type = function_type(llvm_type(result), arguments);
    llvm::CallInst* call =
        builder_->CreateCall(llvm::InlineAsm::get(type, text, constraints, false), unwrap(arguments));
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);
    return wrap(call);
}

Value Builder::stack_slot(Type element, uint64_t count, unsigned alignment) {
    llvm::Type* type = count == 1 ? llvm_type(element) : llvm::ArrayType::get(llvm_type(element), count);
    return wrap(new llvm::AllocaInst(type, static_cast<unsigned>(Space::local), nullptr, llvm::Align(alignment), "",
                                     function_.getEntryBlock().begin()));
}

Value Builder::allocate(Value bytes, unsigned alignment) {
    llvm::AllocaInst* room = builder_->CreateAlloca(llvm_type(i8), bytes.get());
    room->setAlignment(llvm::Align(alignment));
    return wrap(room);
}

Variable Builder::variable(Type type) { return {stack_slot(type, 1, alignment({}, type).value()), type}; }

Variable Builder::variable(Value initial) {
    const Variable created = variable(initial.type());
    created.set(initial);
    return created;
}

Value Builder::load(Type type, Value address, const Access& access) {
    llvm::LoadInst* load = builder_->CreateAlignedLoad(llvm_type(type), address.get(), alignment(access, type));
    apply(access, load);
    if (access.invariant) {
        load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
    }
    return wrap(load);
}

void Builder::store(Value address, Value value, const Access& access) {
    apply(access, builder_->CreateAlignedStore(value.get(), address.get(), alignment(access, value.type())));
}

Value Builder::atomic(Atomic operation, Value address, Value operand, const Access& access) {
    llvm::Instruction* update = builder_->CreateAtomicRMW(
        llvm_operation(operation), address.get(), operand.get(), alignment(access, operand.type()),
        llvm_ordering(access.ordering), llvm_scope(function_.getContext(), access.scope));
    exclude_local_memory(update, address);
    return wrap(update);
}

Value Builder::compare_exchange(Value address, Value expected, Value desired, const Access& access) {
    const llvm::AtomicOrdering ordering = llvm_ordering(access.ordering);
    llvm::Instruction* exchange =
        builder_->CreateAtomicCmpXchg(address.get(), expected.get(), desired.get(), alignment(access, expected.type()),
                                      ordering, llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(ordering),
                                      llvm_scope(function_.getContext(), access.scope));
    exclude_local_memory(exchange, address);
    return wrap(builder_->CreateExtractValue(exchange, 0));
}

void Builder::fence(Ordering ordering, Scope scope) {
    builder_->CreateFence(llvm_ordering(ordering), llvm_scope(function_.getContext(), scope));
}

void Builder::if_then(Value condition, const std::function<void()>& body) {
    Block taken = new_block();
    Block after = new_block();
    builder_->CreateCondBr(condition.get(), taken, after);
    continue_in(taken);
    body();
    builder_->CreateBr(after);
    continue_in(after);
}

Value Builder::if_else(Value condition, const std::function<Value()>& if_true, const std::function<Value()>& if_false) {
    Block true_block = new_block();
    Block false_block = new_block();
    Block after = new_block();
    builder_->CreateCondBr(condition.get(), true_block, false_block);
    const auto emit_arm = [&](Block block, const std::function<Value()>& arm) {
        continue_in(block);
        llvm::Value* result = arm().get();
        return std::pair(result, builder_->CreateBr(after)->getParent());
    };
    const auto [true_result, true_end] = emit_arm(true_block, if_true);
    const auto [false_result, false_end] = emit_arm(false_block, if_false);
    continue_in(after);
    llvm::PHINode* result = builder_->CreatePHI(true_result->getType(), 2);
    result->addIncoming(true_result, true_end);
    result->addIncoming(false_result, false_end);
    return wrap(result);
}

void Builder::repeat(const std::function<Value()>& body) {
    Block start = new_block();
    builder_->CreateBr(start);
    continue_in(start);
    const Value again = body();
    Block after = new_block();
    builder_->CreateCondBr(again.get(), start, after);
    continue_in(after);
}

Block Builder::new_block(std::string_view name) {
    return llvm::BasicBlock::Create(function_.getContext(), name, &function_);
}

void Builder::continue_in(Block block) { builder_->SetInsertPoint(block); }

void Builder::jump(Block block) {
    builder_->CreateBr(block);
    leave_block();
}

void Builder::jump_indexed(Value index, const std::vector<Block>& blocks) {
    llvm::SwitchInst* choice = builder_->CreateSwitch(index.get(), blocks.back());
    for (size_t i = 0; i + 1 < blocks.size(); ++i) choice->addCase(builder_->getInt32(i), blocks[i]);
    leave_block();
}

void Builder::unreachable() {
    builder_->CreateUnreachable();
    leave_block();
}

void Builder::return_value(Value result) {
    builder_->Insert(llvm::ReturnInst::Create(function_.getContext(), result.get()));
    leave_block();
}

void Builder::leave_block() { builder_->SetInsertPoint(new_block()); }

}  // namespace zluda::compiler::ir
