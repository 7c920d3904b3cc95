#include "project/bind_weights.h"

#include "core/analysis/call_graph.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/types/infer.h"

namespace baton {
namespace {

class ParameterBinder {
 public:
  explicit ParameterBinder(KeyedTensors& tensors) : tensors_(tensors) {}

  /// What stands for the parameter: itself if no tensor names any of it.
  Expr bind(const Expr& param, const Keys& keys) {
    const std::vector<Keys> fields = fieldKeys(keys, param->type());
    const auto isGiven = [&](const Keys& field) { return tensors_.take(field) != nullptr; };
    if (std::none_of(fields.begin(), fields.end(), isGiven)) return remaining.emplace_back(param);
    auto next = fields.begin();
    return bindPart(param->type(), param->range(), next);
  }

  Exprs remaining;

 private:
  Expr bindPart(Type type, SourceRange range, std::vector<Keys>::const_iterator& next) {
    if (type.isTuple()) {
      Exprs fields;
      for (const Type field : type.parts()) fields.push_back(bindPart(field, range, next));
      return makeTuple(std::move(fields), range);
    }
    const Keys& keys = *next++;
    const Tensor* tensor = tensors_.take(keys);
    if (!tensor) return remaining.emplace_back(makeVar(keys.front(), type, range));
    return makeConstant(requireFit(*tensor, type, strFormat("the weight `{}`", keys.front())), range);
  }

  KeyedTensors& tensors_;
};

}  // namespace

void separateFromCallers(Module& module, Symbol name) {
  if (CallGraph(module).callers(name).empty()) return;
  const Symbol inner = module.freshName(name.str());
  for (const GlobalDef& global : std::vector(module.globals())) {
    module.define(global.name, rewrite(global.function, [&](const Expr& /*before*/, const Expr& node) {
                    return node->is<Global>() && node->as<Global>().name == name
                               ? makeGlobal(inner, node->range())
                               : node;
                  }));
  }
  const Ref<Function> function = module.findFunction(name);
  Exprs params;
  for (const Expr& param : function->params())
    params.push_back(makeVar(param->as<Var>().name, param->type(), param->range()));
  module.define(inner, function);
  module.define(name, makeFunction(params, makeApply(makeGlobal(inner), params, function->range()), {}, {},
                                   {}, function->range()));
  module = typed(module);
}

Module bindConstants(Module module, KeyedTensors& tensors) {
  // TVM writes a constant's `span=` name only where it is first mentioned.
  PointerMap<Keys> keysByData;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const auto* constant = node->tryAs<Constant>();
      if (!constant || constant->data->hasValue()) continue;
      Keys keys = constantKeys(module, *constant);
      if (Keys& known = keysByData[constant->data.get()]; keys.size() > known.size()) known = std::move(keys);
    }
  }
  if (keysByData.size() == 0) return module;
  bool changed = false;
  const auto giveValue = [&](const Expr& /*before*/, const Expr& node) {
    const auto* constant = node->tryAs<Constant>();
    if (!constant) return node;
    const Keys keys = keysByData.get(constant->data.get());
    const Tensor* tensor = tensors.take(keys);
    if (!tensor) return node;
    changed = true;
    const Type type = node->type().isTensor() ? node->type() : Type::of(*tensor);
    return makeConstant(requireFit(*tensor, type, strFormat("the constant `{}`", keys.front())),
                        node->range());
  };
  for (const GlobalDef& global : std::vector(module.globals()))
    module.define(global.name, rewrite(global.function, giveValue));
  return changed ? typed(module) : module;
}

Module bindWeights(Module module, Symbol name, KeyedTensors& tensors) {
  module = bindConstants(std::move(module), tensors);
  if (!module.findFunction(name)) return module;
  const std::vector<Keys> keys = parameterKeys(module, *module.find(name));
  Module bound = module;
  separateFromCallers(bound, name);
  const Function& function = *bound.findFunction(name);
  ParameterBinder binder(tensors);
  PointerMap<Expr> replacements;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Expr& param = function.params()[i];
    if (Expr value = binder.bind(param, keys[i]); value != param)
      replacements[param.get()] = std::move(value);
  }
  if (replacements.size() == 0) return module;
  bound.define(
      name, makeFunction(binder.remaining, substitute(function.body(), replacements),
                         function.resultAnnotation, function.typeParams, function.attrs, function.range()));
  return typed(bound);
}

}  // namespace baton
