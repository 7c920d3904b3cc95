// What Baton's own tools ask of the runtime beyond its public interface.
#pragma once

#include "compiler/runtime/program.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Null if the module has no such function.
const BatonEntry* baton_entry(const BatonModule* module, int32_t function);

/// What a context within the caller's memory needs apart from its heap.
size_t baton_fixed_context_bytes(const BatonProgram* program);

typedef struct BatonSiteTime {
  int64_t nanoseconds;
  int64_t runs;
} BatonSiteTime;

/// Adds what calls spend at each of the program's sites to the array; null ends that.
void baton_set_profile(BatonContext* context, BatonSiteTime* sites);

/// Points a row-major tensor at a copy of itself on the context's device, which lasts as long as the context.
/// Does nothing without a device. Gives 0 on failure.
int baton_move_to_device(BatonContext* context, DLTensor* tensor, BatonError* error);

#ifdef __cplusplus
}
#endif
