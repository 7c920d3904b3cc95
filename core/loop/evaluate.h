// What each operation of the loop IR computes, for folding and for the interpreter.
#pragma once

#include "core/loop/scalar.h"

namespace baton::loop {

/// Integers are held sign- or zero-extended as `dtype`, the operands' type, requires; a uint64 as its bits.
/// Unary operations ignore `b`, and comparisons give 0 or 1.
int64_t evaluateInteger(Opcode op, DType dtype, int64_t a, int64_t b);
/// The result is not yet rounded to the operands' type: pass it to `roundTo`.
double evaluateReal(Opcode op, double a, double b);

}  // namespace baton::loop
