// Carrying a change of layout from an operator's result on through the operators that follow it.
#pragma once

#include <map>

#include "core/passes/rewrite/graph_rewriter.h"

namespace baton::passes {

/// A value in a new layout stands in the graph under a transpose back to the old one. Each user that can work
/// in the new layout moves that transpose below itself, so it is left only where something needs the old one.
class TransposeSinker {
 public:
  explicit TransposeSinker(const GraphRewriter& rewriter) : rewriter_(rewriter) {}

  /// `transpose(value, order)`, which is free if the value is a constant or was moved back from that order.
  Expr moved(const Expr& value, const Shape& order);
  /// The original of a value that is transposed by `order`; null if the value is ill-typed.
  Expr movedBack(const Expr& value, const Shape& order);
  /// The call, working on its data as that was before it was moved back; null if it cannot.
  Expr sink(const Call& call);

 private:
  /// Empty unless `movedBack` made the node.
  Shape orderOf(const Expr& value) const { return orders_.get(value.get()).second; }
  Expr sinkBroadcast(const Call& call);
  Expr sinkConcatenate(const Call& call);
  Expr sinkAlongAxis(const Call& call, const Shape& order);
  /// Also for `squeeze`.
  Expr sinkReduction(const Call& call, const Shape& order);
  Expr sinkNewAxes(const Call& call, const Shape& order);

  const GraphRewriter& rewriter_;
  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Expr, Shape>> orders_;
  std::unordered_map<Expr, std::map<Shape, Expr>> moved_;
};

}  // namespace baton::passes
