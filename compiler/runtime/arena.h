// Places a plan's values in a workspace, by playing their lifetimes through in order. The compiler does so
// for static shapes, and the runtime for open ones.
#pragma once

#include "compiler/runtime/program.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { kBatonHostAlignment = 64, kBatonDeviceAlignment = 256 };

typedef struct BatonGap {
  int64_t offset;
  int64_t bytes;
  int64_t freed_at;
} BatonGap;

/// Prefers the memory that was freed last, which is the most likely to be in a cache still.
typedef struct BatonArena {
  int64_t alignment;
  /// In order of offset, and no two touch. It needs room for as many as there are values.
  BatonGap* gaps;
  int64_t gap_count;
  int64_t size;
  int64_t clock;
} BatonArena;

int64_t baton_arena_take(BatonArena* arena, int64_t bytes);
void baton_arena_give(BatonArena* arena, int64_t offset, int64_t bytes);

/// A piece of the workspace, which lives from the first step that names it to the last.
typedef struct BatonBlock {
  int64_t bytes;
  /// The rest is filled in by `baton_place_blocks`.
  int64_t offset;
  int64_t last_step;
} BatonBlock;

/// Gives each operand in the workspace its offset, in place of the number of its block. Gives the number of
/// steps, or else the position of the step at which the workspace would pass `kBatonMostBytes`.
uint32_t baton_place_blocks(BatonArena* arena, BatonBlock* blocks, const BatonStep* steps,
                            uint32_t step_count, BatonOperand* operands);

#ifdef __cplusplus
}
#endif
