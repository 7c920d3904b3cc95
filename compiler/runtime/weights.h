// Moving a library's weights from its file to huge pages, from which they stream faster. No call waits for
// it.
#pragma once

#include "compiler/runtime/program.h"

#ifdef __cplusplus
extern "C" {
#endif

/// For each context that opens and closes. The last to close pauses the move.
void baton_share_weights(const BatonModule* module);
void baton_leave_weights(const BatonModule* module);

/// Starts the move on a thread of its own, unless it is under way or over.
void baton_move_weights(const BatonModule* module);
/// Waits until a move that is under way is over, so that calls can be timed.
void baton_await_weights(const BatonModule* module);

#ifdef __cplusplus
}
#endif
