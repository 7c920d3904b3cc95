#include "compiler/host/kernel_table.h"

#include <map>

#include "compiler/host/prologue.h"
#include "compiler/lower/in_place.h"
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

std::vector<bool> findLoadedParams(const loop::Kernel& kernel) {
  PointerSet loaded;
  loop::forEachNode(kernel.body, [&](const loop::Scalar& value) {
    if (value.op() == loop::Opcode::Load) loaded.insert(value.node()->buffer.node());
  });
  std::vector<bool> isLoaded;
  for (const loop::Buffer& param : kernel.params) isLoaded.push_back(loaded.contains(param.node()));
  return isLoaded;
}

std::vector<uint32_t> paramsNeededOnHost(const KernelInfo& info) {
  const bool worksOnHost = !info.device && !info.viewed;
  const std::vector<bool> needed = worksOnHost          ? info.readsParam
                                   : info.prologue.code ? findLoadedParams(*info.prologue.code)
                                                        : std::vector<bool>();
  std::vector<uint32_t> positions;
  for (uint32_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) positions.push_back(i);
  }
  return positions;
}

/// The parameter that a kernel is marked as only copying.
std::optional<size_t> viewedParam(const KernelInfo& info) {
  const AttrValue* mark = info.function->attrs.find("view_of");
  if (!mark || mark->kind() != AttrValue::Kind::Int || info.results.size() != 1) return std::nullopt;
  const auto position = static_cast<size_t>(mark->integer());
  const bool fits = position < info.params.size() && info.params[position].dtype() == info.results[0].dtype();
  return fits ? std::optional(position) : std::nullopt;
}

/// Decides what of a kernel runs once for each set of sizes, and what at every call and where.
void divideWork(KernelInfo& info, Accelerator* accelerator, const std::string& symbol) {
  const PrimFunc& function = info.function->as<PrimFunc>();
  const loop::Kernel& kernel = *function.kernel;
  std::optional<loop::Kernel> prologue;
  info.viewed = viewedParam(info);
  if (info.viewed && !(prologue = host::prologueOfView(kernel))) info.viewed.reset();
  if (!info.viewed && accelerator) info.device = accelerator->add(function, symbol);
  if (info.device) prologue = std::move(info.device->prologue);
  info.isPlanned = !prologue || std::ranges::count(findLoadedParams(*prologue), true) == 0;

  if (!info.viewed && !info.device) {
    info.body.code = function.kernel;
    info.replaceable = replaceableParam(kernel);
    if (!function.type().isStatic()) {
      std::optional<host::SplitKernel> split = host::splitOffPrologue(kernel);
      info.isPlanned = split.has_value();
      if (split) {
        prologue = std::move(split->prologue);
        info.body.code = std::make_shared<loop::Kernel>(std::move(split->rest));
        info.temporaries = std::move(split->temporaries);
      }
    }
  }
  if (prologue) info.prologue.code = std::make_shared<loop::Kernel>(std::move(*prologue));
  // A kernel may take an open parameter for its extents alone.
  if (info.viewed) {
    info.readsParam.assign(info.params.size(), false);
  } else if (!info.isStatic()) {
    info.readsParam = findLoadedParams(kernel);
  }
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
  for (const loop::Buffer& result : kernel.results)
    results.push_back(writer.tensorType(result.dtype(), result.staticShape()));
  described.variable_count = variables.size();
  writer.needExtents(variables.size());
  described.params = writer.list(params);
  described.results = writer.list(results);
}

BatonKernel describeKernel(ProgramWriter& writer, const KernelInfo& info) {
  BatonKernel described{
      .name = writer.text(info.name.str()),
      .prologue = info.prologue.symbol,
      .function = info.body.symbol,
      .device_id = info.device ? info.device->id : -1,
      .is_extern = info.isExtern(),
      .result_count = static_cast<uint32_t>(info.results.size()),
      .thread_temporary_count = static_cast<uint32_t>(info.temporaries.forEachThread),
      .prologue_checks = describeChecks(writer, info.prologue.needs.checks),
      .checks = describeChecks(writer, info.device ? info.device->checks : info.body.needs.checks),
      .host_params = writer.list(paramsNeededOnHost(info)),
      .viewed = info.viewed ? static_cast<int64_t>(*info.viewed) : -1,
      .scratch_bytes = info.scratchBytes()};
  if (info.isExtern()) {
    described.params = writer.list(describeSignature(writer, info.params));
    described.results = writer.list(describeSignature(writer, info.results));
  } else {
    describeLoops(writer, info.declarations(), described);
    described.operations = operationsOf(info.function->as<PrimFunc>());
  }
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

const loop::Kernel& KernelInfo::declarations() const {
  return prologue.code ? *prologue.code : *function->as<PrimFunc>().kernel;
}

size_t countVariables(const loop::Kernel& kernel) {
  PointerSet variables;
  for (const loop::Buffer& param : kernel.params)
    loop::forEachNode(param.shape(), [&](const loop::Scalar& extent) { variables.insert(extent.node()); });
  return variables.size();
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
    info.readsParam.assign(info.params.size(), true);
    if (info.isExtern()) continue;
    divideWork(info, accelerator, symbol);
    if (info.prologue.code) addSymbol(info.prologue, symbol + "_sizes");
    if (info.body.code) addSymbol(info.body, symbol);
  }
  firstExtern_ = symbols_.size();
  for (KernelInfo& info : kernels_) {
    if (info.isExtern()) addSymbol(info.body, info.function->as<ExternFunc>().symbol);
  }
}

void KernelTable::addSymbol(HostFunction& function, std::string symbol) {
  function.symbol = static_cast<int32_t>(symbols_.size());
  symbols_.push_back(std::move(symbol));
}

std::vector<std::string> KernelTable::compile(const CpuTarget& cpu, codegen::CodeForm form,
                                              const std::function<void(size_t, size_t)>& progress) {
  std::vector<codegen::NamedKernel> named;
  for (const KernelInfo& info : kernels_) {
    if (info.prologue.code) named.push_back({symbols_[info.prologue.symbol], info.prologue.code.get()});
    if (info.body.code)
      named.push_back(
          {symbols_[info.body.symbol], info.body.code.get(), info.isPlanned ? &info.temporaries : nullptr});
  }
  codegen::CpuCode code = codegen::compileKernels(named, cpu, form, [&](size_t done) {
    if (progress) progress(done, named.size());
  });
  for (KernelInfo& info : kernels_) {
    for (HostFunction* function : {&info.prologue, &info.body}) {
      if (function->code) function->needs = std::move(code.needs[function->symbol]);
    }
  }
  return std::move(code.pieces);
}

void KernelTable::describe(ProgramWriter& writer) const {
  BatonProgram& header = writer.header;
  for (const KernelInfo& info : kernels_) {
    writer.kernels.push_back(describeKernel(writer, info));
    header.has_parallel_loops |= info.body.needs.isParallel;
    header.thread_scratch_bytes = std::max(header.thread_scratch_bytes, info.body.needs.threadScratchBytes);
    header.workspace_bytes = std::max(header.workspace_bytes, info.body.needs.scratchBytes);
    if (info.device)
      header.device_workspace_bytes = std::max(header.device_workspace_bytes, info.device->scratchBytes);
  }
}

std::optional<int32_t> KernelTable::find(Symbol global) const {
  const auto found = numbers_.find(global);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace baton
