// How a program of Baton's ends when it is interrupted, or when it crashes.
#pragma once

#include <memory>
#include <string_view>

namespace baton {

/// From now on, an interruption removes temporary files before it ends the process, and a crash ends it as
/// `endWithInternalError` does. A library leaves this to its host.
void handleSignals();

/// From now on, writing to a closed pipe is an error, not the end of the process.
void surviveClosedPipes();

/// For a fault that cannot be thrown: says what it was, removes temporary files, and exits with 2.
[[noreturn]] void endWithInternalError(std::string_view what, std::string_view cause) noexcept;

/// While this lives, the signals that interrupt a program wait, on this thread and on any that it starts.
class SignalsHeld {
 public:
  SignalsHeld();
  ~SignalsHeld();

 private:
  struct Saved;
  std::unique_ptr<Saved> saved_;
};

/// While this lives, a crash of this thread can be reported even if it has used up its stack.
class SpareStack {
 public:
  SpareStack();
  ~SpareStack();

 private:
  struct Saved;
  std::unique_ptr<Saved> saved_;
};

}  // namespace baton
