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

/// Which of the gaps that are large enough a value gets.
typedef enum BatonFit {
  kBatonWarmestFit,  ///< The one that was freed last, which is the most likely to be in a cache still.
  kBatonLowestFit    ///< The first, which as a rule leaves less unused.
} BatonFit;

typedef struct BatonArena {
  int64_t alignment;
  BatonFit fit;
  /// In order of offset, and no two touch. It needs room for as many as there are values.
  BatonGap* gaps;
  int64_t gap_count;
  int64_t size;
  /// What is taken now, and the most that ever was.
  int64_t live_bytes, peak_bytes;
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

/// Gives an offset to each block that the operands name. Gives the number of steps, or else the position of
/// the step at which the workspace would pass `kBatonMostBytes`.
uint32_t baton_place_blocks(BatonArena* arena, BatonBlock* blocks, const BatonStep* steps,
                            uint32_t step_count, const BatonOperand* operands);
/// Gives each operand in the workspace its block's offset, in place of its block's number.
void baton_resolve_operands(const BatonBlock* blocks, BatonOperand* operands, uint32_t count);

#ifdef __cplusplus
}
#endif
