#include "formats/onnx/lower/lower.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/dead_lets.h"
#include "core/types/dialect.h"
#include "formats/onnx/lower/function_writer.h"
#include "formats/onnx/verbatim/graph_reader.h"
#include "formats/onnx/verbatim/operators.h"
#include "project/results.h"

namespace baton::onnx {
namespace {

/// Whether `@main` can be saved as it is.
bool holdsOnlyNodes(const Module& module) {
  const Function& main = *module.findFunction("main");
  return std::ranges::all_of(postOrder(main.body()), [&](const ExprNode* node) {
    if (const auto* global = node->tryAs<Global>())
      return module.find(global->name) && module.find(global->name)->attrs.find(kFunctionDomain);
    if (node->is<Function>()) return node->as<Function>().attrs.find(kRole) != nullptr;
    if (node->is<Constant>()) return node->as<Constant>().data->hasValue();
    return isDialectCall(*node) || localFunctionOf(*node, module) || node->is<Var>() || node->is<Let>() ||
           node->is<Tuple>() || node->is<Projection>();
  });
}

/// A model keeps what it says about itself. A dump's attributes are for TVM, but for the names of its
/// results.
Attrs attrsFor(const Module& module, int64_t opset) {
  const Attrs& own = module.findFunction("main")->attrs;
  Opsets opsets = opsetsOf(module);
  const bool isSame = std::exchange(opsets[""], opset) == opset;
  if (isSame && own.find(kOpsets)) return own;
  std::vector<Attr> versions;
  for (const auto& [domain, version] : opsets)
    versions.push_back({domain.empty() ? kStandardDomain : domain, version});
  // A runtime that needs an older opset needs the older file format that goes with it too.
  Attrs attrs = own.find(kOpsets) ? own.without(kIrVersion) : Attrs();
  if (const AttrValue* names = own.find(kResultNames)) attrs = attrs.with(kResultNames, *names);
  return attrs.with(kOpsets, AttrValue::record("", std::move(versions)));
}

Module written(Module module, const NamedTensors& weights, int64_t opset, Diagnostics& warnings) {
  const Ref<Function> main = module.findFunction("main");
  lower::Emitter emitter(opset);
  for (const Expr& param : main->params()) {
    if (const auto found = weights.find(param->as<Var>().name); found != weights.end())
      emitter.noteWeight(param, found->second);
  }
  const Expr body = withoutOrphanedLets(lower::writeMain(emitter, module), main);
  std::ranges::move(emitter.warnings, std::back_inserter(warnings));

  const Expr function = makeFunction({main->params().begin(), main->params().end()}, body, {}, {},
                                     attrsFor(module, opset), main->range());
  function->setType(
      Type::function({main->type().params().begin(), main->type().params().end()}, body->type()));
  // Local functions are written for the old opset, so their calls have been inlined if that changes.
  const bool keepsFunctions = opsetsOf(module)[""] == opset;
  module.removeGlobalsIf([&](const GlobalDef& global) {
    return global.name != "main" && !(keepsFunctions && global.function->attrs.find(kFunctionDomain));
  });
  module.define("main", function);
  return module;
}

}  // namespace

bool isVerbatim(const Module& module) {
  return module.findFunction("main")->attrs.find(kOpsets) && holdsOnlyNodes(module);
}

Module lowerToOnnx(const Module& module, const NamedTensors& weights, std::optional<int64_t> opset,
                   Diagnostics& warnings) {
  const int64_t own = opsetsOf(module)[""];
  if (opset.value_or(own) == own && isVerbatim(module)) return module;
  const int64_t target = opset.value_or(own == 0 ? kDefaultOpset : std::max(own, kOldestWrittenOpset));
  return written(module, weights, target, warnings);
}

}  // namespace baton::onnx
