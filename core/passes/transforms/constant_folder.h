// The step that FoldConstant takes at each node, which other passes take too.
#pragma once

#include "core/ir/expr.h"
#include "core/support/pointer_map.h"

namespace baton::passes {

class ConstantFolder {
 public:
  /// The largest result that may be over twice the size of its arguments.
  int64_t maxElements = int64_t{1} << 18;
  /// Folds only results within `maxElements`, such as shapes.
  bool smallOnly = false;
  bool foldsQnn = false;

  /// The value of a typed node whose operands are constants, the field that a projection of a tuple picks, or
  /// the branch that an `if` takes. Null if there is none, or it would cost too much. Operands must be free
  /// of effects, since those that are not needed are dropped.
  Expr fold(const Expr& node);

 private:
  Expr foldCall(const Call& call);
  /// Counts the elements of the distinct constants that a call reads.
  int64_t admitArguments(const Call& call);

  /// Keeps a chain of folds from filling memory. It grows with each constant of the program that is met.
  int64_t spareElements_ = int64_t{1} << 26;
  PointerMap<Expr> counted_;
};

}  // namespace baton::passes
