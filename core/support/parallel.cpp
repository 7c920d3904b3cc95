#include "core/support/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "core/support/system/processors.h"

namespace baton {

void runOnAllProcessors(size_t count, FunctionRef<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  runOnThreads(count > 1 ? std::min(count, processorCount()) : count, [&] {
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
