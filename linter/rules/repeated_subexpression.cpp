#include <algorithm>
#include <unordered_map>

#include "core/analysis/scopes.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

/// Tells calls apart by their values, so that what is computed from a repeat is a repeat too.
class CallTable {
 public:
  explicit CallTable(const LintContext& ctx) : ctx_(ctx) {}

  /// The earlier call that gives the same value, or null. A call's arguments must come before it.
  const Call* add(const Call& call) {
    const auto [first, isNew] = firsts_.try_emplace(hashOf(call), &call);
    return !isNew && areAlike(call, *first->second) ? originals_[&call] = first->second : nullptr;
  }

 private:
  /// Each literal is a node of its own, so scalars are compared by value.
  const Tensor* scalarIn(const Expr& arg) const {
    return arg->type().rank() == 0 ? ctx_.constant(arg) : nullptr;
  }

  const ExprNode* originalOf(const Expr& arg) const {
    const Call* original = originals_.get(arg.get());
    return original ? original : arg.get();
  }

  size_t hashOf(const Call& call) const {
    size_t hash = hashCombine(std::hash<const void*>()(call.op), call.attrs.hash());
    for (const Expr& arg : call.args()) {
      const Tensor* scalar = scalarIn(arg);
      hash = hashCombine(
          hash, scalar ? std::hash<double>()(scalar->real(0)) : std::hash<const void*>()(originalOf(arg)));
    }
    return hash;
  }

  bool areAlike(const Call& a, const Call& b) const {
    const auto sameValue = [&](const Expr& x, const Expr& y) {
      return originalOf(x) == originalOf(y) ||
             (scalarIn(x) && scalarIn(y) && scalarIn(x)->sameContents(*scalarIn(y)));
    };
    return a.op == b.op && a.attrs == b.attrs &&
           std::equal(a.args().begin(), a.args().end(), b.args().begin(), b.args().end(), sameValue);
  }

  const LintContext& ctx_;
  std::unordered_map<size_t, const Call*> firsts_;
  PointerMap<const Call*> originals_;
};

void reportRepeat(LintContext& ctx, const Call& repeat, const Call& first) {
  Finding finding = ctx.report(ctx.head(repeat), "this `{}` repeats an earlier call", repeat.op->name);
  finding.label(ctx.head(first), "first computed here");
  const std::string name = ctx.program.module.source->bindingName(first);
  if (name.empty() || name.find_first_not_of("0123456789") != std::string::npos) return;
  finding.fix(strFormat("use `%{}`", name), {{ctx.editor.withAnnotation(repeat.range()), "%" + name}},
              Safety::Unsafe);
}

void checkScope(LintContext& ctx, const EvalScope& scope) {
  std::vector<const Call*> calls;
  for (const EvalStep& step : scope.steps) {
    const Call* call = step.node->tryAs<Call>();
    if (call && !call->args().empty() && !call->op->identity && ctx.isSound(*call)) calls.push_back(call);
  }
  std::sort(calls.begin(), calls.end(),
            [](const Call* a, const Call* b) { return a->range().end < b->range().end; });
  CallTable table(ctx);
  for (const Call* call : calls) {
    if (const Call* first = table.add(*call)) reportRepeat(ctx, *call, *first);
  }
}

void check(LintContext& ctx) {
  for (const GlobalDef& global : ctx.program.module.globals()) {
    for (const EvalScope& scope : ctx.analysisOf<Scopes>(global.function).all()) checkScope(ctx, scope);
  }
}

}  // namespace

Rule repeated_subexpression_rule() {
  return {
      .name = "repeated-subexpression",
      .group = RuleGroup::Waste,
      .summary = "A call repeats an earlier one, with the same arguments and attributes.",
      .why =
          "The work is done twice unless a pass merges them, and one of the two may have been meant to take "
          "another argument.",
      .fix = "uses the earlier call's `%N`, where it has one (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = exp(%x);
  %1 = exp(%x);
  %0 * %1
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = exp(%x);
  %0 * %0
})",
      .check = check,
  };
}

}  // namespace baton::rules
