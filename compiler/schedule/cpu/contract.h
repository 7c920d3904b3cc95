// The schedule for convolutions and matrix products.
#pragma once

#include "compiler/schedule/cpu/emitter.h"

namespace baton::schedule {

/// False, with nothing emitted, if the nest is no contraction that a register tile would speed up.
bool scheduleContraction(Emitter& emitter, Nest nest);

}  // namespace baton::schedule
