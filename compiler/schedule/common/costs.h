// Which operations are costly.
#pragma once

#include "core/loop/scalar.h"

namespace baton::schedule {

/// Whether no processor has an instruction for the operation, so that it takes a polynomial or a call of
/// libm.
bool isTranscendental(loop::Opcode op);

/// Whether the operation takes many times longer than an addition.
inline bool isCostly(loop::Opcode op) { return op == loop::Opcode::Sqrt || isTranscendental(op); }

}  // namespace baton::schedule
