#include "core/analysis/decodings.h"

#include <algorithm>

#include "core/analysis/calls.h"
#include "core/ir/operator.h"

namespace baton {
namespace {

int64_t elementsOf(const ExprNode& node) {
  const Type type = node.type();
  return type && type.isStatic() ? elementCount(type.shape()).value_or(0) : 0;
}

double bytesOf(const ExprNode& node) {
  const int64_t elements = elementsOf(node);
  return elements == 0 ? 0 : static_cast<double>(elements) * static_cast<double>(node.type().dtype().bytes());
}

bool worksByElement(const ExprNode& node) {
  if (!node.is<Call>()) return node.is<Tuple>();
  const OpDef& op = *node.as<Call>().op;
  return (op.view || op.fusion <= Fusion::Injective) && !op.identity && node.type().isTensor();
}

/// Whether the node is a large result of a call, and larger than each argument.
bool expands(const ExprNode& node) {
  const auto isSmaller = [&](const Expr& arg) { return !arg->is<Tuple>() && bytesOf(*arg) < bytesOf(node); };
  return elementsOf(node) >= kLeastCodedElements && std::ranges::all_of(node.children(), isSmaller);
}

bool widensCodes(const ExprNode& node) {
  const auto isCoded = [&](const Expr& arg) {
    // A byte holds eight integers at most. An argument that is smaller still is only being repeated.
    return elementsOf(*arg) >= elementsOf(node) / 8 && arg->type().dtype().bits <= 16 &&
           !arg->type().dtype().isBool();
  };
  return expands(node) && std::ranges::any_of(node.children(), isCoded);
}

bool readsAny(const ExprNode& node, const PointerSet& set) {
  return std::ranges::any_of(node.children(), [&](const Expr& child) { return set.contains(child.get()); });
}

PointerSet findFixed(std::span<const ExprNode* const> nodes) {
  PointerSet fixed;
  const auto isFixed = [&](const Expr& child) { return fixed.contains(child.get()); };
  for (const ExprNode* node : nodes) {
    const bool isPlain = node->is<Call>() ? asPlainCall(node) != nullptr : isDataflow(*node);
    if (node->is<Constant>() || (isPlain && std::ranges::all_of(node->children(), isFixed)))
      fixed.insert(node);
  }
  return fixed;
}

/// What must be folded whatever its size, since more work on constants follows it, or since it leaves the
/// operators. An argument of a global need not be, since the compiler can move it into that function.
PointerSet findNeededWhole(std::span<const ExprNode* const> nodes, const PointerSet& fixed) {
  PointerSet needed;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const ExprNode& node = **at;
    const bool isFixed = fixed.contains(&node);
    if (isFixed && !worksByElement(node)) needed.insert(&node);
    const bool callsGlobal = node.is<Apply>() && node.as<Apply>().callee()->is<Global>();
    if (isFixed ? !needed.contains(&node) : isDataflow(node) || callsGlobal) continue;
    for (const Expr& child : node.children()) {
      if (fixed.contains(child.get())) needed.insert(child.get());
    }
  }
  return needed;
}

}  // namespace

PointerSet findDecodings(std::span<const ExprNode* const> nodes) {
  const PointerSet fixed = findFixed(nodes), neededWhole = findNeededWhole(nodes, fixed);
  PointerSet decodings, expanded;
  for (const ExprNode* node : nodes) {
    if (!fixed.contains(node) || neededWhole.contains(node)) continue;
    if (readsAny(*node, decodings) || widensCodes(*node)) decodings.insert(node);
    if (readsAny(*node, expanded) || expands(*node)) expanded.insert(node);
  }
  // Scales and zero points that are repeated for each element must stay small as well.
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    if (!decodings.contains(*at)) continue;
    for (const Expr& child : (*at)->children()) {
      if (expanded.contains(child.get())) decodings.insert(child.get());
    }
  }
  return decodings;
}

}  // namespace baton
