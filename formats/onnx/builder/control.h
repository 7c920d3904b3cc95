// Branches and loops in the program that is being built.
#pragma once

#include "formats/onnx/builder/sequences.h"

namespace baton::onnx {

inline Value truthOf(Value condition) { return reshape(converted(condition, kBool), {}); }

/// Builds only the chosen side if the condition is known.
Values branch(Value condition, FunctionRef<Values()> onTrue, FunctionRef<Values()> onFalse);

/// What one round of a loop gives.
struct Round {
  Values state;
  /// Values to stack along a new first axis.
  Values collected;
  /// Whether to go on; null if that is never in doubt.
  Value proceeds;
};

struct Loop {
  Scalar count;
  Values state;
  /// Whether to begin; null if that is not in doubt.
  Value proceeds;
  /// A loop of at most this many rounds is written out. Such a loop must have no conditions.
  int64_t unrollLimit = 0;
  /// What the rounds collect is joined along its own first axis, and not along a new one.
  bool concatenates = false;
};

/// The slice that a round works on. A loop over an empty axis has no rounds, but its body is still built.
Value sliceFor(Value round, Value x, int64_t axis);

/// The final state, followed by the stacked values. `body` gets the round's number and the state, and is
/// built again whenever the state's shapes turn out to change.
Values repeatRounds(ProgramBuilder& builder, const Loop& loop, FunctionRef<Round(Value, const Values&)> body);

}  // namespace baton::onnx
