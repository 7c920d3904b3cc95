// Fusion inside a kernel: computing a stage where it is read, rather than storing it.
#pragma once

#include "core/loop/kernel.h"

namespace baton {

/// Inlines each stage that costs no more that way: index arithmetic always, other work where it is read about
/// once, and a reduction into its epilogue. Stages that nothing reads go.
void inlineStages(loop::Kernel& kernel);

/// What becomes of a stage that one row's work reads two or three times.
enum class SharedStages : uint8_t { Store, Recompute };

/// Also inlines a reduction whose result is broadcast over the row it came from, as in softmax, for a
/// schedule that hoists it out of the row's loop again.
void inlineRowReductions(loop::Kernel& kernel, SharedStages shared);

}  // namespace baton
