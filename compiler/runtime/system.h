// What the runtime asks of the operating system. With BATON_BARE it asks for nothing.
#pragma once

#include "compiler/runtime/program.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { kBatonHugePageBytes = 2 << 20 };

/// Memory aligned to 64 bytes, and on huge pages if it is large enough. Null if there is none.
void* baton_reserve(size_t bytes);
void baton_unreserve(void* memory, size_t bytes);

int32_t baton_processor_count(void);
/// It differs in the child of a fork.
int64_t baton_process_id(void);
int64_t baton_nanoseconds(void);
/// Takes LLVM's name for a feature. One that the runtime cannot test for counts as present.
int baton_processor_has(const char* feature);

/// A lock for short waits, which is free when it is 0.
void baton_lock(int64_t* lock);
void baton_unlock(int64_t* lock);
/// One round of a busy wait.
static inline void baton_relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

#ifdef __cplusplus
}
#endif
