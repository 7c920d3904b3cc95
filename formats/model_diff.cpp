#include "formats/model_diff.h"

#include <cmath>
#include <unordered_map>

#include "core/analysis/diff.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/syntax/lexical.h"
#include "formats/onnx/verbatim/forms.h"
#include "project/model_files.h"
#include "project/results.h"
#include "project/weights.h"

namespace baton {
namespace {

/// The details are one opaque tensor, whose line would say nothing. Nor would that of the inferred result
/// type.
Module withoutDetails(Module module) {
  const Function* main = module.findFunction("main");
  if (!main) return module;
  const Expr bare =
      makeFunction({main->params().begin(), main->params().end()}, main->body(), main->resultAnnotation,
                   main->typeParams, main->attrs.without(onnx::kDetails), main->range());
  module.define("main", bare);
  return module;
}

std::vector<const Var*> variablesOf(const Module& module) {
  std::vector<const Var*> variables;
  for (const ExprNode* node :
       module.find("main") ? postOrder(module.find("main")) : std::vector<const ExprNode*>()) {
    if (node->is<Var>() && !node->as<Var>().name.empty()) variables.push_back(&node->as<Var>());
  }
  return variables;
}

std::string changedTypes(const Module& before, const Module& after) {
  std::unordered_map<std::string_view, Type> earlier;
  for (const Var* var : variablesOf(before)) earlier.try_emplace(var->name, var->type());
  // The numbers of fresh names shift with any change before them.
  const auto shown = [](Type type) {
    return hideNames(type, [](Extent name) { return name.hasFreshName(); });
  };
  std::string lines;
  for (const Var* var : variablesOf(after)) {
    const auto found = earlier.extract(var->name);
    if (found && shown(found.mapped()) != shown(var->type()))
      lines += strFormat("  {}: {} -> {}\n", spellName('%', var->name), found.mapped(), var->type());
  }
  return lines;
}

std::string describeChange(const Tensor& before, const Tensor& after) {
  if (Type::of(before) != Type::of(after)) return strFormat("{} -> {}", Type::of(before), Type::of(after));
  int64_t count = 0;
  double greatest = 0;
  for (int64_t i = 0; i < before.size(); ++i) {
    const double a = before.real(i), b = after.real(i);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    ++count;
    if (!std::isnan(greatest) && !(std::abs(a - b) <= greatest)) greatest = std::abs(a - b);
  }
  if (count == 0) return "the same numbers in other bits";
  return strFormat("{} of {} {}, by at most {:.3g}", count, counted(before.size(), "element"),
                   count == 1 ? "differs" : "differ", greatest);
}

NamedTensors weightsOf(const Program& program) {
  const std::string path = baton::weightsOf(program.file->name(), *program.config);
  return path.empty() ? NamedTensors() : readWeightsFile(path);
}

std::string changedWeights(const NamedTensors& before, const NamedTensors& after) {
  std::string lines;
  // One that is on a single side shows in the signature.
  for (const auto& [name, tensor] : after) {
    const auto old = before.find(name);
    if (old != before.end() && !old->second.sameContents(tensor))
      lines += strFormat("  {}: {}\n", spellName('%', name), describeChange(old->second, tensor));
  }
  return lines;
}

/// Callers know a model's inputs and outputs by name, so a new name for one is a change.
std::string changedPorts(const Program& before, const Program& after, const NamedTensors& weightsBefore,
                         const NamedTensors& weightsAfter) {
  const auto portsOf = [](const Program& program, const NamedTensors& weights) {
    const Function* main = program.module.findFunction("main");
    std::vector<std::string> inputs;
    for (size_t i = 0; main && i < main->params().size(); ++i) {
      if (!weights.contains(main->param(i).name)) inputs.push_back(main->param(i).name);
    }
    return main ? strFormat("({}) to ({})", join(inputs), join(resultNamesOf(*main))) : "none";
  };
  const std::string old = portsOf(before, weightsBefore), now = portsOf(after, weightsAfter);
  return old == now ? "" : strFormat("  {} -> {}\n", old, now);
}

std::string section(std::string_view title, const std::string& lines) {
  return lines.empty() ? "" : strFormat("{}:\n{}", title, lines);
}

}  // namespace

std::string diffModels(const Program& before, const Program& after) {
  const NamedTensors old = weightsOf(before), now = weightsOf(after);
  return diffSources(withoutDetails(before.module), withoutDetails(after.module)) +
         section("Inputs and outputs", changedPorts(before, after, old, now)) +
         section("Shapes", changedTypes(before.module, after.module)) +
         section("Weights", changedWeights(old, now));
}

}  // namespace baton
