// Each huge page takes the place of the file's pages that it copies, at the same address. So calls may read
// the weights all the while, and those are never resident twice.
#include "compiler/runtime/weights.h"

#include "compiler/runtime/system.h"

#ifdef BATON_BARE

void baton_share_weights(const BatonModule* module) { (void)module; }
void baton_leave_weights(const BatonModule* module) { (void)module; }
void baton_move_weights(const BatonModule* module) { (void)module; }
void baton_await_weights(const BatonModule* module) { (void)module; }

#else

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "compiler/runtime/threads.h"

static bool move_page(char* page) {
  char* copy = baton_reserve(kBatonHugePageBytes);
  if (!copy) return false;
  memcpy(copy, page, kBatonHugePageBytes);
  const bool moved = mprotect(copy, kBatonHugePageBytes, PROT_READ) == 0 &&
                     mremap(copy, kBatonHugePageBytes, kBatonHugePageBytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                            page) != MAP_FAILED;
  if (!moved) baton_unreserve(copy, kBatonHugePageBytes);
  return moved;
}

/// The weights before the first whole huge page, which stay in the file as those after the last do.
static int64_t bytes_before_pages(const BatonModule* module) {
  return (int64_t)(-(uintptr_t)module->weights % kBatonHugePageBytes);
}

static int64_t whole_pages_of(const BatonModule* module) {
  return (module->program->weight_bytes - bytes_before_pages(module)) / kBatonHugePageBytes;
}

static void* run_mover(void* argument) {
  const BatonModule* module = argument;
  BatonSharedWeights* shared = module->shared_weights;
  char* first = (char*)module->weights + bytes_before_pages(module);
  while (shared->moved_pages < whole_pages_of(module) &&
         __atomic_load_n(&shared->users, __ATOMIC_RELAXED) > 0 &&
         move_page(first + shared->moved_pages * kBatonHugePageBytes))
    ++shared->moved_pages;
  return NULL;
}

/// The lock must be held. The child of a fork has no such thread.
static void join_mover(BatonSharedWeights* shared) {
  if (shared->mover_process == baton_process_id()) pthread_join((pthread_t)shared->mover, NULL);
  shared->mover_process = 0;
}

void baton_share_weights(const BatonModule* module) {
  BatonSharedWeights* shared = module->shared_weights;
  if (!shared) return;
  baton_lock(&shared->lock);
  __atomic_add_fetch(&shared->users, 1, __ATOMIC_RELAXED);
  baton_unlock(&shared->lock);
}

void baton_leave_weights(const BatonModule* module) {
  BatonSharedWeights* shared = module->shared_weights;
  if (!shared) return;
  baton_lock(&shared->lock);
  if (__atomic_sub_fetch(&shared->users, 1, __ATOMIC_RELAXED) == 0) {
    join_mover(shared);
    __atomic_store_n(&shared->is_started, 0, __ATOMIC_RELAXED);
  }
  baton_unlock(&shared->lock);
}

void baton_move_weights(const BatonModule* module) {
  BatonSharedWeights* shared = module->shared_weights;
  if (!shared || __atomic_load_n(&shared->is_started, __ATOMIC_RELAXED)) return;
  const char* setting = getenv("BATON_HUGE_PAGES");
  baton_lock(&shared->lock);
  if (!__atomic_exchange_n(&shared->is_started, 1, __ATOMIC_RELAXED) &&
      shared->moved_pages < whole_pages_of(module) && !(setting && strcmp(setting, "0") == 0)) {
    pthread_t mover;
    if (baton_start_thread(&mover, run_mover, (void*)module)) {
      shared->mover = (uintptr_t)mover;
      shared->mover_process = baton_process_id();
    }
  }
  baton_unlock(&shared->lock);
}

void baton_await_weights(const BatonModule* module) {
  BatonSharedWeights* shared = module->shared_weights;
  if (!shared) return;
  baton_lock(&shared->lock);
  join_mover(shared);
  baton_unlock(&shared->lock);
}

#endif
