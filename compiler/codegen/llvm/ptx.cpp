#include "compiler/codegen/llvm/ptx.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "compiler/codegen/llvm/cuda_math.h"
#include "compiler/codegen/llvm/emitter.h"
#include "compiler/codegen/llvm/machine_code.h"
#include "core/support/error.h"
#include "core/support/parallel.h"

namespace baton::codegen {
namespace {

using gpu::Primitive;
using llvm::Value;
using loop::Scalar;

constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

/// `mma` on operands $4 to $9, with the sums in $0 to $3.
std::string matrixMultiplyText(DType operands, int architecture) {
  const auto mma = [](std::string_view shape, std::string_view type, std::string_view factors) {
    return strFormat(
        "mma.sync.aligned.{0}.row.col.f32.{1}.{1}.f32 {{$0, $1, $2, $3}}, {2}, {{$0, $1, $2, $3}};", shape,
        type, factors);
  };
  if (operands == kFloat32) {
    std::string text = "{ .reg .b32 t<10>;";
    for (int i = 4; i < 10; ++i) text += strFormat(" cvt.rna.tf32.f32 t{0}, ${0};", i);
    return text + mma("m16n8k8", "tf32", "{t4, t5, t6, t7}, {t8, t9}") + " }";
  }
  if (architecture < 80)
    return mma("m16n8k8", "f16", "{$4, $5}, {$8}") + mma("m16n8k8", "f16", "{$6, $7}, {$9}");
  return mma("m16n8k16", operands == kFloat16 ? "f16" : "bf16", "{$4, $5, $6, $7}, {$8, $9}");
}

/// `wgmma` over a whole stage, 32 bytes of depth at a time. The operands are as for `updatedInPlace`, then
/// the two descriptors.
std::string warpgroupMultiplyText(DType operands, int sums) {
  std::vector<std::string> names;
  for (int i = 0; i < sums; ++i) names.push_back(strFormat("${}", i));
  std::string text = "{ .reg .b64 a, b; wgmma.fence.sync.aligned;";
  for (int vector = 0; vector < 8; vector += 2) {
    text += strFormat(" add.s64 a, ${0}, {2}; add.s64 b, ${1}, {2};", 2 * sums, 2 * sums + 1, vector);
    text += strFormat(" wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{{2}}}, a, b, 1, 1, 1, 0, 0;",
                      2 * sums, operands == kFloat16 ? "f16" : "bf16", join(names));
  }
  return text + " wgmma.commit_group.sync.aligned; }";
}

/// The constraints for floats that are both the results and the first operands.
std::string updatedInPlace(int count) {
  std::vector<std::string> constraints(count, "=f");
  for (int i = 0; i < count; ++i) constraints.push_back(std::to_string(i));
  return join(constraints, ",");
}

class PtxEmitter final : public LlvmEmitter {
 public:
  PtxEmitter(llvm::Function& function, const gpu::Entry& entry, int architecture)
      : LlvmEmitter(function), entry_(entry), architecture_(architecture) {}

  void emitEntry() {
    llvm::Argument* argument = function_.arg_begin();
    for (const loop::Buffer& buffer : entry_.buffers)
      bind(buffer, ir_.CreateAddrSpaceCast(argument++, ir_.getPtrTy(kGlobalSpace)), {});
    for (const Scalar& extent : entry_.extents) bind(extent, argument++);
    emit(gpu::expandCudaMath(entry_.body));
    ir_.CreateRetVoid();
  }

 private:
  Value* allocate(const loop::Buffer& buffer) override {
    if (buffer.scope() != loop::Scope::Shared) return LlvmEmitter::allocate(buffer);
    llvm::Module& module = *function_.getParent();
    llvm::GlobalVariable* shared = module.getNamedGlobal("block_memory");
    if (!shared) {
      shared =
          new llvm::GlobalVariable(module, llvm::ArrayType::get(ir_.getInt8Ty(), 0), /*isConstant=*/false,
                                   llvm::GlobalValue::ExternalLinkage, nullptr, "block_memory", nullptr,
                                   llvm::GlobalValue::NotThreadLocal, kSharedSpace);
      shared->setAlignment(llvm::Align(1024));
    }
    return ir_.CreateConstGEP1_64(ir_.getInt8Ty(), shared, entry_.sharedOffsets.get(buffer.node()));
  }

  void emitFailure(const loop::Node& /*check*/) override {
    BATON_UNREACHABLE("an entry's checks are stores");
  }
  bool hasNanMinMax() const override { return architecture_ >= 80; }

  /// Vectors in an entry are aligned to their size.
  Access aligned(Access access) const {
    access.alignment = llvm::Align(access.type->getPrimitiveSizeInBits().getFixedValue() / 8);
    return access;
  }
  Value* emitLoad(const Access& access) override { return LlvmEmitter::emitLoad(aligned(access)); }
  void emitStore(const Access& access, Value* value) override {
    LlvmEmitter::emitStore(aligned(access), value);
  }

  enum class Purity : uint8_t {
    Ordered,  ///< It keeps its place among memory accesses.
    Pure,
  };

  /// Several results come back as a vector.
  Value* assembly(const std::string& text, const std::string& constraints, DType result,
                  llvm::ArrayRef<Value*> operands, Purity purity = Purity::Ordered) {
    const bool isPure = purity == Purity::Pure;
    llvm::Type* type = typeOf(result.element());
    if (result.lanes > 1)
      type = llvm::StructType::get(ir_.getContext(), std::vector<llvm::Type*>(result.lanes, type));
    std::vector<llvm::Type*> types;
    for (const Value* operand : operands) types.push_back(operand->getType());
    llvm::CallInst* call =
        ir_.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(type, types, /*isVarArg=*/false), text,
                                            constraints, !isPure),
                       operands);
    call->setDoesNotThrow();
    call->setConvergent();
    if (isPure) call->setDoesNotAccessMemory();
    if (result.lanes == 1) return call;
    Value* vector = llvm::PoisonValue::get(typeOf(result));
    for (int lane = 0; lane < result.lanes; ++lane)
      vector = ir_.CreateInsertElement(vector, ir_.CreateExtractValue(call, lane), lane);
    return vector;
  }

  Value* effect(const std::string& text, const char* constraints = "~{memory}",
                llvm::ArrayRef<Value*> operands = {}) {
    assembly(text, constraints, kVoid, operands);
    return ir_.getInt32(0);
  }

  Value* sharedAddress(const Scalar& load) {
    return ir_.CreatePtrToInt(accessOf(load).address, ir_.getInt32Ty());
  }

  Value* copyAsync(const Scalar& call) {
    Value *to = sharedAddress(call.operand(0)), *from = accessOf(call.operand(1)).address;
    if (call.operand(2).is(1))
      return effect("cp.async.cg.shared.global [$0], [$1], 16;", "r,l,~{memory}", {to, from});
    Value* bytes = ir_.CreateSelect(emit(call.operand(2)), ir_.getInt32(gpu::kVectorBytes), ir_.getInt32(0));
    return effect("cp.async.cg.shared.global [$0], [$1], 16, $2;", "r,l,r,~{memory}", {to, from, bytes});
  }

  std::vector<Value*> emitAll(std::span<const Scalar> values) {
    std::vector<Value*> emitted;
    for (const Scalar& value : values) emitted.push_back(emit(value));
    return emitted;
  }

  /// Describes a stage to `wgmma`: its address, 1,024 bytes from each eight rows to the next, and the
  /// swizzle.
  Value* stageDescriptor(const Scalar& load) {
    constexpr uint64_t kLayout = 1ULL << 62 | (1024ULL >> 4) << 32 | 1 << 16;
    Value* address = ir_.CreateLShr(ir_.CreateAnd(sharedAddress(load), 0x3FFFF), 4);
    return ir_.CreateOr(ir_.CreateZExt(address, ir_.getInt64Ty()), kLayout);
  }

  Value* startWarpgroupMultiply(const Scalar& call) {
    std::vector<Value*> operands = emitAll(call.operands().subspan(2));
    operands.insert(operands.end(), {stageDescriptor(call.operand(0)), stageDescriptor(call.operand(1))});
    return assembly(warpgroupMultiplyText(call.operand(0).dtype().element(), call.lanes()),
                    updatedInPlace(call.lanes()) + ",l,l,~{memory}", call.dtype(), operands);
  }

  Value* awaitWarpgroupMultiply(const Scalar& call) {
    Value* started = emit(call.operand(0));
    std::vector<Value*> sums;
    for (int lane = 0; lane < call.lanes(); ++lane) sums.push_back(ir_.CreateExtractElement(started, lane));
    return assembly("wgmma.wait_group.sync.aligned 0;", updatedInPlace(call.lanes()) + ",~{memory}",
                    call.dtype(), sums);
  }

  Value* packed(const Scalar& call) {
    Value* vector = llvm::PoisonValue::get(typeOf(call.dtype()));
    for (int lane = 0; lane < call.lanes(); ++lane)
      vector = ir_.CreateInsertElement(vector, emit(call.operand(lane)), lane);
    return vector;
  }

  Value* emitIntrinsic(const Scalar& call) override {
    namespace id = llvm::Intrinsic;
    const DType dtype = call.dtype();
    const auto number = [&](size_t operand) { return call.operand(operand).integer(); };
    switch (gpu::primitiveOf(call).value()) {
      case Primitive::ThreadIndex:
        return ir_.CreateIntrinsic(ir_.getInt32Ty(), id::nvvm_read_ptx_sreg_tid_x, {});
      case Primitive::BlockIndex:
        return ir_.CreateIntrinsic(
            ir_.getInt32Ty(),
            number(0) == 0 ? id::nvvm_read_ptx_sreg_ctaid_x : id::nvvm_read_ptx_sreg_ctaid_y, {});
      case Primitive::Barrier:
        return effect("bar.sync 0;");
      case Primitive::Pack:
        return packed(call);
      case Primitive::Lane:
        return ir_.CreateExtractElement(emit(call.operand(0)), number(1));
      case Primitive::ShuffleXor:
        return assembly(strFormat("shfl.sync.bfly.b32 $0, $1, {}, 31, -1;", number(1)),
                        dtype.isFloat() ? "=f,f" : "=r,r", dtype, {emit(call.operand(0))});
      case Primitive::ApproximateExp2:
        return assembly("ex2.approx.f32 $0, $1;", "=f,f", dtype, {emit(call.operand(0))}, Purity::Pure);
      case Primitive::ApproximateInverse:
        return assembly("rcp.approx.ftz.f32 $0, $1;", "=f,f", dtype, {emit(call.operand(0))}, Purity::Pure);
      case Primitive::LoadFragments:
        return assembly("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {$0, $1, $2, $3}, [$4];",
                        "=r,=r,=r,=r,r,~{memory}", dtype, {sharedAddress(call.operand(0))});
      case Primitive::MatrixMultiply:
        return assembly(matrixMultiplyText(call.operand(0).dtype(), architecture_),
                        "=f,=f,=f,=f,r,r,r,r,r,r,0,1,2,3", dtype, emitAll(call.operands().subspan(1)));
      case Primitive::CopyAsync:
        return copyAsync(call);
      case Primitive::CommitCopies:
        return effect("cp.async.commit_group;");
      case Primitive::AwaitCopies:
        return effect(strFormat("cp.async.wait_group {};", number(0)));
      case Primitive::AwaitInputs:
        return effect("griddepcontrol.wait;");
      case Primitive::ShowToTensorCores:
        return effect("fence.proxy.async.shared::cta;");
      case Primitive::StartWarpgroupMultiply:
        return startWarpgroupMultiply(call);
      case Primitive::AwaitWarpgroupMultiply:
        return awaitWarpgroupMultiply(call);
      case Primitive::ClusterBarrier:
        return effect("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;");
      case Primitive::LoadFromPeer:
        return assembly(strFormat("{{ .reg .b32 peer; mapa.shared::cluster.u32 peer, $4, {}; "
                                  "ld.shared::cluster.v4.f32 {{$0, $1, $2, $3}}, [peer]; }}",
                                  number(1)),
                        "=f,=f,=f,=f,r,~{memory}", dtype, {sharedAddress(call.operand(0))});
    }
    BATON_UNREACHABLE("every primitive has an instruction");
  }

  const gpu::Entry& entry_;
  const int architecture_;
};

void addEntry(llvm::Module& module, const gpu::Entry& entry, int architecture) {
  llvm::LLVMContext& context = module.getContext();
  std::vector<llvm::Type*> params(entry.buffers.size(), llvm::PointerType::get(context, 0));
  params.resize(params.size() + entry.extents.size(), llvm::Type::getInt64Ty(context));
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), params, /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, entry.name, module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->addFnAttr("nvvm.maxntid", std::to_string(entry.threads));
  PtxEmitter(*function, entry, architecture).emitEntry();
}

}  // namespace

std::vector<std::string> compilePtx(std::span<const gpu::Entry> entries, int architecture,
                                    size_t moduleCount) {
  // PTX 7.8 came with CUDA 11.8, as did the launch function that the driver is asked for. `wgmma` needs 8.0.
  const bool isHopper = architecture == 90;
  const MachineName machine{"nvptx64-nvidia-cuda", isHopper ? "sm_90a" : strFormat("sm_{}", architecture),
                            isHopper ? "+ptx80" : "+ptx78"};
  std::vector<std::string> modules(moduleCount);
  runOnAllProcessors(moduleCount, [&](size_t number) {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    llvm::Module module("kernels", context);
    for (size_t i = number; i < entries.size(); i += moduleCount) addEntry(module, entries[i], architecture);
    modules[number] = translateModule(module, machine, CodeForm::Assembly);
  });
  return modules;
}

}  // namespace baton::codegen
