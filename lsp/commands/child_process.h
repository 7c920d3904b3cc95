// Runs a program to its end, unless another thread cancels it.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace baton::lsp {

/// Shared between a background job and the thread that may cancel it.
class Cancellation {
 public:
  /// Ends the child process, if there is one, along with its own children. It removes half-written files
  /// first.
  void request();
  bool requested() const;
  /// Names the process group to kill; 0 for none.
  void watch(pid_t group);

 private:
  mutable std::mutex mutex_;
  bool requested_ = false;
  pid_t group_ = 0;
};

struct ChildOutcome {
  int exitCode = 0;
  /// The signal that ended the child, or 0.
  int signal = 0;
  std::string output;
  std::string errors;
};

/// The first argument is the program's path. The pieces of `input` are its standard input.
ChildOutcome runChild(const std::vector<std::string>& arguments, const std::vector<std::string_view>& input,
                      Cancellation& cancellation);

}  // namespace baton::lsp
