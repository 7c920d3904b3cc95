#include "compiler/runtime/arena.h"

#include <stdbool.h>
#include <string.h>

#include "compiler/runtime/heap.h"

/// Looking at a limited number of gaps keeps planning linear.
enum { kMostGapsTried = 256 };
enum { kNotPlaced = -1, kGivenBack = -1 };

static int64_t aligned_bytes(const BatonArena* arena, int64_t bytes) {
  return (bytes + arena->alignment - 1) & -arena->alignment;
}

static void remove_gap(BatonArena* arena, BatonGap* gap) {
  --arena->gap_count;
  memmove(gap, gap + 1, (arena->gaps + arena->gap_count - gap) * sizeof *gap);
}

/// Null if none is large enough.
static BatonGap* choose_gap(const BatonArena* arena, int64_t bytes) {
  BatonGap* warmest = NULL;
  for (int64_t i = 0; i < arena->gap_count && i < kMostGapsTried; ++i) {
    BatonGap* gap = &arena->gaps[i];
    if (gap->bytes < bytes) continue;
    if (arena->fit == kBatonLowestFit) return gap;
    if (!warmest || gap->freed_at > warmest->freed_at) warmest = gap;
  }
  return warmest;
}

static BatonGap* gap_at_end(const BatonArena* arena) {
  BatonGap* last = arena->gap_count ? &arena->gaps[arena->gap_count - 1] : NULL;
  return last && last->offset + last->bytes == arena->size ? last : NULL;
}

int64_t baton_arena_take(BatonArena* arena, int64_t bytes) {
  bytes = aligned_bytes(arena, bytes);
  if (bytes == 0) return 0;
  arena->live_bytes += bytes;
  if (arena->live_bytes > arena->peak_bytes) arena->peak_bytes = arena->live_bytes;
  BatonGap* gap = choose_gap(arena, bytes);
  if (!gap) gap = gap_at_end(arena);
  const int64_t offset = gap ? gap->offset : arena->size;
  if (gap && gap->bytes > bytes) {
    gap->offset += bytes;
    gap->bytes -= bytes;
  } else if (gap) {
    remove_gap(arena, gap);
  }
  if (offset + bytes > arena->size) arena->size = offset + bytes;
  return offset;
}

static BatonGap* first_gap_from(const BatonArena* arena, int64_t offset) {
  int64_t low = 0, high = arena->gap_count;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (arena->gaps[middle].offset < offset) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return arena->gaps + low;
}

void baton_arena_give(BatonArena* arena, int64_t offset, int64_t bytes) {
  bytes = aligned_bytes(arena, bytes);
  if (bytes == 0) return;
  arena->live_bytes -= bytes;
  BatonGap* next = first_gap_from(arena, offset);
  const bool joins_next = next != arena->gaps + arena->gap_count && next->offset == offset + bytes;
  const bool joins_previous = next != arena->gaps && next[-1].offset + next[-1].bytes == offset;
  if (joins_next) bytes += next->bytes;
  if (joins_previous) {
    next[-1] = (BatonGap){next[-1].offset, next[-1].bytes + bytes, ++arena->clock};
    if (joins_next) remove_gap(arena, next);
    return;
  }
  if (!joins_next) {
    memmove(next + 1, next, (arena->gaps + arena->gap_count - next) * sizeof *next);
    ++arena->gap_count;
  }
  *next = (BatonGap){offset, bytes, ++arena->clock};
}

static void find_last_steps(BatonBlock* blocks, const BatonStep* steps, uint32_t step_count,
                            const BatonOperand* operand) {
  for (uint32_t step = 0; step < step_count; ++step) {
    for (const BatonOperand* end = operand + steps[step].operand_count; operand != end; ++operand) {
      if (operand->base != kBatonWorkspaceBase) continue;
      blocks[operand->offset].offset = kNotPlaced;
      blocks[operand->offset].last_step = step;
    }
  }
}

uint32_t baton_place_blocks(BatonArena* arena, BatonBlock* blocks, const BatonStep* steps,
                            uint32_t step_count, const BatonOperand* operands) {
  find_last_steps(blocks, steps, step_count, operands);
  for (uint32_t step = 0; step < step_count; ++step) {
    const BatonOperand* const end = operands + steps[step].operand_count;
    for (const BatonOperand* operand = operands; operand != end; ++operand) {
      if (operand->base != kBatonWorkspaceBase) continue;
      BatonBlock* block = &blocks[operand->offset];
      if (block->offset == kNotPlaced) block->offset = baton_arena_take(arena, block->bytes);
      if (arena->size > kBatonMostBytes) return step;
    }
    for (; operands != end; ++operands) {
      if (operands->base != kBatonWorkspaceBase) continue;
      BatonBlock* block = &blocks[operands->offset];
      if (block->last_step != step) continue;
      baton_arena_give(arena, block->offset, block->bytes);
      // The step may name the block again.
      block->last_step = kGivenBack;
    }
  }
  return step_count;
}

void baton_resolve_operands(const BatonBlock* blocks, BatonOperand* operands, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    if (operands[i].base == kBatonWorkspaceBase) operands[i].offset = blocks[operands[i].offset].offset;
  }
}
