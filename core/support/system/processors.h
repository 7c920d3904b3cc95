// The machine's processors, and threads to run on them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/support/function_ref.h"

namespace baton {

/// Those that this process may use, within its affinity and its quota.
size_t processorCount();

/// The size of a core's data cache of level 1 or 2; 0 if the system does not say.
int64_t dataCacheBytes(int level);

/// Runs `work` on up to `count` threads with deep stacks, or on this one if none can be started.
void runOnThreads(size_t count, FunctionRef<void()> work);

}  // namespace baton
