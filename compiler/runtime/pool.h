// The threads that share a context's parallel loops.
#pragma once

#include <stddef.h>

#include "compiler/runtime/kernel_abi.h"

typedef struct BatonPool BatonPool;

/// Starts `threads` - 1 workers; thread n's scratch memory is at `scratch + n * scratch_bytes`. Gives null
/// on failure.
BatonPool* baton_start_pool(int32_t threads, char* scratch, size_t scratch_bytes);
void baton_stop_pool(BatonPool* pool);
/// A fork copies no threads, so in its child this starts the workers again. The pool may be null.
void baton_revive_pool(BatonPool* pool);

/// Runs every round, on the caller too, and gives 0 or what a task that failed gave.
int32_t baton_run_rounds(BatonPool* pool, BatonTask task, void* closure, int64_t rounds);
