#include "formats/tvm/known_values.h"

#include <algorithm>

#include "core/analysis/static_forms.h"
#include "core/ir/tensor_record.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/constant_folder.h"
#include "core/types/infer.h"
#include "formats/tvm/settings.h"

namespace baton::tvm {
namespace {

class SettingFolder {
 public:
  explicit SettingFolder(const Module& module) : settings_(module) { folder_.foldsQnn = true; }

  void addWeight(const Expr& param, const Tensor& value) { weights_[param.get()] = &value; }

  Expr run(const Expr& function) {
    return rewrite(function, [&](const Expr& before, const Expr& rebuilt) {
      noteIfFixed(*before);
      if (!before->is<Call>() && !before->is<Apply>()) return rebuilt;
      Exprs args(rebuilt->children().begin(), rebuilt->children().end());
      for (size_t i = 0; i < args.size(); ++i) {
        const Expr& arg = before->children()[i];
        if (!fixed_.contains(arg.get()) || !settings_.isSetting(*before, i)) continue;
        if (const Expr value = valueOf(arg); isConstantValue(value)) args[i] = value;
      }
      return rebuilt->withChildren(std::move(args));
    });
  }

 private:
  static bool readsOnlyType(const ExprNode& node) {
    return (asCallOf(&node, "shape_of") || asCallOf(&node, "ndarray_size")) &&
           isStaticTensor(node.children()[0]);
  }

  void noteIfFixed(const ExprNode& node) {
    const auto isFixed = [&](const Expr& child) { return fixed_.contains(child.get()); };
    if (node.is<Constant>() || weights_.contains(&node) || readsOnlyType(node) ||
        (isPureDataflow(node) && std::ranges::all_of(node.children(), isFixed)))
      fixed_.insert(&node);
  }

  Expr valueOf(const Expr& setting) {
    const auto step = [&](const Expr& before, const Expr& rebuilt) {
      if (const Expr* known = values_.find(before.get())) return *known;
      const Tensor* weight = weights_.get(before.get());
      const Expr value = weight ? makeConstant(naturallyAligned(*weight), before->range()) : typed(rebuilt);
      const Expr folded = folder_.fold(value);
      return values_[before.get()] = folded ? folded : value;
    };
    return rewrite(setting, step,
                   [&](const ExprNode& node) { return !values_.contains(&node) && !readsOnlyType(node); });
  }

  Settings settings_;
  PointerMap<const Tensor*> weights_;
  /// The nodes whose values do not depend on an input.
  PointerSet fixed_;
  PointerMap<Expr> values_;
  passes::ConstantFolder folder_;
};

Module withSettingsFolded(const Module& module, const NamedTensors& weights) {
  SettingFolder folder(module);
  for (const Expr& param : module.findFunction("main")->params()) {
    if (const auto found = weights.find(param->as<Var>().name); found != weights.end())
      folder.addWeight(param, found->second);
  }
  Module folded = module;
  for (const GlobalDef& global : module.globals()) folded.define(global.name, folder.run(global.function));
  return typed(folded);
}

}  // namespace

Module withKnownSettings(const Module& module, const NamedTensors& weights) {
  Module folded = withSettingsFolded(module, weights);
  while (const std::optional<Module> moved = withSettingsMovedIn(folded))
    folded = withSettingsFolded(*moved, weights);
  return passes::dynamicToStatic()(folded);
}

Expr withFixedExtentsStated(const Call& call) {
  if (!isDynamicOperator(*call.op) || !call.type().isTensor() || call.type().rank() == 0) return {};
  // The codes of `reshape`.
  constexpr int64_t kKeep = 0, kInfer = -1;
  const Shape& shape = call.type().shape();
  if (std::ranges::count(shape, 0) > 0) return {};
  Shape stated = shape, fromData = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 0) continue;
    const Shape& data = call.arg(0)->type().shape();
    stated[axis] = kKeep;
    fromData[axis] =
        axis < data.size() && data[axis] == shape[axis] && shape[axis] != kAnyDim ? kKeep : kInfer;
  }
  if (call.op->name == "dyn.reshape" && std::ranges::count(fromData, kInfer) <= 1)
    return makeCall("reshape", {call.arg(0)}, {{"newshape", fromData}});
  return std::ranges::max(stated) == kKeep ? Expr() : makeCall("reshape", {&call}, {{"newshape", stated}});
}

}  // namespace baton::tvm
