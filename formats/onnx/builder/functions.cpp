// Naming values, and closing expressions into functions.
#include <algorithm>

#include "core/analysis/call_graph.h"
#include "core/analysis/scopes.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ops/registry.h"
#include "core/syntax/lexical.h"
#include "core/text/standard_library.h"
#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {
namespace {

/// The nearest name that needs no quotes: `/fc/Gemm` becomes `fc/Gemm`, and `17` becomes `v17`.
std::string plainName(std::string_view name) {
  const auto isPlain = [](const std::string& text) { return spellName('%', text).back() != '"'; };
  std::string plain(name.substr(std::min(name.find_first_not_of('/'), name.size())));
  if (isPlain(plain) || isPlain("v" + plain)) return isPlain(plain) ? plain : "v" + plain;
  return plain.empty() ? "value" : plain;
}

}  // namespace

std::string ProgramBuilder::uniqueName(const std::string& wanted) {
  // The safetensors format keeps this key for itself.
  const std::string stem = wanted == "__metadata__" ? "metadata" : wanted;
  std::string name = stem;
  while (!takenNames_.insert(name).second) name = strFormat("{}_{}", stem, ++nameCounts_[stem]);
  return name;
}

bool ProgramBuilder::name(Value value, const std::string& wanted) {
  // Within a module, tools find values by the names that the text gave them.
  const std::string name = host_ ? wanted : plainName(wanted);
  Value::Data& data = value.data();
  if (!data.expr && data.name.empty()) data.name = name;
  if (!data.expr || !stamps_.contains(data.expr.get()) || isAtom(*data.expr)) return false;
  Label& label = labels_[data.expr.get()];
  // A declaration has only borrowed its name so far.
  if (label.node && !label.annotation) return false;
  label = {data.expr, name, stamps_.get(data.expr.get()), label.annotation};
  return !label.annotation;
}

Value ProgramBuilder::alias(Value value, const std::string& name) {
  const Expr copy = makeCall("copy", {expr(value)}, {}, range_);
  copy->setType(value.type());
  const Value result = adopt(copy);
  this->name(result, name);
  return result;
}

void ProgramBuilder::setLayer(const std::string& layer) { layer_ = plainName(layer); }

Symbol ProgramBuilder::newGlobalName() {
  Symbol name;
  do {
    name = uniqueName(layer_ + "_loop");
  } while (host_ && host_->find(name));
  return name;
}

Exprs ProgramBuilder::captures(const Expr& body, const Exprs& params, size_t time) const {
  const auto isOutside = [&](const ExprNode& node) {
    if (node.is<Var>())
      return std::none_of(params.begin(), params.end(),
                          [&](const Expr& param) { return param.get() == &node; });
    return stamps_.contains(&node) && stamps_.get(&node) < time;
  };
  Exprs captured;
  for (const ExprNode* node : postOrder(body, [&](const ExprNode& node) { return !isOutside(node); })) {
    if (isOutside(*node)) captured.emplace_back(node);
  }
  return captured;
}

void ProgramBuilder::define(Symbol name, Exprs params, const Exprs& captured, const Expr& body, Type result) {
  PointerMap<Expr> inner;
  for (const Expr& outer : captured) {
    const std::string label = outer->is<Var>() ? outer->as<Var>().name : labels_.get(outer.get()).name;
    params.push_back(variable(label.empty() ? "outer" : label, outer->type()));
    inner[outer.get()] = params.back();
  }
  const auto step = [&](const Expr& before, const Expr& rebuilt) {
    if (const Expr* param = inner.find(before.get())) return *param;
    if (const Label label = labels_.get(before.get()); label.node)
      labels_[rebuilt.get()] = {rebuilt, label.name, label.stamp, label.annotation};
    return rebuilt;
  };
  const Expr closed = rewrite(body, step, [&](const ExprNode& node) { return !inner.contains(&node); });
  module_.define(name, makeFunction(std::move(params), withLets(closed), written(result)));
}

/// Binds each named node by a `let` in the scope where it is evaluated, in the order of the model.
Expr ProgramBuilder::withLets(const Expr& body) {
  const Scopes scopes(body);
  PointerMap<Expr> replacements, values;
  std::vector<std::string> localNames;
  const auto current = [&](const ExprNode* node) {
    return replacements.contains(node) ? replacements.get(node) : Expr(node);
  };
  const auto closed = [&](const EvalScope& scope) {
    std::vector<const ExprNode*> named;
    for (const EvalStep& step : scope.steps) {
      if (values.contains(step.node)) named.push_back(step.node);
    }
    std::stable_sort(named.begin(), named.end(), [&](const ExprNode* a, const ExprNode* b) {
      return labels_.find(a)->stamp < labels_.find(b)->stamp;
    });
    Expr result = current(scope.result);
    for (auto node = named.rbegin(); node != named.rend(); ++node)
      result = makeLet(current(*node), values.get(*node), result);
    return result;
  };
  for (const ExprNode* node : postOrder(body)) {
    if (isAtom(*node)) continue;
    Exprs children;
    for (const Expr& child : node->children()) {
      const size_t position = children.size();
      children.push_back(opensScope(*node, position) ? closed(scopes.inner(*node, position))
                                                     : current(child.get()));
    }
    const Expr rebuilt = node->untypedCopy(std::move(children), node->range());
    const Label* label = labels_.find(node);
    replacements[node] = rebuilt;
    if (!label) continue;
    values[node] = label->annotation ? rebuilt->children().front() : rebuilt;
    replacements[node] = makeVar(localNames.emplace_back(uniqueName(label->name)), label->annotation);
  }
  // Another function may use these names again, as it does those of sizes.
  for (const std::string& name : localNames) takenNames_.erase(name);
  return closed(scopes.outermost());
}

Expr ProgramBuilder::finishWithin(Module& module, Value result) {
  const Expr body = withLets(expr(result));
  if (!module.library) module.library = &standardLibrary();
  // A loop whose body was built more than once has left functions that nothing calls.
  Module own = module_;
  const Symbol root = own.freshName("main");
  own.define(root, makeFunction({}, body));
  for (const Symbol name : CallGraph(own).reachableFrom(std::vector{root})) {
    if (name != root && own.find(name)) module.define(name, own.find(name));
  }
  return body;
}

std::pair<Module, NamedTensors> ProgramBuilder::finish(Value result, const Attrs& attrs) {
  const Expr body = expr(result);
  PointerSet used;
  for (const ExprNode* node : postOrder(body)) used.insert(node);
  Exprs params = inputs_;
  NamedTensors weights = defaults_;
  for (const auto& [var, contents] : weights_) {
    if (!used.contains(var.get())) continue;
    params.push_back(var);
    weights.emplace(var->as<Var>().name, contents);
  }
  // An input of which only the shape is needed stays in the signature, and `let %_` says that this is meant.
  Expr bound = withLets(body);
  for (auto input = inputs_.rbegin(); input != inputs_.rend(); ++input) {
    if (!used.contains(input->get())) bound = makeLet(makeVar("_"), *input, bound);
  }
  module_.define("main", makeFunction(std::move(params), bound, written(body->type()), {}, attrs));
  module_.library = &standardLibrary();
  const std::vector<Symbol> reached = CallGraph(module_).reachableFrom(std::vector<Symbol>{"main"});
  module_.removeGlobalsIf(
      [&](const GlobalDef& global) { return std::ranges::count(reached, global.name) == 0; });
  return {module_, std::move(weights)};
}

}  // namespace baton::onnx
