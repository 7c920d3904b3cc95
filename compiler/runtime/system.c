#include "compiler/runtime/system.h"

#ifdef BATON_BARE

void* baton_reserve(size_t bytes) { return (void)bytes, NULL; }
void baton_unreserve(void* memory, size_t bytes) { (void)memory, (void)bytes; }
int32_t baton_processor_count(void) { return 1; }
int64_t baton_process_id(void) { return 0; }
int64_t baton_nanoseconds(void) { return 0; }
void baton_lock(int64_t* lock) { (void)lock; }
void baton_unlock(int64_t* lock) { (void)lock; }

#else

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "core/support/system/processor_count.h"

enum { kLeastHugeBytes = 1 << 20 };

static size_t round_up_to(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

void* baton_reserve(size_t bytes) {
  if (bytes < kLeastHugeBytes) return aligned_alloc(64, round_up_to(bytes ? bytes : 1, 64));
  const size_t size = round_up_to(bytes, kBatonHugePageBytes);
  char* mapped =
      mmap(NULL, size + kBatonHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return NULL;
  const size_t before = round_up_to((uintptr_t)mapped, kBatonHugePageBytes) - (uintptr_t)mapped;
  if (before) munmap(mapped, before);
  munmap(mapped + before + size, kBatonHugePageBytes - before);
  // Without transparent huge pages this fails, and ordinary pages serve.
  madvise(mapped + before, size, MADV_HUGEPAGE);
  return mapped + before;
}

void baton_unreserve(void* memory, size_t bytes) {
  if (bytes < kLeastHugeBytes) {
    free(memory);
  } else if (memory) {
    munmap(memory, round_up_to(bytes, kBatonHugePageBytes));
  }
}

int32_t baton_processor_count(void) { return (int32_t)baton_usable_processors(); }

int64_t baton_process_id(void) { return getpid(); }

int64_t baton_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void baton_lock(int64_t* lock) {
  for (int tries = 0; __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE); tries += tries < 64) {
    if (tries < 64) {
      baton_relax();
    } else {
      sched_yield();
    }
  }
}

void baton_unlock(int64_t* lock) { __atomic_store_n(lock, 0, __ATOMIC_RELEASE); }

#endif
