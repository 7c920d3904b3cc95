#include "compiler/host/kernel_table.h"

#include <map>
#include <numeric>

#include "core/analysis/call_graph.h"
#include "core/analysis/cost.h"
#include "core/loop/walk.h"
#include "core/support/characters.h"

namespace baton {
namespace {

/// Lowering states a kernel's operations before it is scheduled. They are 0 if they depend on the arguments.
double operationsOf(const PrimFunc& function) {
  if (!function.type().isStatic()) return 0;
  if (const AttrValue* stated = function.attrs.find("operations")) return stated->real();
  const Cost cost = costOf(*function.kernel);
  return cost.isExact ? cost.operations : 0;
}

BatonList describeChecks(ProgramWriter& writer, const std::vector<KernelCheck>& checks) {
  std::vector<BatonCheck> described;
  for (const KernelCheck& check : checks)
    described.push_back({writer.text(check.message), writer.place(check.range)});
  return writer.list(described);
}

std::vector<uint32_t> loadedParams(const loop::Kernel& kernel) {
  PointerSet loaded;
  loop::forEachNode(kernel.body, [&](const loop::Scalar& value) {
    if (value.op() == loop::Opcode::Load) loaded.insert(value.node()->buffer.node());
  });
  std::vector<uint32_t> positions;
  for (uint32_t i = 0; i < kernel.params.size(); ++i) {
    if (loaded.contains(kernel.params[i].node())) positions.push_back(i);
  }
  return positions;
}

void describeLoops(ProgramWriter& writer, const loop::Kernel& kernel, BatonKernel& described) {
  PointerMap<int64_t> variables;
  std::vector<BatonTensorType> params, results;
  for (const loop::Buffer& param : kernel.params) {
    Shape dims;
    for (const loop::Scalar& extent : param.shape()) {
      if (!extent.isConstant() && variables.insert(extent.node()))
        variables[extent.node()] = -static_cast<int64_t>(variables.size());
      dims.push_back(extent.isConstant() ? extent.integer() : variables[extent.node()]);
    }
    params.push_back(writer.tensorType(param.dtype(), dims));
  }
  size_t extentCount = described.variable_count = variables.size();
  for (const loop::Buffer& result : kernel.results) {
    results.push_back(writer.tensorType(result.dtype(), result.staticShape()));
    extentCount += result.rank();
  }
  writer.needExtents(extentCount);
  described.params = writer.list(params);
  described.results = writer.list(results);
}

BatonKernel describeKernel(ProgramWriter& writer, const KernelInfo& info) {
  BatonKernel described{.name = writer.text(info.name.str()),
                        .function = info.symbol,
                        .device_id = info.device ? info.device->id : -1,
                        .is_extern = info.isExtern(),
                        .result_count = static_cast<uint32_t>(info.results.size()),
                        .checks = describeChecks(writer, info.needs.checks),
                        .scratch_bytes = info.scratchBytes()};
  std::vector<uint32_t> hostParams(info.params.size());
  std::iota(hostParams.begin(), hostParams.end(), 0);
  if (info.isExtern()) {
    described.params = writer.list(describeSignature(writer, info.params));
    described.results = writer.list(describeSignature(writer, info.results));
  } else {
    const PrimFunc& function = info.function->as<PrimFunc>();
    describeLoops(writer, info.hostCode() ? *info.hostCode() : *function.kernel, described);
    described.operations = operationsOf(function);
  }
  if (info.device) {
    described.device_checks = describeChecks(writer, info.device->checks);
    hostParams = info.hostCode() ? loadedParams(*info.hostCode()) : std::vector<uint32_t>();
  }
  described.host_params = writer.list(hostParams);
  writer.needOperands(described.params.count + described.results.count + 1);
  return described;
}

}  // namespace

std::vector<BatonTensorType> describeSignature(ProgramWriter& writer, std::span<const Type> tensors,
                                               std::span<const std::string> names) {
  std::map<int64_t, int64_t> symbolic;
  int64_t variableCount = 0;
  size_t rankSum = 0;
  std::vector<BatonTensorType> described;
  for (const Type tensor : tensors) {
    Shape dims = tensor.shape();
    for (int64_t& dim : dims) {
      if (dim < kAnyDim && !symbolic.contains(dim)) symbolic[dim] = -++variableCount;
      if (dim < 0) dim = dim == kAnyDim ? -++variableCount : symbolic[dim];
    }
    rankSum += dims.size();
    described.push_back(
        writer.tensorType(tensor.dtype(), dims, names.empty() ? "" : names[described.size()]));
  }
  writer.needExtents(rankSum);
  return described;
}

std::vector<Type> requireTensors(Type type, std::string_view what, SourceRange range) {
  if (type.isTensor() && type.dtype().isComputable()) return {type};
  if (!type.isTuple()) {
    throw ProgramError(
        "cannot-compile",
        strFormat(
            "{} holds `{}`, but only tensors that Baton can compute with, and tuples of them, can pass here",
            what, type),
        range);
  }
  std::vector<Type> tensors;
  for (const Type field : type.parts()) {
    const std::vector<Type> inner = requireTensors(field, what, range);
    tensors.insert(tensors.end(), inner.begin(), inner.end());
  }
  return tensors;
}

const loop::Kernel* KernelInfo::hostCode() const {
  if (device) return device->prologue ? &*device->prologue : nullptr;
  return isExtern() ? nullptr : function->as<PrimFunc>().kernel.get();
}

KernelTable::KernelTable(const Module& module, std::span<const Symbol> roots, Accelerator* accelerator,
                         const std::string& symbolPrefix) {
  constexpr size_t kMostNameLength = 60;
  for (const Symbol name : CallGraph(module).reachableFrom(roots)) {
    const BaseFunction* function = module.find(name);
    if (!function->is<PrimFunc>() && !function->is<ExternFunc>()) continue;
    numbers_[name] = static_cast<int32_t>(kernels_.size());
    KernelInfo& info = kernels_.emplace_back(KernelInfo{.name = name, .function = function});
    const Type type = function->type();
    const std::string what = strFormat("the signature of `@{}`", name);
    info.params =
        requireTensors(Type::tuple({type.params().begin(), type.params().end()}), what, function->range());
    info.results = requireTensors(type.result(), what, function->range());
    const std::string symbol = strFormat("{}_{}_{}", symbolPrefix, kernels_.size(),
                                         asIdentifier(name.str().substr(0, kMostNameLength)));
    if (accelerator && !info.isExtern()) info.device = accelerator->add(function->as<PrimFunc>(), symbol);
    if (!info.hostCode()) continue;
    info.symbol = static_cast<int32_t>(symbols_.size());
    symbols_.push_back(symbol);
  }
  firstExtern_ = symbols_.size();
  for (KernelInfo& info : kernels_) {
    if (!info.isExtern()) continue;
    info.symbol = static_cast<int32_t>(symbols_.size());
    symbols_.push_back(info.function->as<ExternFunc>().symbol);
  }
}

std::vector<std::string> KernelTable::compile(const CpuTarget& cpu, codegen::CodeForm form,
                                              const std::function<void(size_t, size_t)>& progress) {
  std::vector<codegen::NamedKernel> named;
  for (const KernelInfo& info : kernels_) {
    if (info.hostCode()) named.push_back({symbols_[info.symbol], info.hostCode()});
  }
  codegen::CpuCode code = codegen::compileKernels(named, cpu, form, [&](size_t done) {
    if (progress) progress(done, named.size());
  });
  for (KernelInfo& info : kernels_) {
    if (info.hostCode()) info.needs = std::move(code.needs[info.symbol]);
  }
  return std::move(code.pieces);
}

void KernelTable::describe(ProgramWriter& writer) const {
  BatonProgram& header = writer.header;
  for (const KernelInfo& info : kernels_) {
    writer.kernels.push_back(describeKernel(writer, info));
    header.has_parallel_loops |= info.needs.isParallel;
    header.thread_scratch_bytes = std::max(header.thread_scratch_bytes, info.needs.threadScratchBytes);
    header.workspace_bytes = std::max(header.workspace_bytes, info.needs.scratchBytes);
    if (info.device)
      header.device_workspace_bytes = std::max(header.device_workspace_bytes, info.device->scratchBytes);
  }
}

std::optional<int32_t> KernelTable::find(Symbol global) const {
  const auto found = numbers_.find(global);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace baton
