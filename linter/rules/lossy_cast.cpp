#include <algorithm>

#include "core/analysis/casts.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

/// Whether the node shows that what is computed from it is meant to end up in the narrow type.
bool suitsNarrowType(const LintContext& ctx, const ExprNode& node, DType narrow) {
  if (node.type().isTensor() && node.type().dtype() == narrow) return true;
  // Coordinates are worked out from integers in float64, and rounded to match a float32 implementation.
  if (const Call* cast = narrow == kFloat32 ? ctx.producer(&node, {"cast"}) : nullptr)
    return cast->arg(0)->type().dtype().isInteger();
  if (!narrow.isInteger()) return false;
  if (const Call* clip = ctx.producer(&node, {"clip"}))
    return rangeOf(narrow).contains({clip->read().real("a_min"), clip->read().real("a_max")});
  return ctx.producer(&node, {"round", "floor", "ceil", "trunc", "minimum", "maximum", "shape_of"});
}

bool wasMadeToFit(const LintContext& ctx, const Expr& value, DType narrow) {
  const Call* widened = ctx.producer(value, {"cast"});
  if (widened && isLosslessCast(widened->arg(0)->type().dtype(), narrow)) return true;
  // About as many operators as one layer is made of.
  constexpr size_t kMostVisited = 64;
  std::vector<const ExprNode*> nodes{&ctx.graph.valueOf(*value)};
  for (size_t i = 0; i < std::min(nodes.size(), kMostVisited); ++i) {
    if (suitsNarrowType(ctx, *nodes[i], narrow)) return true;
    if (!isDataflow(*nodes[i])) continue;
    for (const Expr& operand : nodes[i]->children()) nodes.push_back(&ctx.graph.valueOf(*operand));
  }
  return false;
}

void check(LintContext& ctx) {
  const DFPattern inner = pattern::isOp("cast");
  for (const PatternMatch& match : ctx.matches(pattern::isOp("cast")(inner))) {
    const Call& down = match.call(inner);
    const DType wide = down.arg(0)->type().dtype(), narrow = down.type().dtype();
    if (match.root()->type().dtype() != wide || narrow.isBool() || isLosslessCast(wide, narrow) ||
        wasMadeToFit(ctx, down.arg(0), narrow))
      continue;
    ctx.report(ctx.head(*match.root()), "casting back to {} does not restore what the cast to {} lost", wide,
               narrow)
        .label(ctx.head(down), strFormat("cast to {} here", narrow))
        .fix("remove both casts", ctx.editor.bypass(*match.root(), down), Safety::Unsafe);
  }
}

}  // namespace

Rule lossy_cast_rule() {
  return {
      .name = "lossy-cast",
      .group = RuleGroup::Numerics,
      .summary = "A value is cast to a narrower dtype and straight back.",
      .why =
          "The result has the wide type, but only the precision or range of the narrow one. Casts through "
          "bool are taken as meant. So are those of a value that was clipped or rounded to fit, and of one "
          "that was only computed in the wide type, from narrow operands.",
      .fix = "removes both casts (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = cast(%x, dtype="float16");
  cast(%0, dtype="float32")
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  cast(%x, dtype="float16")
})",
      .check = check,
  };
}

}  // namespace baton::rules
