// A context's memory for values. Blocks are kept for reuse, most recently freed first, so a call that
// repeats an earlier one asks the system for nothing.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Sizes are rounded up to one of four in each doubling, from 64 bytes to `kBatonMostBytes`.
enum { kBatonSizeClasses = 4 * 40 };
static const int64_t kBatonMostBytes = INT64_C(1) << 46;

static inline int baton_size_class(size_t bytes) {
  const size_t lines = bytes ? (bytes - 1) / 64 : 0;
  if (lines < 4) return (int)lines;
  const int shift = 61 - __builtin_clzll(lines);
  return 4 * shift + (int)(lines >> shift);
}

static inline size_t baton_class_bytes(int size_class) {
  return size_class < 4 ? 64 * (size_t)(size_class + 1)
                        : 64 * ((size_t)(size_class % 4 + 5) << (size_class / 4 - 1));
}

typedef struct BatonHeap {
  void* free_blocks[kBatonSizeClasses];
  /// The part of the newest region that has not been handed out.
  char *next, *end;
  struct BatonRegion* regions;
  /// Set if the heap is confined to the caller's memory.
  char* fixed_start;
  size_t live_bytes, peak_bytes, reserved_bytes;
} BatonHeap;

/// Aligned to 64 bytes; null if there is no such memory.
void* baton_take(BatonHeap* heap, size_t bytes);
void baton_give(BatonHeap* heap, void* block, size_t bytes);
/// Ends the life of every block.
void baton_clear_heap(BatonHeap* heap);
/// The same, but only if blocks were lost to an error or a cycle, or if far more is kept than was ever used.
void baton_tidy_heap(BatonHeap* heap);
