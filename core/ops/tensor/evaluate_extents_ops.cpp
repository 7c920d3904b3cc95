// Formulas in the extents of tensors, as values.
#include <unordered_map>

#include "core/ir/extent_text.h"
#include "core/loop/symbolic_extents.h"
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

Extent readFormula(OpContext& ctx, const AttrValue& text, std::string_view attr) {
  const bool isText = text.kind() == AttrValue::Kind::String;
  const std::optional<Extent> extent = isText ? parseExtent(text.text()) : std::nullopt;
  if (!extent) ctx.fail(Fault::InvalidAttribute, onAttr(attr), "`{}` is not an extent in quotes", text);
  return *extent;
}

std::unordered_map<Extent, Scalar> namedExtents(OpContext& ctx) {
  const std::vector<TensorInfo> tensors = ctx.tensors(0);
  const std::span<const AttrValue> lists = ctx.attr("names").items();
  ctx.require(lists.size() == tensors.size(), Fault::InvalidAttribute, onAttr("names").with(0),
              "`names` must have one entry for each of the {} tensors", tensors.size());
  std::unordered_map<Extent, Scalar> named;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::span<const AttrValue> names = lists[i].items();
    ctx.require(names.size() == tensors[i].shape.size(), Fault::RankMismatch, onArg(0, static_cast<int>(i)),
                "field {} has shape {}, but {} names", i, shapeText(tensors[i].shape), names.size());
    for (size_t axis = 0; axis < names.size(); ++axis)
      named.try_emplace(readFormula(ctx, names[axis], "names"), tensors[i].shape[axis]);
  }
  return named;
}

Index evaluateFormulas(OpContext& ctx) {
  const std::unordered_map<Extent, Scalar> named = namedExtents(ctx);
  const auto valueOf = [&](Extent name) {
    if (!named.contains(name))
      ctx.fail(Fault::InvalidAttribute, onAttr("values"), "`{}` is not among the `names`", name);
    return named.at(name);
  };
  Index values;
  for (const AttrValue& text : ctx.attr("values").items()) {
    const Extent formula = readFormula(ctx, text, "values");
    if (formula.isUnknown()) ctx.fail(Fault::InvalidAttribute, onAttr("values"), "`?` has no value");
    values.push_back(loop::computeExtent(formula, valueOf));
  }
  return values;
}

void relateEvaluation(OpContext& ctx) {
  const size_t count = evaluateFormulas(ctx).size();
  const Shape shape = ctx.integers("shape");
  ctx.require(elementCount(shape) == static_cast<int64_t>(count), Fault::InvalidAttribute, onAttr("shape"),
              "`shape` does not hold {} values", count);
  ctx.result({loop::toIndex(shape), ctx.dtype("dtype")});
}

void lowerEvaluation(Lowering& k) {
  const Index values = evaluateFormulas(k);
  const Buffer layout("layout", kInt64, k.output().shape);
  k.define([&](const Index& at) { return entryAt(values, layout.position(at)); });
}

}  // namespace

void add_evaluate_extents_ops(OperatorSet& operators) {
  operators.add({
      .name = "evaluate_extents",
      .doc =
          "A small tensor of formulas in the extents of other tensors. The compiler puts it in the place of "
          "arithmetic on shapes. TVM lacks it.",
      .args = {{"data", "Tuple of tensors, of which only the shapes are used."}},
      .attrs = {{"names", AttrKind::Any, kRequired,
                 "For each tensor, a list of names for its extents in quotes; `\"?\"` names none."},
                {"values", AttrKind::Any, kRequired, "The elements, as formulas in quotes."},
                {"shape", AttrKind::Ints, kRequired, "Shape of the result."},
                {"dtype", AttrKind::DType, "int64", "Element type of the result."}},
      .fusion = Fusion::Injective,
      .role = FusionRole::Rearrangement,
      .relate = relateEvaluation,
      .lower = lowerEvaluation,
  });
}

}  // namespace baton::ops
