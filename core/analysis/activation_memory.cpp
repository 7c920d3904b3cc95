#include "core/analysis/activation_memory.h"

#include <algorithm>

#include "core/analysis/cost.h"
#include "core/analysis/fusion.h"
#include "core/analysis/scopes.h"

namespace baton {
namespace {

/// An amount of memory: with each open extent taken as 1, and as a formula.
struct Bytes {
  double count = 0;
  Extent formula;

  static Bytes of(Type type) { return {bytesIn(type), bytesFormula(type)}; }
  void operator+=(const Bytes& other) { *this = {count + other.count, formula + other.formula}; }
  void operator-=(const Bytes& other) { *this = {count - other.count, formula - other.formula}; }
};

/// The steps whose results are written to memory: all calls but views, and those that fuse into a later one.
PointerSet storedSteps(const Function& function, std::span<const EvalStep> steps,
                       FunctionRef<bool(const ExprNode&)> isWeight) {
  const auto isOwn = [&](const ExprNode& node) { return &node == &function || !node.is<Function>(); };
  PointerSet stored;
  for (const FusedGroup& group : findFusedGroups(&function, {}, isOwn)) {
    if (!group.root->op->view && !isWeight(*group.root)) stored.insert(group.root);
  }
  for (const EvalStep& step : steps) {
    const ExprNode& node = *step.node;
    const bool isOpaque = node.is<Call>() ? node.as<Call>().op->unknown
                                          : node.is<Apply>() && !node.as<Apply>().callee()->is<Constructor>();
    if (isOpaque && !isWeight(node)) stored.insert(&node);
  }
  return stored;
}

}  // namespace

MemoryPeak peakActivationMemory(const Function& function, FunctionRef<bool(const ExprNode&)> isWeight) {
  const Scopes scopes(&function);
  std::vector<EvalStep> steps = scopes.steps();
  std::erase_if(steps, [&](const EvalStep& step) {
    return step.node != &function && scopes.scopeOf(*step.node).function != &scopes.bodyOf(function);
  });
  const PointerSet stored = storedSteps(function, steps, isWeight);

  // Backwards, so that the first use that is met is the last. A step that owns no memory passes its own last
  // use on to its operands.
  PointerMap<size_t> lastUse;
  std::vector<Bytes> freedAfter(steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    const ExprNode& node = *steps[i].node;
    const auto use = [&](const Expr& operand, size_t until) {
      lastUse[operand.get()] = std::max(lastUse.get(operand.get()), until);
    };
    const size_t end = std::max(lastUse.get(&node), i);
    if (const Let* let = node.tryAs<Let>()) {
      steps[i].binds ? use(let->value(), lastUse.get(&let->var())) : use(let->body(), end);
      continue;
    }
    for (size_t k = 0; k < node.children().size(); ++k) {
      if (!isBinder(node, k)) use(node.children()[k], stored.contains(&node) ? i : end);
    }
    if (stored.contains(&node)) freedAfter[end] += Bytes::of(node.type());
  }

  Bytes live;
  for (const Expr& param : function.params()) {
    if (isWeight(*param)) continue;
    live += Bytes::of(param->type());
    freedAfter[lastUse.get(param.get())] += Bytes::of(param->type());
  }
  MemoryPeak peak{live.count, live.formula};
  for (size_t i = 0; i < steps.size(); live -= freedAfter[i++]) {
    if (!stored.contains(steps[i].node)) continue;
    live += Bytes::of(steps[i].node->type());
    if (live.count > peak.bytes) peak = {live.count, peak.formula, steps[i].node};
    peak.formula = maximum({peak.formula, live.formula});
  }
  return peak;
}

}  // namespace baton
