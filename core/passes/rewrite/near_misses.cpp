#include "core/passes/rewrite/near_misses.h"

#include <algorithm>
#include <map>

#include "core/analysis/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/outline.h"

namespace baton {
namespace {

using Names = std::vector<std::string>;

std::string describe(const ExprNode& node) {
  if (const Call* call = node.tryAs<Call>()) return strFormat("`{}`", call->op->name);
  if (const Var* var = node.tryAs<Var>()) return strFormat("`%{}`", var->name);
  if (node.is<Constant>()) return "a constant";
  if (node.is<Tuple>()) return "a tuple";
  if (node.is<Projection>()) return "a field of " + describe(*node.children()[0]);
  if (!node.is<Apply>()) return "control flow";
  const auto* callee = node.as<Apply>().callee()->tryAs<Function>();
  const AttrValue* composite = callee ? callee->attrs.find("Composite") : nullptr;
  return composite ? strFormat("a match of `{}`", composite->text()) : "a function's call";
}

/// For each operator within the pattern, the operators that may read its result.
std::map<std::string, Names, std::less<>> readersIn(const DFPattern& pattern) {
  std::map<std::string, Names, std::less<>> readers;
  PointerSet seen;
  for (std::vector waiting{&pattern.node()}; !waiting.empty();) {
    const DFPattern::Node& node = *waiting.back();
    waiting.pop_back();
    for (const DFPattern& part : node.parts) {
      if (seen.insert(&part.node())) waiting.push_back(&part.node());
      if (!node.hasParts || node.operators.empty()) continue;
      for (const std::string& name : part.node().operators)
        readers[name].insert(readers[name].end(), node.operators.begin(), node.operators.end());
    }
  }
  return readers;
}

bool calls(const ExprNode& node, const Names& operators) {
  return node.is<Call>() && std::ranges::find(operators, node.as<Call>().op->name) != operators.end();
}

std::string whyNoMatchEndsAt(const Call& call, const DFPattern& pattern, const Readers& graph) {
  if (const std::optional<DFPattern::Mismatch> miss = pattern.mismatch(&call)) {
    if (miss->found.get() == &call) return "the pattern has " + miss->wanted;
    const bool isOperand = std::ranges::find(call.args(), miss->found) != call.args().end();
    return strFormat("it {} {}, where the pattern has {}", isOperand ? "reads" : "comes from",
                     describe(*miss->found), miss->wanted);
  }
  const Exprs steps = stepsOf(*pattern.match(&call));
  for (const Expr& step : steps) {
    if (!canBeOutlined(*step)) return describe(*step) + " may have an effect";
  }
  const Expr shared = graph.stepUsedElsewhere(steps);
  return shared ? strFormat("the result of {} is also used outside the match", describe(*shared))
                : "the pattern's check refused the match";
}

}  // namespace

std::vector<NearMiss> nearMisses(const DFPattern& pattern, const Expr& function) {
  const Readers graph(function, kUnsealed);
  const auto readers = readersIn(pattern);
  std::vector<NearMiss> misses;
  for (const ExprNode* node : graph.nodes()) {
    const Call* call = node->tryAs<Call>();
    if (!call) continue;
    const std::span<const ExprNode* const> users = graph.of(*node);
    const auto next = readers.find(call->op->name);
    const auto goesOn = [&](const ExprNode* user) { return calls(*user, next->second); };
    if (calls(*call, pattern.node().operators)) {
      misses.push_back({call, whyNoMatchEndsAt(*call, pattern, graph)});
    } else if (next != readers.end() && !users.empty() && std::ranges::none_of(users, goesOn)) {
      const ExprNode& user = *users.front();
      const std::string fate =
          user.is<Function>() ? "it is the function's result" : "its result goes to " + describe(user);
      misses.push_back(
          {call, strFormat("{}, where the pattern goes on with {}", fate, alternatives(next->second))});
    }
  }
  return misses;
}

}  // namespace baton
