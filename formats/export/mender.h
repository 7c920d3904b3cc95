// Fitting one call to arguments whose sizes have changed.
#pragma once

#include "core/support/function_ref.h"
#include "formats/export/new_shapes.h"
#include "formats/export/resizer.h"
#include "formats/export/samples.h"

namespace baton {

class Mender {
 public:
  Mender(const Module& module, const NamedTensors& weights, std::optional<Batch> batch)
      : module_(module), weights_(weights), batch_(batch) {}

  struct Site {
    const ExprNode& old;
    /// Its typed children at the new sizes.
    Exprs children;
    /// The parameters that are in scope.
    std::span<const Expr> parameters;
    /// Given how many forms of the call might be meant, says which to try.
    FunctionRef<size_t(size_t count)> choose;
  };
  /// The typed node at the new sizes. Throws `ProgramError` if it cannot take them.
  Expr mend(const Site& site);

  /// Notes a parameter's change.
  void observe(Type old, Type now);
  /// Where the samples are in a new node; null if that has not been noted.
  const SampleLayout* layoutOf(const ExprNode& node) const;
  void setLayout(const Expr& node, SampleLayout layout) { layouts_[node.get()] = {node, std::move(layout)}; }

 private:
  Expr checked(const Site& site, const Expr& node);
  Expr mendSizes(const Site& site, const Call& call, const Expr& asWritten);
  std::vector<Shape> shapesOfView(const Site& site, const Call& call, const Expr& asWritten,
                                  Factors& factors) const;
  Expr withStateRepeated(const Site& site, const Call& call) const;
  Expr withOperandsRepeated(const Site& site, const Call& call);
  Expr repeated(const Site& site, const Expr& operand, int axis, const Expr& holder, int holderAxis) const;
  Expr tryTyped(const Expr& node) const;

  const Module& module_;
  const NamedTensors& weights_;
  std::optional<Batch> batch_;
  NewShapes shapes_;
  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Expr, SampleLayout>> layouts_;
};

}  // namespace baton
