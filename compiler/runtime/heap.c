#include "compiler/runtime/heap.h"

#include <string.h>

#include "compiler/runtime/system.h"

/// Stands in the first 64 bytes of each piece of memory from the system.
typedef struct BatonRegion {
  struct BatonRegion* next;
  size_t bytes;
} BatonRegion;

enum {
  kRegionHeaderBytes = 64,
  kSmallRegionBytes = 256 << 10,
  kLargeRegionBytes = 2 << 20,
  kSpareBytes = 64 << 20
};

static char* add_region(BatonHeap* heap, size_t bytes) {
  BatonRegion* region = heap->fixed_start ? NULL : baton_reserve(bytes + kRegionHeaderBytes);
  if (!region) return NULL;
  *region = (BatonRegion){heap->regions, bytes + kRegionHeaderBytes};
  heap->regions = region;
  heap->reserved_bytes += bytes;
  return (char*)region + kRegionHeaderBytes;
}

static void* fresh_block(BatonHeap* heap, size_t bytes) {
  if (bytes > (size_t)(heap->end - heap->next)) {
    if (bytes > kSmallRegionBytes / 8) return add_region(heap, bytes);
    // Small blocks share regions, which are huge pages once the heap is large.
    const size_t shared = (heap->reserved_bytes < kLargeRegionBytes ? kSmallRegionBytes : kLargeRegionBytes) -
                          kRegionHeaderBytes;
    char* memory = add_region(heap, shared);
    if (!memory) return NULL;
    heap->next = memory;
    heap->end = memory + shared;
  }
  heap->next += bytes;
  return heap->next - bytes;
}

void* baton_take(BatonHeap* heap, size_t bytes) {
  if (bytes > (size_t)kBatonMostBytes) return NULL;
  const int size_class = baton_size_class(bytes);
  void* block = heap->free_blocks[size_class];
  if (block) {
    memcpy(&heap->free_blocks[size_class], block, sizeof block);
  } else if (!(block = fresh_block(heap, baton_class_bytes(size_class)))) {
    return NULL;
  }
  heap->live_bytes += baton_class_bytes(size_class);
  if (heap->live_bytes > heap->peak_bytes) heap->peak_bytes = heap->live_bytes;
  return block;
}

void baton_give(BatonHeap* heap, void* block, size_t bytes) {
  if (!block) return;
  const int size_class = baton_size_class(bytes);
  memcpy(block, &heap->free_blocks[size_class], sizeof block);
  heap->free_blocks[size_class] = block;
  heap->live_bytes -= baton_class_bytes(size_class);
}

void baton_clear_heap(BatonHeap* heap) {
  for (BatonRegion *region = heap->regions, *next; region; region = next) {
    next = region->next;
    baton_unreserve(region, region->bytes);
  }
  *heap = (BatonHeap){.next = heap->fixed_start,
                      .end = heap->fixed_start ? heap->end : NULL,
                      .fixed_start = heap->fixed_start};
}

void baton_tidy_heap(BatonHeap* heap) {
  if (heap->live_bytes || heap->fixed_start || heap->reserved_bytes > 4 * heap->peak_bytes + kSpareBytes)
    baton_clear_heap(heap);
}
