#include <algorithm>

#include "linter/context.h"

namespace baton::rules {
namespace {

Shape withoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool reordersExtents(const Call& call) {
  if (!isStaticTensor(call.arg(0)) || !isStaticTensor(&call)) return false;
  const Shape before = withoutOnes(call.arg(0)->type().shape()), after = withoutOnes(call.type().shape());
  return before != after && std::is_permutation(before.begin(), before.end(), after.begin(), after.end());
}

/// The axes of a transpose that gives the same shape; equal extents keep their order.
Shape axesFor(Shape before, const Shape& after) {
  Shape axes;
  for (const int64_t extent : after) {
    axes.push_back(std::find(before.begin(), before.end(), extent) - before.begin());
    before[axes.back()] = kAnyDim;
  }
  return axes;
}

/// The call that computes the value, if it leaves its first argument's elements in their order.
const Call* orderKeepingProducer(const LintContext& ctx, const Expr& value) {
  const Call* call = ctx.graph.valueOf(*value).tryAs<Call>();
  if (!call || call->args().empty() || !isStaticTensor(call) || !isStaticTensor(call->arg(0))) return nullptr;
  const bool keepsOrder =
      call->op->view || withoutOnes(call->type().shape()) == withoutOnes(call->arg(0)->type().shape());
  return keepsOrder && call->op->fusion != Fusion::Contraction ? call : nullptr;
}

/// The reshapes that a later one undoes, and those later ones. Nothing is scrambled in the end.
PointerSet roundTrips(const LintContext& ctx, const std::vector<const Call*>& reshapes) {
  constexpr size_t kMostSteps = 8;
  PointerSet harmless;
  for (const Call* last : reshapes) {
    std::vector<const Call*> path{last};
    while (const Call* earlier =
               path.size() < kMostSteps ? orderKeepingProducer(ctx, path.back()->arg(0)) : nullptr) {
      path.push_back(earlier);
      if (withoutOnes(earlier->arg(0)->type().shape()) != withoutOnes(last->type().shape())) continue;
      for (const Call* step : path) harmless.insert(step);
      break;
    }
  }
  return harmless;
}

void check(LintContext& ctx) {
  const std::vector<const Call*> reshapes = ctx.calls({"reshape"}, reordersExtents);
  const PointerSet harmless = roundTrips(ctx, reshapes);
  for (const Call* call : reshapes) {
    if (harmless.contains(call)) continue;
    const Shape &before = call->arg(0)->type().shape(), &after = call->type().shape();
    Finding finding =
        ctx.report(ctx.head(*call), "reshaping {} to {} does not move the axes; it scrambles them",
                   shapeText(before), shapeText(after));
    finding.help("to reorder axes, use `transpose`");
    if (before.size() != after.size()) continue;
    const std::string ending = strFormat(", axes=[{}])", join(axesFor(before, after)));
    finding.fix("transpose instead", ctx.editor.bypass(*call, *call, "transpose(", ending), Safety::Unsafe);
  }
}

}  // namespace

Rule scrambling_reshape_rule() {
  return {
      .name = "scrambling-reshape",
      .group = RuleGroup::Bugs,
      .summary = "A reshape gives the same extents in another order.",
      .why =
          "A reshape keeps the order of the elements, so it cannot turn NHWC into NCHW: the shapes check, "
          "and the data is scrambled. One that a later reshape undoes is left alone.",
      .fix = "writes a `transpose` (unsafe).",
      .bad = R"(def @main(%image: Tensor[(1, 224, 224, 3), float32]) {
  reshape(%image, newshape=[1, 3, 224, 224])
})",
      .good = R"(def @main(%image: Tensor[(1, 224, 224, 3), float32]) {
  transpose(%image, axes=[0, 3, 1, 2])
})",
      .check = check,
  };
}

}  // namespace baton::rules
