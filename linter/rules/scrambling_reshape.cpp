#include <algorithm>
#include <numeric>

#include "linter/context.h"

namespace baton::rules {
namespace {

/// How far back a value is followed.
constexpr size_t kMostSteps = 8;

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

/// The number of elements in the first axis, the first two, and so on.
Shape leadingSizes(const Shape& shape) {
  Shape sizes(shape.size());
  std::partial_sum(shape.begin(), shape.end(), sizes.begin(), std::multiplies());
  return sizes;
}

/// Whether the reshape splits axes and joins neighbouring parts, as (32, 8 * 32) to (32 * 8, 32) does.
bool regroupsAxes(const Call& call) {
  if (elementCount(call.type().shape()).value_or(0) == 0) return true;
  Shape sizes;
  std::ranges::merge(leadingSizes(call.arg(0)->type().shape()), leadingSizes(call.type().shape()),
                     std::back_inserter(sizes));
  return std::ranges::adjacent_find(sizes, [](int64_t size, int64_t next) { return next % size != 0; }) ==
         sizes.end();
}

/// The value, and the calls before it that keep its order.
std::vector<const ExprNode*> orderKeepingPath(const LintContext& ctx, Expr value) {
  std::vector<const ExprNode*> path{&ctx.graph.valueOf(*value)};
  while (const Call* call = path.size() < kMostSteps ? orderKeepingProducer(ctx, value) : nullptr) {
    value = call->arg(0);
    path.push_back(&ctx.graph.valueOf(*value));
  }
  return path;
}

/// The reshapes that split attention heads or join them. They regroup axes next to a call that moves or pairs
/// those, and their extents are a permutation only by chance, as when the batch is as large as a head.
void addRegroupings(const LintContext& ctx, const std::vector<const Call*>& reshapes, PointerSet& harmless) {
  const LintContext::OperatorNames axisMovers = {"transpose", "nn.batch_matmul", "qnn.batch_matmul"};
  PointerSet beforeMover;
  for (const Call* mover : ctx.calls(axisMovers)) {
    for (const Expr& arg : mover->args()) {
      for (const ExprNode* node : orderKeepingPath(ctx, arg)) beforeMover.insert(node);
    }
  }
  const auto isMover = [&](const ExprNode* node) { return ctx.producer(node, axisMovers) != nullptr; };
  for (const Call* call : reshapes) {
    const bool isBesideMover =
        beforeMover.contains(call) || std::ranges::any_of(orderKeepingPath(ctx, call->arg(0)), isMover);
    if (isBesideMover && regroupsAxes(*call)) harmless.insert(call);
  }
}

void check(LintContext& ctx) {
  const std::vector<const Call*> reshapes = ctx.calls({"reshape"}, reordersExtents);
  if (reshapes.empty()) return;
  PointerSet harmless = roundTrips(ctx, reshapes);
  addRegroupings(ctx, reshapes, harmless);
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
          "and the data is scrambled. One that a later reshape undoes is left alone, and so is one that "
          "splits or joins attention heads.",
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
