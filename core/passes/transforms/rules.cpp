#include "core/passes/transforms/rules.h"

#include "core/passes/evaluate.h"

namespace baton::passes {

RewriteRule onCalls(std::vector<std::string> operators,
                    std::function<Expr(const Call&, const GraphRewriter&)> rewrite) {
  return {pattern::isAnyOp(std::move(operators)),
          [rewrite = std::move(rewrite)](const PatternMatch& match, const GraphRewriter& rewriter) {
            const Call* call = asPlainCall(match.root());
            return call ? rewrite(*call, rewriter) : Expr();
          }};
}

RewriteRule onCalls(std::vector<std::string> operators, std::function<Expr(const Call&)> rewrite) {
  return onCalls(std::move(operators), [rewrite = std::move(rewrite)](
                                           const Call& call, const GraphRewriter&) { return rewrite(call); });
}

RewriteRule projectionOfTuple() {
  return {pattern::isProjection(pattern::wildcard()),
          [](const PatternMatch& match, const GraphRewriter&) { return pickedField(match.root()); }};
}

const Call* asCallAmong(const Expr& expr, std::initializer_list<std::string_view> names) {
  return expr->is<Call>() && isOneOf(expr->as<Call>().op->name, names) ? asPlainCall(expr) : nullptr;
}

std::vector<std::string> operatorsWhere(FunctionRef<bool(const OpDef&)> test) {
  std::vector<std::string> names;
  for (const OpDef* candidate : OperatorSet::builtin().all()) {
    if (test(*candidate)) names.emplace_back(candidate->name);
  }
  return names;
}

Expr combine(std::string_view name, const Expr& a, const Expr& b) {
  const Expr call = makeCall(name, {a, b});
  const bool isKnown = constantValue(a) && constantValue(b) && constantValue(a)->dtype().isComputable();
  return isKnown ? evaluate(call) : call;
}

}  // namespace baton::passes
