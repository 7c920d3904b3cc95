#include <algorithm>

#include "linter/context.h"
#include "linter/float_census.h"
#include "project/weights.h"

namespace baton::rules {
namespace {

PointerSet factorsIn(const LintContext& ctx) {
  const auto multiplies = [](const OpDef& op) {
    return op.fusion == Fusion::Contraction || isOneOf(op.name, {"multiply", "nn.bias_add", "nn.batch_norm"});
  };
  PointerSet factors;
  for (const Call* call : ctx.callsWhere(multiplies)) {
    for (const Expr& arg : call->args()) factors.insert(&ctx.graph.valueOf(*arg));
  }
  return factors;
}

using Suspects = std::vector<std::pair<const ExprNode*, FloatCensus>>;

void addConstants(const LintContext& ctx, Suspects& suspects) {
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Constant)) {
    const std::shared_ptr<const ConstantData>& data = node->as<Constant>().data;
    if (node->type().rank() == 0 || !node->type().dtype().isFloat() || !data->hasValue()) continue;
    if (const FloatCensus census = censusOf(data); !census.allFinite()) suspects.emplace_back(node, census);
  }
}

void addWeights(const LintContext& ctx, Suspects& suspects) {
  const Module& module = ctx.program.module;
  const std::map<std::string, FloatCensus> faulty =
      nonFiniteTensorsIn(weightsOf(ctx.program.file->name(), *ctx.program.config));
  const Function* main = module.findFunction("main");
  if (faulty.empty() || !main) return;
  const auto consider = [&](const ExprNode& node, const Keys& keys) {
    const auto key = std::find_if(keys.begin(), keys.end(),
                                  [&](const std::string& name) { return faulty.contains(name); });
    if (key != keys.end()) suspects.emplace_back(&node, faulty.at(*key));
  };
  const std::vector<Keys> keys = parameterKeys(module, *main);
  for (size_t i = 0; i < keys.size(); ++i) consider(main->param(i), keys[i]);
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Constant)) {
    if (!node->as<Constant>().data->hasValue()) consider(*node, constantKeys(module, node->as<Constant>()));
  }
}

void check(LintContext& ctx) {
  Suspects suspects;
  addConstants(ctx, suspects);
  addWeights(ctx, suspects);
  const PointerSet factors = suspects.empty() ? PointerSet() : factorsIn(ctx);
  for (const auto& [node, census] : suspects) {
    const int64_t infinities =
        census.positiveInfinities + (factors.contains(node) ? census.negativeInfinities : 0);
    if (census.nans + infinities == 0) continue;
    ctx.report(node->range(), "this {} holds {} and {}", node->is<Var>() ? "weight" : "constant",
               counted(census.nans, "NaN"), counted(infinities, "infinite value"));
  }
}

}  // namespace

Rule non_finite_weights_rule() {
  return {
      .name = "non-finite-weights",
      .group = RuleGroup::Numerics,
      .summary = "A constant tensor or a weight holds NaN or infinity.",
      .why =
          "It spreads to every result that depends on it, and usually comes from training that diverged or a "
          "cast that overflowed. Weights are looked for in the metadata, in the `.safetensors` file beside "
          "the source, and in `[run] params`. Negative infinity counts only in what multiplies, since masks "
          "hold it on purpose.",
      .bad = R"(def @main(%x: Tensor[(2), float32]) {
  %x * [1f, nanf]
})",
      .good = R"(def @main(%x: Tensor[(2), float32]) {
  %x * [1f, 2f]
})",
      .check = check,
  };
}

}  // namespace baton::rules
