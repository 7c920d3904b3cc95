// The plain way to run a reduction.
#pragma once

#include "core/loop/builder.h"

namespace baton::loop {

/// Emits an accumulator and serial loops for each `Reduce` in the value, and gives what is left of it.
Scalar expandReductions(Builder& builder, const Scalar& value);

/// The same for a whole block. Back ends call this first, so they never meet a `Reduce`.
Block expandReductions(const Block& block);

/// The `Reduce` nodes that use no axis of one around them, each after those that it holds.
Index outerReductions(const Scalar& value);

/// A reduction's running total after one more term; a product is added by a fused multiply-add.
Scalar accumulated(Opcode combiner, const Scalar& total, const Scalar& term);

/// The axes and extents of a `Reduce`.
Index reduceAxes(const Scalar& reduction);
Index reduceExtents(const Scalar& reduction);

}  // namespace baton::loop
