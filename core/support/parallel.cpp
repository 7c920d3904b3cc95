#include "core/support/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

namespace baton {
namespace {

constexpr size_t kStackBytes = size_t{64} << 20;

size_t processorCount() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

/// Runs `work` on up to `count` threads, or on this one if none can be started.
void runOnThreads(size_t count, FunctionRef<void()> work) {
  const auto start = [](void* argument) -> void* {
    (*static_cast<FunctionRef<void()>*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  std::vector<pthread_t> threads;
  threads.reserve(count);
  for (pthread_t thread{}; threads.size() < count && pthread_create(&thread, &attributes, start, &work) == 0;)
    threads.push_back(thread);
  pthread_attr_destroy(&attributes);
  if (threads.empty()) work();
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

}  // namespace

void runOnAllProcessors(size_t count, FunctionRef<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  runOnThreads(std::min(count, processorCount()), [&] {
    for (size_t number = next++; number < count; number = next++) {
      try {
        work(number);
      } catch (...) {
        failures[number] = std::current_exception();
        next = count;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace baton
