#include "compiler/codegen/llvm/cpu_emitter.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include <bit>

#include "compiler/codegen/llvm/distinct_functions.h"
#include "compiler/codegen/llvm/emitter.h"
#include "compiler/codegen/llvm/opaque_mask.h"
#include "compiler/runtime/heap.h"
#include "compiler/runtime/kernel_abi.h"
#include "core/loop/expand_reductions.h"
#include "core/loop/walk.h"

namespace baton::codegen {

using llvm::Value;
using loop::Buffer;
using loop::Scalar;
using loop::Stmt;

namespace {

/// Larger buffers go to scratch memory, since callers' stacks may be small.
constexpr int64_t kMostStackBytes = 32 << 10;
/// LLVM's time grows with the square of a basic block's length.
constexpr size_t kMostStatementsInARow = 64;
/// It grows faster still with the number of open loops in a function, so beyond this each gets its own.
constexpr int64_t kMostOpenLoopsTogether = 12;
/// More extents than this would not stay in registers, so each statement fetches those that it uses.
constexpr size_t kMostExtentsKept = 32;

/// A buffer whose memory is among the kernel's operands.
struct GivenBuffer {
  size_t operand = 0;
  /// In a step of a plan, where its shape starts among the extents.
  size_t shapeAt = 0;
  bool isForEachThread = false;
};

/// What the functions of one kernel share.
struct KernelState {
  const loop::Kernel& kernel;
  const PlannedTemporaries* planned;
  const CpuTarget& cpu;
  KernelNeeds needs;
  PointerMap<GivenBuffer> given;
  PointerMap<llvm::GlobalVariable*> constants;
  DistinctFunctions functions;
};

llvm::Function& declareFunction(llvm::Module& module, const llvm::Twine& name,
                                llvm::ArrayRef<llvm::Type*> params, llvm::GlobalValue::LinkageTypes linkage) {
  llvm::FunctionType* type =
      llvm::FunctionType::get(llvm::Type::getInt32Ty(module.getContext()), params, /*isVarArg=*/false);
  llvm::Function* function = llvm::Function::Create(type, linkage, name, module);
  function->setDoesNotThrow();
  function->setAlignment(llvm::Align(64));
  // Schedules choose the width of their vectors, which LLVM must then not split.
  function->addFnAttr("prefer-vector-width", "512");
  function->addFnAttr("min-legal-vector-width", "512");
  return *function;
}

class CpuEmitter final : public LlvmEmitter {
 public:
  CpuEmitter(llvm::Function& function, KernelState& state) : LlvmEmitter(function), state_(state) {}

  void emitKernel() {
    const loop::Kernel& kernel = state_.kernel;
    services_ = function_.getArg(0);
    operands_ = function_.getArg(1);
    extents_ = function_.getArg(2);
    findParams();
    for (size_t i = 0; i < kernel.results.size(); ++i) resultPositions_[kernel.results[i].node()] = i;
    scratch_ = operandAt(findGivenBuffers());
    const auto isLoop = [](const Stmt& stmt) { return !stmt.body.empty(); };
    const int64_t loopCount = std::ranges::count_if(kernel.body, isLoop);
    const bool outlinesLoops = variablePositions_.size() > 0 && loopCount > kMostOpenLoopsTogether;
    if (!keepsExtents() && (outlinesLoops || loopCount == 0)) {
      // What is left is a long list of sums and calls, on which optimising takes long and gains nothing.
      function_.addFnAttr(llvm::Attribute::NoInline);
      function_.addFnAttr(llvm::Attribute::OptimizeNone);
    }
    loop::Block body = loop::expandReductions(kernel.body);
    for (size_t i = 0; i < body.size(); ++i) {
      if (i > 0 && i % kMostStatementsInARow == 0) endBasicBlock();
      if (!keepsExtents() && fetchResult(body[i])) continue;
      loop::Block statement;
      statement.push_back(std::move(body[i]));
      bindParamsOf(statement);
      outlinesLoops&& isLoop(statement.front()) ? emitApart(statement) : LlvmEmitter::emit(statement);
      body[i] = std::move(statement.front());
    }
    releaseTemporaries(0);
    ir_.CreateRet(ir_.getInt32(0));
    state_.needs.scratchBytes = scratchBytes_;
  }

  using LlvmEmitter::emit;
  void emit(const loop::Block& block) override {
    const size_t outer = temporaries_.size();
    LlvmEmitter::emit(block);
    releaseTemporaries(outer);
  }

 private:
  /// What a parallel loop's body uses from outside it.
  struct Captures {
    std::vector<Scalar> vars;
    std::vector<Buffer> buffers;
  };

  bool convertsFloat16() const override { return state_.cpu.has("f16c") || state_.cpu.has("neon"); }
  bool hasNanMinMax() const override { return state_.cpu.has("neon"); }

  Value* loadWord(llvm::Type* type, Value* array, int64_t position) {
    return ir_.CreateAlignedLoad(type, ir_.CreateConstGEP1_64(ir_.getInt64Ty(), array, position),
                                 llvm::Align(8));
  }
  Value* operandAt(size_t position) { return loadWord(ir_.getPtrTy(), operands_, position); }
  Value* extentAt(size_t position) { return loadWord(ir_.getInt64Ty(), extents_, position); }
  /// Says so to LLVM, which then divides more cheaply.
  Value* notNegative(Value* value) { return ir_.CreateAnd(value, INT64_MAX); }

  void findParams() {
    loop::Index variables;
    for (size_t i = 0; i < state_.kernel.params.size(); ++i) {
      const Buffer& param = state_.kernel.params[i];
      paramPositions_[param.node()] = i;
      for (const Scalar& extent : param.shape()) {
        if (extent.isConstant() || variablePositions_.contains(extent.node())) continue;
        variablePositions_[extent.node()] = variables.size();
        variables.push_back(extent);
      }
    }
    if (!keepsExtents()) return;
    for (const Scalar& variable : variables) fetchVariable(variable);
  }
  bool keepsExtents() const { return variablePositions_.size() <= kMostExtentsKept; }
  void fetchVariable(const Scalar& value) {
    const size_t* position = value.node() ? variablePositions_.find(value.node()) : nullptr;
    if (position) bind(value, notNegative(extentAt(*position)));
  }

  /// If the statement declares a result whose shape the plan has, takes that instead of computing it again.
  bool fetchResult(const Stmt& stmt) {
    if (!state_.planned || stmt.kind != Stmt::Kind::Allocate ||
        !resultPositions_.contains(stmt.buffer.node()))
      return false;
    const GivenBuffer given = state_.given.get(stmt.buffer.node());
    std::vector<Value*> extents;
    for (const Scalar& extent : stmt.buffer.shape())
      extents.push_back(extent.isConstant() ? emit(extent) : extentAt(given.shapeAt + extents.size()));
    bind(stmt.buffer, operandAt(given.operand), std::move(extents));
    return true;
  }

  /// Gives the position of the operand after them.
  size_t findGivenBuffers() {
    size_t operand = state_.kernel.params.size(), shapeAt = variablePositions_.size();
    for (const Buffer& result : state_.kernel.results) {
      if (state_.planned || result.isStatic()) state_.given[result.node()] = {operand, shapeAt};
      ++operand;
      shapeAt += result.rank();
    }
    if (!state_.planned) return operand;
    const size_t firstForThreads = operand + state_.planned->buffers.size() - state_.planned->forEachThread;
    for (const Buffer& temporary : state_.planned->buffers) {
      state_.given[temporary.node()] = {operand, shapeAt, operand >= firstForThreads};
      ++operand;
      shapeAt += temporary.rank();
    }
    return operand;
  }

  Value* addressOf(const Buffer& buffer, const GivenBuffer& given) {
    Value* first = operandAt(given.operand);
    if (!isTask_ || !given.isForEachThread) return first;
    Value* bytes = ir_.getInt64(buffer.dtype().bytes());
    for (int axis = 0; axis < buffer.rank(); ++axis)
      bytes = ir_.CreateMul(bytes, extentAt(given.shapeAt + axis));
    Value* padded = ir_.CreateAdd(bytes, ir_.getInt64(kBatonThreadAlignment - 1));
    Value* stride = ir_.CreateAnd(padded, ~uint64_t{kBatonThreadAlignment - 1});
    return ir_.CreateGEP(ir_.getInt8Ty(), first, ir_.CreateMul(stride, function_.getArg(4)));
  }

  /// Fetches each parameter's address where it is first read, so that thousands are not alive at once.
  void bindParamsOf(const loop::Block& block) {
    loop::forEachNode(block, [&](const Scalar& value) {
      if (!keepsExtents()) fetchVariable(value);
      if (value.op() != loop::Opcode::Load || boundBuffer(value.node()->buffer)) return;
      const Buffer& buffer = value.node()->buffer;
      const size_t* position = paramPositions_.find(buffer.node());
      if (!position) return;
      for (const Scalar& extent : buffer.shape()) {
        if (!keepsExtents()) fetchVariable(extent);
      }
      bind(buffer, operandAt(*position));
    });
  }

  /// A branch that is never taken, and that LLVM cannot remove.
  void endBasicBlock() {
    returnIf(ir_.CreateIsNull(ir_.CreateLoad(ir_.getPtrTy(), services_, /*isVolatile=*/true)), outOfMemory());
  }
  Value* outOfMemory() { return llvm::ConstantInt::getSigned(ir_.getInt32Ty(), kBatonOutOfMemory); }

  void releaseTemporaries(size_t kept) {
    for (; temporaries_.size() > kept; temporaries_.pop_back())
      callService(offsetof(BatonServices, release), ir_.getVoidTy(), {temporaries_.back()});
  }

  Value* callService(size_t offset, llvm::Type* result, std::vector<Value*> arguments) {
    arguments.insert(arguments.begin(), services_);
    std::vector<llvm::Type*> types;
    for (const Value* argument : arguments) types.push_back(argument->getType());
    Value* service = loadWord(ir_.getPtrTy(), services_, offset / sizeof(void*));
    return ir_.CreateCall(llvm::FunctionType::get(result, types, /*isVarArg=*/false), service, arguments);
  }

  void returnIf(Value* condition, Value* status) {
    llvm::BasicBlock *failed = newBlock("failed"), *passed = newBlock("passed");
    ir_.CreateCondBr(condition, failed, passed);
    ir_.SetInsertPoint(failed);
    ir_.CreateRet(status);
    ir_.SetInsertPoint(passed);
  }

  void emitFailure(const loop::Node& check) override {
    Value* number = ir_.getInt32(checkNumber(check, state_.needs.checks));
    const size_t count = std::min<size_t>(check.operands.size() - 2, kBatonMostShown);
    if (count > 0) {
      if (!shown_) {
        llvm::BasicBlock& entry = function_.getEntryBlock();
        shown_ = llvm::IRBuilder<>(&entry, entry.begin())
                     .CreateAlloca(ir_.getInt64Ty(), ir_.getInt32(kBatonMostShown));
      }
      for (size_t i = 0; i < count; ++i)
        ir_.CreateStore(emit(check.operands[2 + i]), ir_.CreateConstGEP1_64(ir_.getInt64Ty(), shown_, i));
      callService(offsetof(BatonServices, show), ir_.getVoidTy(), {number, shown_, ir_.getInt32(count)});
    }
    ir_.CreateRet(number);
  }

  /// `thread()` is the number of the thread that runs a round of a parallel loop, and `threads()` is how
  /// many there are.
  Value* emitIntrinsic(const Scalar& call) override {
    const Symbol name = call.node()->name;
    if (name == "thread" && call.dtype() == kInt64)
      return isTask_ ? static_cast<Value*>(function_.getArg(4)) : ir_.getInt64(0);
    if (name == "threads" && call.dtype() == kInt64)
      return loadWord(ir_.getInt64Ty(), services_, offsetof(BatonServices, threads) / sizeof(int64_t));
    if (name == "fma_in_place" && call.operands().size() == 3) return multiplyAddInPlace(call);
    return LlvmEmitter::emitIntrinsic(call);
  }

  /// Leaves the result in the total's register. Where the factors are not needed again, LLVM would put it in
  /// one of theirs, and then run out of registers moving a tile's sums back. An empty piece of assembly needs
  /// them.
  Value* multiplyAddInPlace(const Scalar& call) {
    Value* sum = emit(fma(call.operand(0), call.operand(1), call.operand(2)));
    const auto fillsRegister = [](const Scalar& operand) {
      return operand.dtype() == kFloat32.withLanes(16);
    };
    if (!state_.cpu.has("avx512f") || !std::ranges::all_of(call.operands(), fillsRegister)) return sum;
    llvm::Type* type = sum->getType();
    llvm::CallInst* result = ir_.CreateCall(
        llvm::InlineAsm::get(llvm::FunctionType::get(type, {type, type, type}, /*isVarArg=*/false), "",
                             "=v,v,v,0", /*hasSideEffects=*/false),
        {emit(call.operand(0)), emit(call.operand(1)), sum});
    result->setDoesNotAccessMemory();
    return result;
  }

  static bool isMaskedRun(const Access& access) {
    return access.predicate && access.predicate->getType()->isVectorTy() &&
           !access.address->getType()->isVectorTy();
  }

  bool lacksMaskFor(const Access& access) const {
    return isMaskedRun(access) &&
           !(access.type->getScalarSizeInBits() < 32 ? state_.cpu.masksBytes() : state_.cpu.has("avx"));
  }

  /// The schedules have already turned each short constant stride into a shuffle.
  bool mayLieTogether(const Access& access) const {
    const auto* gather = llvm::dyn_cast<llvm::GetElementPtrInst>(access.address);
    return gather && gather->getType()->isVectorTy() && !llvm::isa<llvm::Constant>(gather->getOperand(1)) &&
           lanesOf(access.type) == 16 && access.type->getScalarSizeInBits() == 32 &&
           state_.cpu.has("avx512f");
  }

  void emitStore(const Access& access, Value* value) override {
    if (lacksMaskFor(access)) return storeByPlainParts(access, value);
    Access guarded = access;
    if (isMaskedRun(access) && access.type->isIntOrIntVectorTy() && state_.cpu.has("avx512f"))
      guarded.predicate = hiddenFromLlvm(access.predicate);
    LlvmEmitter::emitStore(guarded, value);
  }

  /// The same mask, which LLVM can never find to be constant. LLVM 22 folds a narrowing into a masked store,
  /// and then turns a store of one known lane into a scalar store of the wide type, which writes too much.
  Value* hiddenFromLlvm(Value* mask) {
    llvm::Type* bits = ir_.getIntNTy(lanesOf(mask->getType()));
    llvm::Type* inMemory = ir_.getIntNTy(std::bit_ceil(std::max(8U, bits->getIntegerBitWidth())));
    Value* source = constantInMemory(llvm::Constant::getAllOnesValue(inMemory));
    Value* ones = ir_.CreateTrunc(ir_.CreateLoad(inMemory, source, /*isVolatile=*/true), bits);
    return ir_.CreateAnd(mask, ir_.CreateBitCast(ones, mask->getType()));
  }

  Value* constantInMemory(llvm::Constant* value) {
    llvm::GlobalVariable*& global = state_.constants[value];
    if (!global) {
      global = new llvm::GlobalVariable(*function_.getParent(), value->getType(), /*isConstant=*/true,
                                        llvm::GlobalValue::PrivateLinkage, value, "constant");
    }
    return global;
  }

  /// Reading zeros from elsewhere avoids a branch for each padded element.
  Value* emitLoad(const Access& access) override {
    if (lacksMaskFor(access)) return loadByPlainParts(access);
    if (mayLieTogether(access)) return gatherFromLines(access);
    if (isMaskedRun(access) && !llvm::isa<llvm::Constant>(access.predicate) && !state_.cpu.has("avx512f")) {
      Access guarded = access;
      guarded.predicate = opaqueMask(ir_, access.predicate, access.type, state_.cpu.vectorBytes);
      return LlvmEmitter::emitLoad(guarded);
    }
    const bool isConditional = access.predicate && !llvm::isa<llvm::Constant>(access.predicate) &&
                               !access.predicate->getType()->isVectorTy() &&
                               !access.address->getType()->isVectorTy();
    if (!isConditional) return LlvmEmitter::emitLoad(access);
    Value* zeros = constantInMemory(llvm::Constant::getNullValue(access.type));
    Access redirected = access;
    redirected.address = ir_.CreateSelect(access.predicate, access.address, zeros);
    redirected.predicate = nullptr;
    return LlvmEmitter::emitLoad(redirected);
  }

  Value* allocate(const Buffer& buffer) override {
    if (const GivenBuffer* given = state_.given.find(buffer.node())) return addressOf(buffer, *given);
    if (const size_t* position = resultPositions_.find(buffer.node())) {
      return allocateThrough(offsetof(BatonServices, allocate_result),
                             {ir_.getInt32(*position), shapeOf(buffer)});
    }
    const int64_t count = elementCount(buffer.staticShape()).value_or(INT64_MAX),
                  unit = buffer.dtype().bytes();
    if (buffer.scope() != loop::Scope::Global && count <= kMostStackBytes / unit)
      return LlvmEmitter::allocate(buffer);
    if (count <= (kBatonMostBytes - scratchBytes_) / unit) {
      const int64_t offset = std::exchange(scratchBytes_, scratchBytes_ + (count * unit + 63) / 64 * 64);
      return ir_.CreateConstGEP1_64(ir_.getInt8Ty(), scratch_, offset);
    }
    return temporaries_.emplace_back(
        allocateThrough(offsetof(BatonServices, allocate),
                        {shapeOf(buffer), ir_.getInt32(buffer.rank()), ir_.getInt32(unit)}));
  }

  Value* allocateThrough(size_t service, std::vector<Value*> arguments) {
    Value* memory = callService(service, ir_.getPtrTy(), std::move(arguments));
    returnIf(ir_.CreateIsNull(memory), outOfMemory());
    return memory;
  }

  Value* shapeOf(const Buffer& buffer) {
    Value* shape = stackMemory(ir_.getInt64Ty(), buffer.rank(), llvm::Align(8));
    for (int axis = 0; axis < buffer.rank(); ++axis)
      ir_.CreateStore(emit(buffer.dim(axis)), ir_.CreateConstGEP1_64(ir_.getInt64Ty(), shape, axis));
    return shape;
  }

  void emitLoop(const Stmt& loop) override {
    if (loop.loop != loop::LoopKind::Parallel || isTask_ || loop.value.known().value_or(2) < 2)
      return LlvmEmitter::emitLoop(loop);
    state_.needs.isParallel = true;
    Value* rounds = ir_.CreateIntCast(emit(loop.value), ir_.getInt64Ty(), loop.value.dtype().isSigned());
    llvm::Type *pointer = ir_.getPtrTy(), *word = ir_.getInt64Ty();
    llvm::Function& function =
        declareFunction(*function_.getParent(), function_.getName() + ".rounds",
                        {pointer, word, word, pointer, word}, llvm::GlobalValue::InternalLinkage);
    CpuEmitter task(function, state_);
    Value* closure = passTo(task, capturesOf(loop.body));
    task.emitTask(loop);
    Value* status = callService(offsetof(BatonServices, parallel), ir_.getInt32Ty(),
                                {&state_.functions.keep(function), closure, rounds});
    returnIf(ir_.CreateIsNotNull(status), status);
  }

  /// Emits the block as a function of its own, and calls that.
  void emitApart(const loop::Block& block) {
    llvm::Type* pointer = ir_.getPtrTy();
    llvm::Function& function = declareFunction(*function_.getParent(), function_.getName() + ".part",
                                               {pointer, pointer}, llvm::GlobalValue::InternalLinkage);
    CpuEmitter part(function, state_);
    Value* closure = passTo(part, capturesOf(block));
    part.scratch_ = function.getArg(1);
    part.scratchBytes_ = scratchBytes_;
    part.emit(block);
    part.ir_.CreateRet(ir_.getInt32(0));
    scratchBytes_ = part.scratchBytes_;
    Value* status = ir_.CreateCall(&state_.functions.keep(function), {closure, scratch_});
    returnIf(ir_.CreateIsNotNull(status), status);
  }

  Captures capturesOf(const loop::Block& body) const {
    Captures captures;
    PointerSet seen;
    const auto meet = [&](const Buffer& buffer) {
      if (boundBuffer(buffer) && seen.insert(buffer.node())) captures.buffers.push_back(buffer);
    };
    // What the body declares is its own, even if a copy of the body has been emitted before.
    loop::forEachStmt(body, [&](const Stmt& stmt) {
      if (stmt.kind == Stmt::Kind::Allocate) seen.insert(stmt.buffer.node());
      if (stmt.var.node()) seen.insert(stmt.var.node());
      if (stmt.kind == Stmt::Kind::Store) meet(stmt.buffer);
    });
    loop::forEachNode(body, [&](const Scalar& value) {
      if (value.op() == loop::Opcode::Load) meet(value.node()->buffer);
      if (value.op() == loop::Opcode::Var && boundValue(value) && seen.insert(value.node()))
        captures.vars.push_back(value);
    });
    return captures;
  }

  /// Stores what the task needs in a closure, which this gives, and has the task load it from there.
  Value* passTo(CpuEmitter& task, const Captures& captures) {
    if (!closure_) closure_ = llvm::cast<llvm::AllocaInst>(stackMemory(ir_.getInt8Ty(), 1, llvm::Align(64)));
    uint64_t bytes = 0;
    const auto pass = [&](Value* value) -> Value* {
      if (llvm::isa<llvm::Constant>(value)) return value;
      llvm::Type* type = value->getType();
      const uint64_t offset =
          std::exchange(bytes, bytes + std::max<uint64_t>(8, (type->getPrimitiveSizeInBits() + 63) / 64 * 8));
      ir_.CreateAlignedStore(value, ir_.CreateConstGEP1_64(ir_.getInt8Ty(), closure_, offset),
                             llvm::Align(8));
      return task.loadWord(type, task.function_.getArg(0), offset / 8);
    };
    task.services_ = pass(services_);
    if (state_.planned && !state_.planned->buffers.empty()) {
      task.operands_ = pass(operands_);
      task.extents_ = pass(extents_);
    }
    for (const Scalar& var : captures.vars) task.bind(var, pass(boundValue(var)));
    for (const Buffer& buffer : captures.buffers) {
      std::vector<Value*> extents;
      for (Value* extent : boundBuffer(buffer)->extents) extents.push_back(pass(extent));
      task.bind(buffer, pass(boundBuffer(buffer)->pointer), std::move(extents));
    }
    closureBytes_ = std::max(closureBytes_, bytes);
    closure_->setAllocatedType(llvm::ArrayType::get(ir_.getInt8Ty(), closureBytes_));
    return closure_;
  }

  void emitTask(const Stmt& loop) {
    isTask_ = true;
    scratch_ = function_.getArg(3);
    llvm::Type* type = typeOf(loop.var.dtype());
    Value* begin = ir_.CreateTrunc(notNegative(function_.getArg(1)), type);
    emitRounds(loop, begin, ir_.CreateTrunc(function_.getArg(2), type), llvm::ConstantInt::get(type, 1));
    ir_.CreateRet(ir_.getInt32(0));
    state_.needs.threadScratchBytes = std::max(state_.needs.threadScratchBytes, scratchBytes_);
  }

  KernelState& state_;
  /// Room for the numbers that a failed check shows.
  Value* shown_ = nullptr;
  bool isTask_ = false;
  Value* services_ = nullptr;
  Value* operands_ = nullptr;
  Value* extents_ = nullptr;
  Value* scratch_ = nullptr;
  /// Scratch memory is never reused within a function, since LLVM is told that buffers do not overlap.
  int64_t scratchBytes_ = 0;
  /// One closure serves every call, since none outlives its call.
  llvm::AllocaInst* closure_ = nullptr;
  uint64_t closureBytes_ = 0;
  PointerMap<size_t> variablePositions_, paramPositions_, resultPositions_;
  /// Memory from the runtime that the open blocks must give back.
  std::vector<Value*> temporaries_;
};

}  // namespace

KernelNeeds emitCpuKernel(llvm::Module& module, const NamedKernel& kernel, const CpuTarget& cpu) {
  llvm::Type* pointer = llvm::PointerType::getUnqual(module.getContext());
  llvm::Function& function =
      declareFunction(module, kernel.symbol, {pointer, pointer, pointer}, llvm::GlobalValue::ExternalLinkage);
  function.setVisibility(llvm::GlobalValue::HiddenVisibility);
  KernelState state{*kernel.kernel, kernel.planned, cpu};
  CpuEmitter(function, state).emitKernel();
  return std::move(state.needs);
}

}  // namespace baton::codegen
