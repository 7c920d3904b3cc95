#include "compiler/codegen/parallel.h"

#include <llvm/Support/thread.h>

#include <atomic>
#include <exception>
#include <vector>

#include "compiler/runtime/system.h"

namespace baton::codegen {
namespace {

constexpr unsigned kStackBytes = 64U << 20;

}  // namespace

void runOnAllProcessors(size_t count, FunctionRef<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto takeWork = [&] {
    for (size_t number = next++; number < count; number = next++) {
      try {
        work(number);
      } catch (...) {
        failures[number] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<llvm::thread> threads;
  while (threads.size() < std::min<size_t>(count, baton_processor_count()))
    threads.emplace_back(std::optional(kStackBytes), takeWork);
  for (llvm::thread& thread : threads) thread.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace baton::codegen
