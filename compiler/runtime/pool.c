// Each thread starts on the same contiguous share of every loop, so its data stays in its cache, and then
// steals from the ends of the others'. A loop ends when its rounds are done, not when every worker has
// looked at it, so a worker that is asleep or has lost its processor holds nobody up.
#include "compiler/runtime/pool.h"

#include "compiler/runtime/system.h"

#ifdef BATON_BARE

BatonPool* baton_start_pool(int32_t threads, char* scratch, size_t scratch_bytes) {
  return (void)threads, (void)scratch, (void)scratch_bytes, NULL;
}
void baton_stop_pool(BatonPool* pool) { (void)pool; }
void baton_revive_pool(BatonPool* pool) { (void)pool; }
int32_t baton_run_rounds(BatonPool* pool, BatonTask task, void* closure, int64_t rounds) {
  return (void)pool, task(closure, 0, rounds, NULL, 0);
}

#else

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "compiler/runtime/threads.h"

enum {
  kPausesPerLook = 64,
  kYieldAfterNanoseconds = 100000,
  kSleepAfterNanoseconds = 2000000,
  kMostUnits = 1 << 30,
};

/// A loop, counted in units of `unit` rounds so that two counts fit one word.
typedef struct Job {
  BatonTask task;
  void* closure;
  int64_t rounds;
  int64_t unit;
} Job;

/// All that a thread needs to start is in one cache line.
typedef struct Share {
  /// The first unit that is left, and in the upper half the one past the last.
  _Alignas(128) _Atomic uint64_t left;
  /// Read only after taking a unit, since the job cannot end until that unit is done.
  Job job;
  char* scratch;
  BatonPool* pool;
  pthread_t thread;
} Share;

struct BatonPool {
  _Alignas(128) _Atomic int64_t unfinished;
  _Atomic int32_t failure;
  _Alignas(128) _Atomic bool has_sleepers;
  /// What sleepers wait on. Unlike a condition variable, a futex still works in the child of a fork.
  _Atomic int32_t wakeups;
  _Atomic bool stopping;
  int32_t threads;
  int32_t started;
  /// The process that has the workers.
  int64_t process;
  void* memory;
  Share shares[];
};

static size_t pool_bytes(int32_t threads) { return sizeof(BatonPool) + (threads + 1) * sizeof(Share); }

static bool has_units(uint64_t left) { return (uint32_t)left < left >> 32; }

/// Takes half of what is left of a share, from its front if it is the thread's own, runs it and gives its
/// size.
static int64_t run_piece(Share* self, Share* from) {
  uint64_t left = atomic_load_explicit(&from->left, memory_order_relaxed), count;
  do {
    if (!has_units(left)) return 0;
    count = ((left >> 32) - (uint32_t)left + 1) / 2;
  } while (
      !atomic_compare_exchange_weak(&from->left, &left, from == self ? left + count : left - (count << 32)));
  const Job* job = &from->job;
  const int64_t first = from == self ? (uint32_t)left : (int64_t)((left >> 32) - count);
  const int64_t end = (first + (int64_t)count) * job->unit;
  const int32_t failure = job->task(job->closure, first * job->unit, end < job->rounds ? end : job->rounds,
                                    self->scratch, self - self->pool->shares);
  if (failure) atomic_store(&self->pool->failure, failure);
  return (int64_t)count;
}

static void work_off(Share* self) {
  BatonPool* pool = self->pool;
  const int32_t own = (int32_t)(self - pool->shares);
  for (int32_t step = 0; step < pool->threads; ++step) {
    Share* from = &pool->shares[(own + step) % pool->threads];
    int64_t done = 0;
    for (int64_t count; (count = run_piece(self, from));) done += count;
    if (done && atomic_fetch_sub(&pool->unfinished, done) == done) return;
  }
}

/// Paces a busy wait, and gives how long it has lasted.
typedef struct Wait {
  int32_t pauses;
  int64_t began;
} Wait;

static int64_t keep_waiting(Wait* wait) {
  baton_relax();
  if (++wait->pauses < kPausesPerLook) return 0;
  wait->pauses = 0;
  const int64_t now = baton_nanoseconds();
  if (!wait->began) wait->began = now;
  if (now - wait->began > kYieldAfterNanoseconds) sched_yield();
  return now - wait->began;
}

static bool is_wanted(Share* self) {
  return has_units(atomic_load(&self->left)) || atomic_load(&self->pool->stopping);
}

static void sleep_until_woken(Share* self) {
  BatonPool* pool = self->pool;
  const int32_t wakeups = atomic_load(&pool->wakeups);
  atomic_store(&pool->has_sleepers, true);
  if (!is_wanted(self)) syscall(SYS_futex, &pool->wakeups, FUTEX_WAIT_PRIVATE, wakeups, NULL, NULL, 0);
}

static void wake_workers(BatonPool* pool) {
  atomic_store(&pool->has_sleepers, false);
  atomic_fetch_add(&pool->wakeups, 1);
  syscall(SYS_futex, &pool->wakeups, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static void* run_worker(void* argument) {
  Share* self = argument;
  while (!atomic_load(&self->pool->stopping)) {
    Wait wait = {0, 0};
    while (!is_wanted(self)) {
      if (keep_waiting(&wait) < kSleepAfterNanoseconds) continue;
      sleep_until_woken(self);
      wait.began = 0;
    }
    work_off(self);
  }
  return NULL;
}

int32_t baton_run_rounds(BatonPool* pool, BatonTask task, void* closure, int64_t rounds) {
  const Job job = {task, closure, rounds, rounds <= kMostUnits ? 1 : rounds / kMostUnits + 1};
  const uint64_t units = job.unit == 1 ? rounds : (rounds + job.unit - 1) / job.unit, threads = pool->threads;
  atomic_store_explicit(&pool->failure, 0, memory_order_relaxed);
  atomic_store_explicit(&pool->unfinished, units, memory_order_relaxed);
  for (uint64_t i = threads; i-- > 0;) {
    const uint64_t first = (units * i + threads - 1) / threads,
                   end = (units * (i + 1) + threads - 1) / threads;
    pool->shares[i].job = job;
    atomic_store_explicit(&pool->shares[i].left, first | end << 32, memory_order_release);
  }
  // A worker that falls asleep right now misses this loop, whose rounds the others then steal.
  if (atomic_load_explicit(&pool->has_sleepers, memory_order_relaxed)) wake_workers(pool);
  work_off(&pool->shares[0]);
  for (Wait wait = {0, 0}; atomic_load(&pool->unfinished);) keep_waiting(&wait);
  return atomic_load_explicit(&pool->failure, memory_order_relaxed);
}

static void start_workers(BatonPool* pool) {
  pool->process = baton_process_id();
  for (pool->started = 1; pool->started < pool->threads; ++pool->started) {
    Share* share = &pool->shares[pool->started];
    if (!baton_start_thread(&share->thread, run_worker, share)) break;
  }
}

BatonPool* baton_start_pool(int32_t threads, char* scratch, size_t scratch_bytes) {
  char* memory = baton_reserve(pool_bytes(threads));
  if (!memory) return NULL;
  memset(memory, 0, pool_bytes(threads));
  BatonPool* pool = (BatonPool*)(memory + -(uintptr_t)memory % _Alignof(BatonPool));
  pool->memory = memory;
  pool->threads = threads;
  for (int32_t i = 0; i < threads; ++i) {
    pool->shares[i].pool = pool;
    pool->shares[i].scratch = scratch + i * scratch_bytes;
  }
  start_workers(pool);
  if (pool->started == threads) return pool;
  baton_stop_pool(pool);
  return NULL;
}

void baton_revive_pool(BatonPool* pool) {
  // If some cannot start, the others steal their rounds.
  if (pool && pool->process != baton_process_id()) start_workers(pool);
}

void baton_stop_pool(BatonPool* pool) {
  if (!pool) return;
  atomic_store(&pool->stopping, true);
  wake_workers(pool);
  const int32_t running = baton_process_id() == pool->process ? pool->started : 1;
  for (int32_t i = 1; i < running; ++i) pthread_join(pool->shares[i].thread, NULL);
  baton_unreserve(pool->memory, pool_bytes(pool->threads));
}

#endif
