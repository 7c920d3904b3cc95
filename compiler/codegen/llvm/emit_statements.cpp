// The emitter's statements and intrinsics.
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/codegen/llvm/emitter.h"

namespace baton::codegen {

using llvm::Value;
using loop::Scalar;
using loop::Stmt;

namespace {

/// Each use of a variable spells its sum out again, and the offsets of a concatenation grow by a term each.
constexpr size_t kMostTermsInVariable = 32;

llvm::Intrinsic::ID intrinsicNamed(const std::string& name) {
#if LLVM_VERSION_MAJOR >= 20
  return llvm::Intrinsic::lookupIntrinsicID(name);
#else
  return llvm::Function::lookupIntrinsicID(name);
#endif
}

llvm::Function* declareIntrinsic(llvm::Module* module, llvm::Intrinsic::ID id,
                                 llvm::ArrayRef<llvm::Type*> types) {
#if LLVM_VERSION_MAJOR >= 20
  return llvm::Intrinsic::getOrInsertDeclaration(module, id, types);
#else
  return llvm::Intrinsic::getDeclaration(module, id, types);
#endif
}

/// The type that LLVM's overloads know the dtype by.
llvm::Type* overloadType(llvm::Type* inRegisters, DType dtype) {
  llvm::LLVMContext& context = inRegisters->getContext();
  if (dtype.element() == kFloat16) return inRegisters->getWithNewType(llvm::Type::getHalfTy(context));
  if (dtype.element() == kBFloat16) return inRegisters->getWithNewType(llvm::Type::getBFloatTy(context));
  return inRegisters;
}

[[noreturn]] void refuseIntrinsic(const Scalar& call, std::string_view reason) {
  throw ProgramError("cannot-compile", strFormat("the intrinsic `{}` {}", call.node()->name, reason),
                     call.node()->range);
}

}  // namespace

LlvmEmitter::LlvmEmitter(llvm::Function& function) : function_(function), ir_(function.getContext()) {
  ir_.SetInsertPoint(newBlock("entry"));
}

llvm::BasicBlock* LlvmEmitter::newBlock(const char* name) {
  return llvm::BasicBlock::Create(ir_.getContext(), name, &function_);
}

void LlvmEmitter::bind(const Scalar& var, Value* value) {
  BoundVar bound{value, {}};
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(value)) {
    bound.form.constant = known->getSExtValue();
  } else {
    bound.form.terms.push_back({value, 1, depth_});
  }
  vars_[var.node()] = std::move(bound);
}

void LlvmEmitter::bind(const loop::Buffer& buffer, Value* pointer) {
  std::vector<Value*> extents;
  for (const Scalar& extent : buffer.shape()) extents.push_back(emit(extent));
  bind(buffer, pointer, std::move(extents));
}

void LlvmEmitter::bind(const loop::Buffer& buffer, Value* pointer, std::vector<Value*> extents) {
  BoundBuffer& bound = buffers_[buffer.node()];
  bound.pointer = pointer;
  bound.extents = std::move(extents);
  if (bound.aliasTag) return;
  llvm::MDBuilder metadata(ir_.getContext());
  llvm::MDNode* type =
      metadata.createTBAAScalarTypeNode(std::to_string(buffers_.size()), metadata.createTBAARoot("buffers"));
  bound.aliasTag = metadata.createTBAAStructTagNode(type, type, 0);
}

void LlvmEmitter::forgetValues() {
  values_ = {};
  forms_.clear();
}

void LlvmEmitter::emit(const loop::Block& block) {
  for (const Stmt& stmt : block) {
    forgetValues();
    emitStatement(stmt);
  }
  forgetValues();
}

void LlvmEmitter::emitStatement(const Stmt& stmt) {
  switch (stmt.kind) {
    case Stmt::Kind::For:
      return emitLoop(stmt);
    case Stmt::Kind::While:
      return emitWhile(stmt);
    case Stmt::Kind::If:
      return emitBranch(stmt);
    case Stmt::Kind::Let:
      bind(stmt.var, emit(stmt.value));
      if (stmt.var.dtype().element() == kInt64) {
        Linear form = linear(stmt.value);
        if (form.terms.size() <= kMostTermsInVariable) vars_[stmt.var.node()].form = std::move(form);
      }
      return;
    case Stmt::Kind::Allocate:
      return bind(stmt.buffer, allocate(stmt.buffer));
    case Stmt::Kind::Store:
      return store(stmt);
    case Stmt::Kind::Evaluate:
      emit(stmt.value);
  }
}

void LlvmEmitter::emitLoop(const Stmt& loop) {
  llvm::Type* type = typeOf(loop.var.dtype());
  Value* extent = ir_.CreateIntCast(emit(loop.value), type, loop.value.dtype().isSigned());
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(extent);
  if (!known || (loop.loop != loop::LoopKind::Unrolled && known->getSExtValue() > 1))
    return emitRounds(loop, llvm::ConstantInt::get(type, 0), extent, llvm::ConstantInt::get(type, 1));
  for (int64_t round = 0; round < known->getSExtValue(); ++round) {
    bind(loop.var, llvm::ConstantInt::get(type, round));
    emit(loop.body);
  }
}

void LlvmEmitter::emitRounds(const Stmt& loop, Value* begin, Value* end, Value* step) {
  emitIf(ir_.CreateICmpSLT(begin, end), [&] {
    llvm::BasicBlock *before = ir_.GetInsertBlock(), *body = newBlock("round");
    ir_.CreateBr(body);
    ir_.SetInsertPoint(body);
    llvm::PHINode* counter = ir_.CreatePHI(begin->getType(), 2, loop.var.node()->name.str());
    counter->addIncoming(begin, before);
    ++depth_;
    bind(loop.var, counter);
    emit(loop.body);
    --depth_;
    Value* next = ir_.CreateAdd(counter, step, "", /*HasNUW=*/true, /*HasNSW=*/true);
    counter->addIncoming(next, ir_.GetInsertBlock());
    llvm::BasicBlock* after = newBlock("done");
    ir_.CreateCondBr(ir_.CreateICmpSLT(next, end), body, after);
    ir_.SetInsertPoint(after);
  });
}

void LlvmEmitter::emitIf(Value* condition, FunctionRef<void()> body) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
    return known->isZero() ? void() : body();
  llvm::BasicBlock *taken = newBlock("then"), *after = newBlock("after");
  ir_.CreateCondBr(condition, taken, after);
  ir_.SetInsertPoint(taken);
  body();
  ir_.CreateBr(after);
  after->moveAfter(ir_.GetInsertBlock());
  ir_.SetInsertPoint(after);
}

Value* LlvmEmitter::emitIf(Value* condition, FunctionRef<Value*()> body, Value* otherwise) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
    return known->isZero() ? otherwise : body();
  llvm::BasicBlock *skipped = ir_.GetInsertBlock(), *taken = nullptr;
  Value* computed = nullptr;
  emitIf(condition, [&] {
    computed = body();
    taken = ir_.GetInsertBlock();
  });
  llvm::PHINode* merged = ir_.CreatePHI(otherwise->getType(), 2);
  merged->addIncoming(otherwise, skipped);
  merged->addIncoming(computed, taken);
  return merged;
}

void LlvmEmitter::emitBranch(const Stmt& stmt) {
  Value* condition = emit(stmt.value);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
    return emit(known->isZero() ? stmt.otherwise : stmt.body);
  llvm::BasicBlock *taken = newBlock("then"), *otherwise = newBlock("else"), *after = newBlock("after");
  ir_.CreateCondBr(condition, taken, otherwise);
  for (const auto& [start, block] : {std::pair(taken, &stmt.body), std::pair(otherwise, &stmt.otherwise)}) {
    ir_.SetInsertPoint(start);
    emit(*block);
    ir_.CreateBr(after);
  }
  ir_.SetInsertPoint(after);
}

void LlvmEmitter::emitWhile(const Stmt& stmt) {
  llvm::BasicBlock *test = newBlock("while"), *body = newBlock("round"), *after = newBlock("done");
  ir_.CreateBr(test);
  ir_.SetInsertPoint(test);
  ++depth_;
  ir_.CreateCondBr(emit(stmt.value), body, after);
  ir_.SetInsertPoint(body);
  emit(stmt.body);
  --depth_;
  ir_.CreateBr(test);
  ir_.SetInsertPoint(after);
}

Value* LlvmEmitter::stackMemory(llvm::Type* type, int64_t count, llvm::Align alignment) {
  llvm::BasicBlock& entry = function_.getEntryBlock();
  llvm::AllocaInst* memory = llvm::IRBuilder<>(&entry, entry.begin())
                                 .CreateAlloca(count == 1 ? type : llvm::ArrayType::get(type, count));
  memory->setAlignment(alignment);
  return memory;
}

Value* LlvmEmitter::allocate(const loop::Buffer& buffer) {
  const std::optional<int64_t> count = elementCount(buffer.staticShape());
  BATON_CHECK(count, "a buffer on the stack has a constant shape");
  const auto bytes = static_cast<uint64_t>(std::clamp<int64_t>(*count * buffer.dtype().bytes(), 1, 64));
  return stackMemory(memoryTypeOf(buffer.dtype().element()), *count * buffer.dtype().lanes,
                     llvm::Align(std::bit_ceil(bytes)));
}

Value* LlvmEmitter::checked(const Scalar& check) {
  Value* condition = emit(check.operand(0));
  if (condition->getType()->isVectorTy()) condition = ir_.CreateAndReduce(condition);
  llvm::BasicBlock *failed = newBlock("failed"), *passed = newBlock("passed");
  ir_.CreateCondBr(condition, passed, failed, llvm::MDBuilder(ir_.getContext()).createLikelyBranchWeights());
  ir_.SetInsertPoint(failed);
  // What the message alone computes is not there on the other path.
  PointerMap<Value*> computed = values_;
  emitFailure(*check.node());
  values_ = std::move(computed);
  ir_.SetInsertPoint(passed);
  return splat(emit(check.operand(1)), check.lanes());
}

Value* LlvmEmitter::emitIntrinsic(const Scalar& call) {
  const std::string& name = call.node()->name.str();
  const auto isLoad = [](const Scalar& operand) { return operand.op() == loop::Opcode::Load; };
  if (name == "same_address") {
    if (call.operands().size() != 2 || !std::ranges::all_of(call.operands(), isLoad) || call.dtype() != kBool)
      refuseIntrinsic(call, "takes two loads, and gives a bool");
    return ir_.CreateICmpEQ(accessOf(call.operand(0)).address, accessOf(call.operand(1)).address);
  }
  if (name == "prefetch") {
    // A load that folded to a constant has no address. A second operand is the locality, from 0 to 3.
    if (call.operands().empty() || !isLoad(call.operand(0))) return ir_.getInt32(0);
    Value* address = accessOf(call.operand(0)).address;
    const int64_t locality = call.operands().size() > 1 ? call.operand(1).known().value_or(2) & 3 : 2;
    return ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {address->getType()},
                               {address, ir_.getInt32(0), ir_.getInt32(locality), ir_.getInt32(1)});
  }
  const llvm::Intrinsic::ID id =
      name.starts_with("llvm.") ? intrinsicNamed(name) : llvm::Intrinsic::not_intrinsic;
  if (id == llvm::Intrinsic::not_intrinsic) refuseIntrinsic(call, "is unknown");
  llvm::SmallVector<llvm::Type*> overloads;
  if (llvm::Intrinsic::isOverloaded(id)) {
    std::vector<llvm::Type*> types;
    for (const Scalar& operand : call.operands())
      types.push_back(overloadType(typeOf(operand.dtype()), operand.dtype()));
    llvm::FunctionType* type =
        llvm::FunctionType::get(overloadType(typeOf(call.dtype()), call.dtype()), types, /*isVarArg=*/false);
    if (!llvm::Intrinsic::getIntrinsicSignature(id, type, overloads))
      refuseIntrinsic(call, "takes other types");
  }
  llvm::Function* callee = declareIntrinsic(function_.getParent(), id, overloads);
  if (callee->arg_size() != call.operands().size()) refuseIntrinsic(call, "takes another number of operands");
  std::vector<Value*> arguments;
  for (const llvm::Argument& param : callee->args()) {
    const Scalar& operand = call.operand(param.getArgNo());
    const bool byAddress = param.getType()->isPointerTy() && isLoad(operand);
    arguments.push_back(
        byAddress ? ir_.CreatePointerBitCastOrAddrSpaceCast(accessOf(operand).address, param.getType())
                  : reinterpreted(emit(operand), param.getType()));
    if (!arguments.back()) refuseIntrinsic(call, "takes other types");
  }
  Value* result = ir_.CreateCall(callee, arguments);
  if (call.dtype().isVoid()) return result;
  if (result->getType()->isVoidTy()) return llvm::Constant::getNullValue(typeOf(call.dtype()));
  result = reinterpreted(result, typeOf(call.dtype()));
  if (!result) refuseIntrinsic(call, "gives another type");
  return result;
}

}  // namespace baton::codegen
