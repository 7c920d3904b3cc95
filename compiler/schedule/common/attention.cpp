// Every stage of the kernel is written into the last, so that one expression holds the whole computation
// however the stages were cut. Attention is then a pattern in that expression.
#include "compiler/schedule/common/attention.h"

#include <algorithm>

#include "compiler/schedule/common/contraction.h"

namespace baton::schedule {
namespace {

using loop::Stmt;

/// A kernel as one store, and the statements that come before it.
struct Collapsed {
  loop::Block prologue;
  Index axes, extents;
  Stmt store{Stmt::Kind::Store};
};

bool hasExponentialBetweenProducts(const loop::Kernel& kernel) {
  int products = 0;
  bool hasExponential = false;
  loop::forEachNode(kernel.body, [&](const Scalar& part) {
    products += isProductSum(part);
    hasExponential |= part.op() == Opcode::Exp;
  });
  return products == 2 && hasExponential;
}

std::optional<Collapsed> collapse(const loop::Kernel& kernel) {
  Collapsed whole;
  PointerMap<Collapsed> stages;
  loop::Rewriter expand([&](const Scalar& /*before*/, const Scalar& load) {
    const Collapsed* stage = load.op() == Opcode::Load ? stages.find(load.node()->buffer.node()) : nullptr;
    return stage ? valueOfStage({stage->axes, stage->extents, &stage->store}, load) : load;
  });
  for (const Stmt& stmt : kernel.body) {
    const std::optional<loop::Map> map = asMap(stmt);
    if (map && map->coversBuffer() && !stages.contains(map->store->buffer.node())) {
      Collapsed stage{.axes = map->axes, .extents = expand(map->extents), .store = *map->store};
      stage.store.value = expand(stage.store.value);
      stages[map->store->buffer.node()] = std::move(stage);
    } else if (stmt.kind == Stmt::Kind::Let || stmt.kind == Stmt::Kind::Evaluate) {
      const Scalar value = expand(stmt.value);
      whole.prologue.emplace_back(stmt).value = value;
      // The simplifier must see through the offsets and steps of slices.
      if (stmt.kind == Stmt::Kind::Let && !containsOp(value, Opcode::Check)) expand.replace(stmt.var, value);
    } else if (stmt.kind != Stmt::Kind::Allocate) {
      return std::nullopt;
    } else if (stmt.buffer == kernel.results[0]) {
      whole.prologue.push_back(stmt);
    }
  }
  Collapsed* last = stages.find(kernel.results[0].node());
  if (!last) return std::nullopt;
  last->prologue = std::move(whole.prologue);
  return std::move(*last);
}

/// The operands of a product, with the one that has a reduction first. Both are null unless just one has.
std::pair<Scalar, Scalar> reducingFactorFirst(const Scalar& term) {
  if (term.op() != Opcode::Mul) return {};
  const bool firstReduces = containsOp(term.operand(0), Opcode::Reduce);
  if (firstReduces == containsOp(term.operand(1), Opcode::Reduce)) return {};
  return {term.operand(firstReduces ? 0 : 1), term.operand(firstReduces ? 1 : 0)};
}

/// `x` for `select(x != x, 0, x)`; otherwise null.
Scalar beforeZeroingNan(const Scalar& value) {
  if (value.op() != Opcode::Select || !value.operand(1).is(0)) return {};
  const Scalar &condition = value.operand(0), &kept = value.operand(2);
  const bool testsKept =
      condition.op() == Opcode::Ne && same(condition.operand(0), kept) && same(condition.operand(1), kept);
  return testsKept ? kept : Scalar();
}

/// `x` for `exp(x - max(x)) * (1 / sum(exp(x - max(x))))` along `keys`; otherwise null.
Scalar beforeSoftmax(const Scalar& weight, const Axis& keys, loop::Simplifier& simplifier) {
  const auto folds = [&](const Scalar& reduction, Opcode combiner, const Scalar& term) {
    if (reduction.op() != Opcode::Reduce || reduction.node()->combiner != combiner) return false;
    const Axes axes = axesOf(reduction);
    return axes.size() == 1 && simplifier(axes[0].extent - keys.extent).is(0) &&
           !mentions(reduction, keys.var) &&
           same(simplifier(substitute(reduction.operand(0), Index{axes[0].var}, Index{keys.var})), term);
  };
  if (weight.op() != Opcode::Mul) return {};
  const Scalar &power = weight.operand(0), &scale = weight.operand(1);
  if (power.op() != Opcode::Exp || power.operand(0).op() != Opcode::Sub || scale.op() != Opcode::Div ||
      !scale.operand(0).is(1))
    return {};
  const Scalar &score = power.operand(0).operand(0), &greatest = power.operand(0).operand(1);
  return folds(greatest, Opcode::Max, score) && folds(scale.operand(1), Opcode::Add, power) ? score
                                                                                            : Scalar();
}

/// The value's outermost reduction, if that sums float32 products along one axis and holds every other
/// reduction; otherwise null.
Scalar loneSum(const Scalar& value) {
  const Index sums = outerReductions(value);
  if (sums.empty()) return {};
  const Scalar& sum = sums.back();
  const bool isAlone =
      !containsOp(substitute(value, Index{sum}, Index{Scalar::var("sum", sum.dtype())}), Opcode::Reduce);
  return isAlone && isProductSum(sum) && sum.dtype() == kFloat32 && axesOf(sum).size() == 1 ? sum : Scalar();
}

/// Finds the operands in a nest whose weighted sum has the scores in place of their softmax.
bool findOperands(Attention& found) {
  found.weightedSum = loneSum(found.nest.value);
  if (found.weightedSum.isNull()) return false;
  found.keys = axesOf(found.weightedSum)[0];
  std::tie(found.score, found.value) = reducingFactorFirst(found.weightedSum.operand(0));
  if (found.score.isNull() || (found.product = loneSum(found.score)).isNull()) return false;
  const std::optional<Contraction> scores = findContraction({.axes = {found.keys}, .value = found.score});
  if (!scores) return false;
  found.depth = scores->depth[0];
  std::tie(found.query, found.key) = std::pair(scores->left, scores->right);
  if (mentions(found.query, found.keys.var)) std::swap(found.query, found.key);
  return !mentions(found.query, found.keys.var);
}

bool sortAxes(Attention& found) {
  Axes columns;
  for (const Axis& axis : found.nest.axes) {
    if (mentions(found.keys.extent, axis.var)) return false;
    const bool inValue = mentions(found.value, axis.var), inKey = mentions(found.key, axis.var);
    (inValue && !mentions(found.score, axis.var) ? columns
     : inValue || inKey                          ? found.batch
                                                 : found.rows)
        .push_back(axis);
  }
  if (columns.size() == 1) found.column = columns[0];
  return columns.size() == 1;
}

}  // namespace

std::optional<Attention> findAttention(const loop::Kernel& kernel, loop::Simplifier& simplifier,
                                       Remarks& remarks) {
  if (kernel.results.size() != 1 || !hasExponentialBetweenProducts(kernel)) return std::nullopt;
  std::optional<Collapsed> whole = collapse(kernel);
  if (!whole) return std::nullopt;
  // The kernel's own axes may be bound only once, and another schedule may yet take it.
  loop::Simplifier scratch;
  scratch.bindExtents(kernel);
  scratch.bind(whole->axes, whole->extents);
  const Scalar value = scratch(whole->store.value), sum = loneSum(value);
  if (sum.isNull()) return std::nullopt;
  const auto [weight, weighed] = reducingFactorFirst(sum.operand(0));
  if (weight.isNull()) return std::nullopt;

  const Scalar undefined = beforeZeroingNan(weight);
  const Scalar score = beforeSoftmax(undefined.isNull() ? weight : undefined, axesOf(sum)[0], scratch);
  Attention found{.prologue = std::move(whole->prologue), .zeroesUndefinedRows = !undefined.isNull()};
  if (score.isNull()) {
    remarks.declined("streamed attention", "the weights are not a softmax in float32");
    return std::nullopt;
  }
  const Scalar standIn = withOperands(sum, {score * weighed, sum.operand(1), sum.operand(2)});
  whole->store.value = substitute(value, Index{sum}, Index{standIn});
  found.nest = makeNest({whole->axes, whole->extents, &whole->store}, simplifier);
  if (findOperands(found) && sortAxes(found)) return found;
  remarks.declined("streamed attention", "the keys, or the elements of a head, do not lie along one axis");
  return std::nullopt;
}

}  // namespace baton::schedule
