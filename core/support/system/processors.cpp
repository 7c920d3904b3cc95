#include "core/support/system/processors.h"

#include <pthread.h>

#include <algorithm>
#include <vector>

#include "core/support/system/processor_count.h"
#include "core/support/system/signals.h"

namespace baton {

size_t processorCount() { return baton_usable_processors(); }

int64_t dataCacheBytes([[maybe_unused]] int level) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  return std::max(0L, sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE));
#else
  return 0;
#endif
}

void runOnThreads(size_t count, FunctionRef<void()> work) {
  constexpr size_t kStackBytes = size_t{64} << 20;
  const auto start = [](void* argument) -> void* {
    const SpareStack spare;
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

}  // namespace baton
