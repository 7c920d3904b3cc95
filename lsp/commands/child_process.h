// Runs a program to its end, unless another thread cancels it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/system/process.h"

namespace baton::lsp {

/// Shared between a background job and the thread that may cancel it.
class Cancellation {
 public:
  /// Ends the child process, if there is one, along with its own children. It removes half-written files
  /// first.
  void request();
  bool requested() const;
  void watch(std::shared_ptr<Process> child);

 private:
  mutable std::mutex mutex_;
  bool requested_ = false;
  std::shared_ptr<Process> child_;
};

struct ChildOutcome {
  Ending ending;
  std::string output;
  std::string errors;
};

/// The first argument is the program's path. The pieces are its standard input.
ChildOutcome runChild(const std::vector<std::string>& arguments, const std::vector<std::string_view>& pieces,
                      Cancellation& cancellation);

}  // namespace baton::lsp
