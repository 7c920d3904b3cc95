#include "core/passes/rewrite/outline.h"

#include <algorithm>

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

std::string operationNames(const Expr& function) {
  std::string names;
  for (const ExprNode* node : postOrder(function)) {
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

Expr partUsedElsewhere(const Exprs& interior, const PointerMap<uint32_t>& uses) {
  std::vector<const ExprNode*> nodes;
  for (const Expr& node : interior) nodes.push_back(node.get());
  const PointerMap<uint32_t> innerUses = countUses(nodes);
  const auto shared = std::find_if(nodes.begin() + 1, nodes.end(), [&](const ExprNode* node) {
    return innerUses.get(node) != uses.get(node);
  });
  return shared == nodes.end() ? nullptr : *shared;
}

Expr partitionByPattern(const DFPattern& pattern, const Expr& expr, const Attrs& attrs,
                        const DFPattern::Predicate& check) {
  const Expr original = typed(expr), root = withLetsOpenedFor({&pattern, 1}, original);
  const std::vector<const ExprNode*> nodes = postOrder(root, kUnsealed);
  const PointerMap<uint32_t> uses = countUses(nodes);
  PointerSet taken;
  PointerMap<Outlined> parts;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const std::optional<PatternMatch> match = taken.contains(*node) ? std::nullopt : pattern.match(*node);
    const Exprs interior = match ? match->interior() : Exprs();
    const auto isFree = [&](const Expr& part) {
      return isPureDataflow(*part) && !taken.contains(part.get());
    };
    if (interior.empty() || !std::all_of(interior.begin(), interior.end(), isFree) ||
        partUsedElsewhere(interior, uses) || (check && !check(*node)))
      continue;
    PointerSet inside;
    for (const Expr& part : interior) inside[part.get()] = taken[part.get()] = true;
    markNamedConstants(*match, inside);
    Outlined part = outline(*node, [&](const ExprNode& other) { return inside.contains(&other); }, attrs);
    part.function = withFunctionAttrs(part.function->as<Function>(),
                                      attrs.with("PartitionedFromPattern", operationNames(part.function)));
    parts[*node] = std::move(part);
  }
  return parts.size() == 0 ? original : callOutlined(root, parts, kUnsealed);
}

}  // namespace baton
