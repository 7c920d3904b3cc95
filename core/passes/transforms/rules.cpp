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

bool isConvolution(const OpDef& op) {
  return isOneOf(op.name, {"nn.conv1d", "nn.conv2d", "nn.conv3d", "qnn.conv2d"});
}

bool isTransposedConvolution(const OpDef& op) {
  return isOneOf(
      op.name, {"nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose", "qnn.conv2d_transpose"});
}

std::string_view layoutAttribute(const OpDef& op) {
  return op.findAttr("data_layout") ? "data_layout" : "layout";
}

}  // namespace baton::passes
