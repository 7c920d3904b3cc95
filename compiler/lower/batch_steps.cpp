#include "compiler/lower/batch_steps.h"

#include <algorithm>

#include "core/ir/traverse.h"
#include "core/ops/registry.h"
#include "core/types/infer.h"

namespace baton {
namespace {

constexpr size_t kFewestSteps = 4;
/// Each weight costs a walk of the function.
constexpr size_t kMostWeights = 64;
/// A product with this many rows is already bound by arithmetic rather than by reading its weight.
constexpr int64_t kManyRows = 32;

/// The pieces that a step's input is concatenated from.
Exprs partsOf(const Call& step) {
  const Call* joined = asCallOf(step.arg(0), "concatenate");
  if (!joined || !joined->arg(0)->is<Tuple>() || joined->read().integer("axis") % 2 == 0)
    return {step.arg(0)};
  return {joined->arg(0)->children().begin(), joined->arg(0)->children().end()};
}

bool isStep(const ExprNode& node) {
  const Call* call = asCallOf(&node, "nn.dense");
  return call && constantValue(call->arg(1)) && call->arg(0)->type().isStatic() && call->type().rank() == 2 &&
         call->type().shape()[0] < kManyRows && call->type().dtype() == kFloat32 &&
         call->arg(0)->type().dtype() == kFloat32;
}

/// Rewrites the steps that use one weight.
class Steps {
 public:
  Steps(const std::vector<const ExprNode*>& nodes, const Expr& weight) : weight_(*constantValue(weight)) {
    for (const ExprNode* node : nodes) {
      const bool isOurs = isStep(*node) && node->children()[1] == weight;
      if (isOurs) steps_.push_back(&node->as<Call>());
      const auto isLater = [&](const Expr& child) { return later_.contains(child.get()); };
      if (isOurs || std::any_of(node->children().begin(), node->children().end(), isLater))
        later_.insert(node);
    }
  }

  Expr batch(const Expr& function) {
    const Exprs model = partsOf(*steps_.front());
    const auto sameType = [](const Expr& a, const Expr& b) { return a->type() == b->type(); };
    std::vector<Exprs> parts(model.size());
    for (const Call* step : steps_) {
      const Exprs own = partsOf(*step);
      if (!std::equal(own.begin(), own.end(), model.begin(), model.end(), sameType)) return function;
      for (size_t i = 0; i < own.size(); ++i) parts[i].push_back(own[i]);
    }
    int64_t first = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t width = model[i]->type().shape()[1];
      weights_.push_back(makeConstant(weight_.sliced(1, first, width)));
      first += width;
      const bool isEarly = std::none_of(parts[i].begin(), parts[i].end(),
                                        [&](const Expr& part) { return later_.contains(part.get()); });
      batched_.push_back(isEarly ? project(parts[i], weights_.back()) : Expr());
    }
    if (std::none_of(batched_.begin(), batched_.end(),
                     [](const Expr& product) { return static_cast<bool>(product); }))
      return function;
    size_t next = 0;
    return rewrite(function, [&](const Expr& before, const Expr& rebuilt) {
      return next < steps_.size() && before.get() == steps_[next] ? rewriteStep(rebuilt->as<Call>(), next++)
                                                                  : rebuilt;
    });
  }

 private:
  Expr project(const Exprs& inputs, const Expr& weight) const {
    const SourceRange range = steps_.front()->range();
    const Shape& result = steps_.front()->type().shape();
    const Expr all = makeCall(
        "nn.dense", {makeCall("concatenate", {makeTuple(inputs, range)}, {}, range), weight}, {}, range);
    return typed(
        makeCall("reshape", {all}, {{"newshape", Shape{std::ssize(inputs), result[0], result[1]}}}, range));
  }

  Expr rewriteStep(const Call& step, size_t number) const {
    const SourceRange range = step.range();
    const Exprs parts = partsOf(step);
    Expr sum;
    for (size_t i = 0; i < parts.size(); ++i) {
      // Hiding the step's number from the kernel lets every step share one.
      const Expr index =
          makeCall("annotation.stop_fusion",
                   {makeConstant(Tensor::integerScalar(kInt32, static_cast<int64_t>(number)))}, {}, range);
      const Expr term = batched_[i] ? makeCall("take", {batched_[i], index}, {{"axis", 0}}, range)
                                    : makeCall("nn.dense", {parts[i], weights_[i]}, {}, range);
      sum = sum ? makeCall("add", {sum, term}, {}, range) : term;
    }
    return typed(sum);
  }

  const Tensor& weight_;
  std::vector<const Call*> steps_;
  /// The steps, and all that depends on one.
  PointerSet later_;
  /// For each part: its columns of the weight, and the product for all steps if it can be hoisted.
  Exprs weights_, batched_;
};

Expr batchInFunction(Expr function) {
  PointerMap<size_t> counts;
  Exprs weights;
  for (const ExprNode* node : postOrder(function)) {
    // Moving work is safe only in straight-line code.
    const bool isPlain = node->is<Tuple>() || node->is<Projection>() || node->children().empty() ||
                         (node->is<Call>() && !node->as<Call>().op->stateful);
    if (!isPlain && node != function.get()) return function;
    if (isStep(*node) && ++counts[node->children()[1].get()] == kFewestSteps && weights.size() < kMostWeights)
      weights.push_back(node->children()[1]);
  }
  for (const Expr& weight : weights) function = Steps(postOrder(function), weight).batch(function);
  return function;
}

}  // namespace

Pass batchRecurrentSteps() {
  return functionPass(
      {"BatchRecurrentSteps", 0, {}, "Computes the input projections of unrolled steps together."},
      [](const Function& function, const Module&, PassContext&) { return batchInFunction(&function); });
}

}  // namespace baton
