#include "compiler/host/host_program.h"

#include <unordered_set>

#include "compiler/host/function_compiler.h"
#include "compiler/lower/state.h"
#include "core/analysis/transposes.h"
#include "core/ir/source_info.h"
#include "core/ir/type_extents.h"
#include "core/support/parallel.h"

namespace baton {
namespace {

/// The first part of a type that cannot be flattened to tensors. `opened` is null if data types cannot be.
Type findOpaquePart(const Module& module, Type type, std::unordered_set<Symbol>* opened,
                    bool isField = false) {
  if (type.isTensor()) return type.dtype().isComputable() ? Type() : type;
  if (isField && type.is(TypeKind::Variable)) return {};
  const bool isData = opened && type.is(TypeKind::Data);
  if (!type.isTuple() && !isData) return type;
  for (const Type part : type.parts()) {
    if (const Type found = findOpaquePart(module, part, opened, isField)) return found;
  }
  if (!isData || !opened->insert(type.name()).second) return {};
  for (const ConstructorDef& constructor : module.findDataType(type.name())->constructors) {
    if (const Type found = findOpaquePart(module, Type::tuple(constructor.fields), opened, /*isField=*/true))
      return found;
  }
  return {};
}

/// Adds the spelling of each extent. A fresh name means nothing to a caller, so it is `?`.
BatonList withExtentTexts(ProgramWriter& writer, std::vector<BatonTensorType> described,
                          std::span<const Type> types) {
  for (size_t i = 0; i < described.size(); ++i) {
    const Type shown = hideNames(types[i], [](Extent name) { return name.hasFreshName(); });
    std::vector<BatonText> texts;
    for (int axis = 0; axis < shown.rank(); ++axis) texts.push_back(writer.text(extentAt(shown, axis).str()));
    described[i].extent_texts = writer.list(texts);
  }
  return writer.list(described);
}

BatonEntry describeEntry(const EntryPoint& entry, host::FunctionTable& functions) {
  ProgramWriter& writer = functions.writer;
  const Type type = functions.module.find(entry.name)->type();
  BATON_CHECK(type, "entry points are typed");
  std::vector<Type> inputs = flattenTuple(Type::tuple({type.params().begin(), type.params().end()}));
  BATON_CHECK(inputs.size() == entry.inputKeys.size(), "passes keep the parameters of entry points");
  std::vector<std::string> names;
  std::vector<BatonList> keyLists;
  for (const std::vector<std::string>& keys : entry.inputKeys) {
    names.push_back(keys.front());
    std::vector<BatonText> texts;
    for (const std::string& key : keys) texts.push_back(writer.text(key));
    keyLists.push_back(writer.list(texts));
  }
  const size_t stateCount = entry.stateAxes.size(), inputCount = inputs.size() - stateCount;
  for (size_t i = 0; i < stateCount; ++i) {
    Type& state = inputs[inputCount + i];
    const Shape order = inversePermutation(storedOrder(state.rank(), entry.stateAxes[i]));
    state = Type::tensor(permuted(state.shape(), order), state.dtype());
  }
  const std::vector<BatonTensorType> described = describeSignature(writer, inputs, names);
  const auto firstState = described.end() - static_cast<int64_t>(stateCount);
  if (stateCount > 0) {
    if (writer.header.states.count > 0) throw Error("only one function of a program can have state");
    writer.header.states =
        withExtentTexts(writer, {firstState, described.end()}, std::span(inputs).last(stateCount));
    writer.header.state_axes = writer.list(entry.stateAxes);
  }
  keyLists.resize(inputCount);
  const bool varies = type.result().contains(TypeKind::Data);
  std::vector<BatonTensorType> outputs;
  std::vector<Type> results = varies ? std::vector<Type>() : flattenTuple(type.result());
  results.resize(results.size() - stateCount);
  for (const Type output : results) {
    const std::string& name = entry.outputNames.at(outputs.size());
    outputs.push_back(describeSignature(writer, {&output, 1}, {&name, 1}).front());
  }
  return {.name = writer.text(entry.name.str()),
          .function = static_cast<uint32_t>(functions.addEntry(entry.name)),
          .inputs = withExtentTexts(writer, {described.begin(), firstState}, inputs),
          .outputs = withExtentTexts(writer, outputs, results),
          .input_keys = writer.list(keyLists),
          .variable_outputs = varies,
          .has_state = stateCount > 0};
}

/// A kernel's checks have the places of one of the calls that it was made for. Where there are several, a
/// failure is reported at the call, unless that says where its own checks are.
void findOwnersOfChecks(ProgramWriter& writer, const KernelTable& kernels) {
  std::vector<uint32_t> callCounts(writer.kernels.size());
  for (const BatonSite& site : writer.sites) {
    if (site.kernel >= 0) ++callCounts[site.kernel];
  }
  for (BatonSite& site : writer.sites)
    site.owns_checks =
        site.kernel >= 0 && callCounts[site.kernel] == 1 && kernels[site.kernel].function->range().known();
}

}  // namespace

std::string whyNotCallable(const Module& module, const BaseFunction& function) {
  const Type type = function.type();
  if (function.is<OpaqueFunc>() || !type.is(TypeKind::Function))
    return "it is a TIR function, which Baton keeps only as text";
  if (!type.typeParams().empty()) return "it is generic";
  for (const Type param : type.params()) {
    if (const Type part = findOpaquePart(module, param, nullptr))
      return strFormat("it takes a value of type `{}`", part);
  }
  std::unordered_set<Symbol> opened;
  const Type part = findOpaquePart(module, type.result(), &opened);
  return part ? strFormat("it returns a value of type `{}`", part) : "";
}

HostProgram buildHostProgram(const Module& module, const std::vector<EntryPoint>& entries,
                             const KernelTable& kernels, const CodeFacts& code) {
  ProgramWriter writer(module.source ? module.source->file().get() : nullptr);
  kernels.describe(writer);
  host::FunctionTable functions(module, kernels, writer);
  for (const EntryPoint& entry : entries) writer.entries.push_back(describeEntry(entry, functions));
  // This is for the large stack that it gives.
  runOnAllProcessors(1, [&](size_t /*only*/) { functions.finish(); });
  findOwnersOfChecks(writer, kernels);

  std::vector<BatonText> features;
  for (const std::string& feature : code.cpuFeatures) features.push_back(writer.text(feature));
  writer.header.cpu_features = writer.list(features);
  writer.header.device_code = {writer.text(code.deviceCode), static_cast<uint32_t>(code.deviceCode.size())};
  writer.header.code_bytes = code.bytes;
  std::vector<uint64_t> words = writer.finish();
  return {std::move(words), std::move(writer.weights)};
}

}  // namespace baton
