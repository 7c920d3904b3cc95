#include "compiler/lower/shape_formulas.h"

#include <set>
#include <unordered_map>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/ops/registry.h"
#include "core/types/followed_values.h"

namespace baton {
namespace {

class FormulaWriter {
 public:
  explicit FormulaWriter(const Function& function) : function_(function) {
    for (size_t i = 0; i < function.params().size(); ++i) {
      const Type type = function.params()[i]->type();
      if (!type.isTensor() || !type.dtype().isComputable()) continue;
      forEachOpenExtent(type, [&](Extent extent) { paramOfName_.try_emplace(extent, i); });
    }
  }

  Expr run() {
    if (paramOfName_.empty()) return &function_;
    forgetNamesOfClosures();
    return rewrite(&function_, [&](const Expr& before, const Expr& rebuilt) {
      Exprs children(rebuilt->children().begin(), rebuilt->children().end());
      for (size_t i = 0; i < children.size(); ++i) {
        if (const Expr formulas = asFormulas(before->children()[i])) children[i] = formulas;
      }
      const Expr node =
          std::ranges::equal(children, rebuilt->children()) ? rebuilt : rebuilt->withChildren(children);
      if (!node->type()) node->setType(before->type());
      return node;
    });
  }

 private:
  /// The names in a closure's parameters take new values at each of its calls.
  void forgetNamesOfClosures() {
    for (const ExprNode* node : postOrder(function_.body())) {
      if (!node->is<Function>()) continue;
      ExtentSet names;
      for (const Expr& param : node->as<Function>().params()) addNames(param->type(), names);
      for (const Extent name : names) paramOfName_.erase(name);
    }
  }

  /// A new call that gives the node's value; null unless that follows from the parameters' extents.
  Expr asFormulas(const Expr& node) const {
    const Type type = node->type();
    if (!(node->is<Call>() || node->is<Projection>()) || !type.isTensor() || !type.dtype().isSigned())
      return {};
    const std::optional<std::vector<Extent>> values = followedExtents(node);
    if (!values) return {};
    std::set<size_t> params;
    std::vector<AttrValue> texts;
    bool isKnown = true;
    for (const Extent value : *values) {
      isKnown &= !value.isUnknown();
      forEachName(value, [&](Extent name) {
        isKnown &= paramOfName_.contains(name);
        if (isKnown) params.insert(paramOfName_.at(name));
      });
      texts.emplace_back(value.str());
    }
    if (!isKnown || params.empty()) return {};

    Exprs tensors;
    std::vector<Type> types;
    std::vector<AttrValue> names;
    for (const size_t position : params) {
      tensors.push_back(function_.params()[position]);
      types.push_back(tensors.back()->type());
      names.push_back(namesOf(types.back()));
    }
    const Expr tuple = makeTuple(std::move(tensors), node->range());
    tuple->setType(Type::tuple(std::move(types)));
    const Attrs attrs{{"names", AttrValue::list(std::move(names))},
                      {"values", AttrValue::list(std::move(texts))},
                      {"shape", type.shape()},
                      {"dtype", type.dtype()}};
    Expr call = makeCall("evaluate_extents", {tuple}, attrs, node->range());
    call->setType(type);
    return call;
  }

  static AttrValue namesOf(Type tensor) {
    std::vector<AttrValue> names;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const Extent extent = extentAt(tensor, axis);
      names.emplace_back((extent.isName() ? extent : Extent::unknown()).str());
    }
    return AttrValue::list(std::move(names));
  }

  const Function& function_;
  /// The first parameter that has each name as an extent.
  std::unordered_map<Extent, size_t> paramOfName_;
};

Module stateFormulas(const Module& module, PassContext& /*context*/) {
  Module result = module;
  for (const GlobalDef& global : module.globals()) {
    if (const auto* function = global.function->tryAs<Function>())
      result.define(global.name, FormulaWriter(*function).run());
  }
  return result;
}

}  // namespace

Pass stateShapeFormulas() {
  return modulePass(
      {"StateShapeFormulas", 0, {}, "Writes arithmetic on shapes as formulas in the inputs' sizes."},
      stateFormulas);
}

}  // namespace baton
