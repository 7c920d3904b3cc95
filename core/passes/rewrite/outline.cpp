#include "core/passes/rewrite/outline.h"

#include <algorithm>

#include "core/analysis/variables.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/through_lets.h"
#include "core/types/infer.h"

namespace baton {
namespace {

/// The constants that the pattern asked for, rather than took as any value.
void markNamedConstants(const PatternMatch& match, PointerSet& inside) {
  for (const PatternMatch::Binding& binding : match.bindings()) {
    if (binding.expr->is<Constant>() && binding.pattern->kind == DFPattern::Kind::Test &&
        binding.pattern->test)
      inside.insert(binding.expr.get());
  }
}

/// A node that reads no parameter, such as `zeros`, must be copied too, or two functions could share it.
Expr ownCopy(const Expr& before, const Expr& rebuilt) {
  if (isAtom(*before)) return before;
  const std::span<const Expr> children = rebuilt->children();
  Expr copy =
      rebuilt == before ? before->untypedCopy({children.begin(), children.end()}, before->range()) : rebuilt;
  if (!copy->type()) copy->setType(before->type());
  return copy;
}

std::string operationNames(const Expr& body) {
  std::string names;
  for (const ExprNode* node : postOrder(body)) {
    if (node->is<Function>()) names += "Function";
    if (node->is<Apply>()) names += "Call_";
    if (node->is<Call>()) names.append(node->as<Call>().op->name) += '_';
    if (node->is<Tuple>()) names += "Tuple_";
    if (node->is<Projection>()) names += strFormat("TupleGetItem{}_", node->as<Projection>().index);
  }
  return names;
}

}  // namespace

Outlined outline(const Expr& result, Descend isInside, Attrs attrs, std::string_view stem) {
  Outlined outlined;
  Exprs params;
  std::vector<Type> types;
  const auto step = [&](const Expr& before, const Expr& rebuilt) -> Expr {
    if (isAtom(*before) && !before->is<Var>() && !before->is<Constant>()) return before;
    if (isInside(*before)) return before->is<Function>() ? freshCopy(before) : ownCopy(before, rebuilt);
    outlined.args.push_back(before);
    types.push_back(before->type());
    return params.emplace_back(typedVar(strFormat("{}{}", stem, params.size()), before->type()));
  };
  const Expr body =
      rewrite(result, step, [&](const ExprNode& node) { return !node.is<Function>() && isInside(node); });
  outlined.function =
      makeFunction(std::move(params), body, result->type(), {}, std::move(attrs), result->range());
  if (body->type()) outlined.function->setType(Type::function(std::move(types), result->type()));
  return outlined;
}

Expr callInPlaceOf(const Expr& result, const Expr& callee, Exprs args) {
  const bool isTyped = callee->type() && std::all_of(args.begin(), args.end(), [](const Expr& arg) {
                         return static_cast<bool>(arg->type());
                       });
  Expr call = makeApply(callee, std::move(args), result->range());
  if (isTyped) call->setType(result->type());
  return call;
}

Expr callOutlined(const Expr& root, const PointerMap<Outlined>& parts, Descend descend) {
  if (parts.size() == 0) return root;
  PointerMap<Expr> after;
  const auto step = [&](const Expr& before, const Expr& rebuilt) {
    const Outlined* part = parts.find(before.get());
    if (!part) return after[before.get()] = rebuilt;
    Exprs args;
    for (const Expr& arg : part->args) args.push_back(after.get(arg.get()));
    return after[before.get()] = callInPlaceOf(before, part->function, std::move(args));
  };
  return rewrite(root, step, descend);
}

Readers::Readers(Expr root, Descend descend) : root_(std::move(root)), nodes_(postOrder(root_, descend)) {
  for (size_t position = 0; position < nodes_.size(); ++position) {
    const ExprNode* node = nodes_[position];
    entries_[node].position = position;
    for (const Expr& child : node->children()) entries_[child.get()].readers.push_back(node);
  }
}

std::span<const ExprNode* const> Readers::of(const ExprNode& node) const {
  const Entry* entry = entries_.find(&node);
  return entry ? entry->readers : std::span<const ExprNode* const>();
}

Expr Readers::stepUsedElsewhere(const Exprs& steps) const {
  const Entry* root = steps.empty() ? nullptr : entries_.find(steps.front().get());
  if (!root) return {};
  PointerSet seen;
  for (const Expr& step : steps) seen.insert(step.get());
  for (const Expr& step : std::span(steps).subspan(1)) {
    for (std::vector waiting{step.get()}; !waiting.empty();) {
      const ExprNode& node = *waiting.back();
      waiting.pop_back();
      for (const ExprNode* reader : of(node)) {
        if (entries_.find(reader)->position > root->position) return step;
        if (seen.insert(reader)) waiting.push_back(reader);
      }
    }
  }
  return {};
}

Exprs stepsOf(const PatternMatch& match) {
  Exprs steps = match.interior();
  PointerSet inCallees;
  for (const Expr& step : steps) {
    if (!step->is<Apply>() || !step->as<Apply>().callee()->is<Function>()) continue;
    for (const ExprNode* node : postOrder(step->as<Apply>().callee())) inCallees.insert(node);
  }
  std::erase_if(steps, [&](const Expr& step) { return inCallees.contains(step.get()); });
  return steps;
}

bool canBeOutlined(const ExprNode& node) {
  const auto callsLiteral = [](const ExprNode& call) {
    return call.is<Apply>() && call.as<Apply>().callee()->is<Function>();
  };
  if (!callsLiteral(node)) return isPureDataflow(node);
  const auto isPlain = [&](const ExprNode* part) {
    return isAtom(*part) || isPureDataflow(*part) || part->is<Function>() || part->is<Let>() ||
           callsLiteral(*part);
  };
  const Expr& callee = node.as<Apply>().callee();
  return std::ranges::all_of(postOrder(callee), isPlain) && freeVars(callee).empty();
}

Expr partitionByPattern(const DFPattern& pattern, const Expr& expr, const Attrs& attrs,
                        const DFPattern::Predicate& check) {
  const Expr original = typed(expr), root = withLetsOpenedFor({&pattern, 1}, original);
  const Readers readers(root, kUnsealed);
  PointerSet taken;
  PointerMap<Outlined> parts;
  for (auto node = readers.nodes().rbegin(); node != readers.nodes().rend(); ++node) {
    const std::optional<PatternMatch> match = taken.contains(*node) ? std::nullopt : pattern.match(*node);
    const Exprs steps = match ? stepsOf(*match) : Exprs();
    const auto isFree = [&](const Expr& step) { return canBeOutlined(*step) && !taken.contains(step.get()); };
    if (steps.empty() || !std::ranges::all_of(steps, isFree) || readers.stepUsedElsewhere(steps) ||
        (check && !check(*node)))
      continue;
    PointerSet inside;
    for (const Expr& step : steps) {
      inside.insert(step.get());
      if (step->is<Apply>()) inside.insert(step->as<Apply>().callee().get());
    }
    for (const Expr& part : match->interior()) taken.insert(part.get());
    markNamedConstants(*match, inside);
    Outlined part = outline(*node, [&](const ExprNode& other) { return inside.contains(&other); }, attrs);
    const Function& function = part.function->as<Function>();
    part.function =
        withFunctionAttrs(function, attrs.with("PartitionedFromPattern", operationNames(function.body())));
    parts[*node] = std::move(part);
  }
  return parts.size() == 0 ? original : callOutlined(root, parts, kUnsealed);
}

}  // namespace baton
