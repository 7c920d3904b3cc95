#include "core/support/system/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "core/support/system/atomic_file.h"

namespace baton {
namespace {

constexpr int kInterruptions[] = {SIGINT, SIGTERM, SIGHUP};

constexpr std::pair<int, std::string_view> kCrashes[] = {
    {SIGSEGV, "an invalid access to memory (SIGSEGV)"},
    {SIGBUS, "an access to memory that is gone, as when a file shrinks while it is read (SIGBUS)"},
    {SIGILL, "an invalid instruction (SIGILL)"},
    {SIGFPE, "an invalid division (SIGFPE)"},
    {SIGTRAP, "a trap (SIGTRAP)"},
    {SIGABRT, "a failed assertion (SIGABRT)"}};

/// Dying of the signal, rather than exiting, is what tells a shell to stop its script too.
void endInterrupted(int signal) {
  removeTemporaryFiles();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void endCrashed(int signal) {
  for (const auto& [number, cause] : kCrashes) {
    if (number == signal) endWithInternalError("Baton, or native code that it called, crashed", cause);
  }
}

/// A signal that the parent process ignores, or that a sanitizer handles, stays as it is.
void handleIfDefault(int signal, void (*handler)(int)) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void handleSignals() {
  // Never destroyed, since a crash can come while the program exits.
  [[maybe_unused]] static const auto* const stack = new SpareStack;
  for (const int signal : kInterruptions) handleIfDefault(signal, endInterrupted);
  for (const auto& [signal, cause] : kCrashes) handleIfDefault(signal, endCrashed);
  std::signal(SIGPIPE, endInterrupted);
  // A limit on the size of files then shows as a write that fails.
  std::signal(SIGXFSZ, SIG_IGN);
}

void surviveClosedPipes() { std::signal(SIGPIPE, SIG_IGN); }

void endWithInternalError(std::string_view what, std::string_view cause) noexcept {
  // Several threads often meet the same fault. The first reports it.
  static std::atomic_flag isEnding;
  while (isEnding.test_and_set()) pause();
  removeTemporaryFiles();
  const std::string_view pieces[] = {"error[internal-error]: ", what, ": ", cause, "\n"};
  for (const std::string_view piece : pieces) {
    if (write(kStandardError, piece.data(), piece.size()) < 0) break;
  }
  _exit(2);
}

struct SignalsHeld::Saved {
  sigset_t mask;
};

SignalsHeld::SignalsHeld() : saved_(std::make_unique<Saved>()) {
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : kInterruptions) sigaddset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, &saved_->mask);
}

SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &saved_->mask, nullptr); }

struct SpareStack::Saved {
  stack_t before;
  /// The kernel's frame alone takes 11 KiB on a processor with matrix registers.
  char memory[32 << 10];
};

SpareStack::SpareStack() : saved_(std::make_unique_for_overwrite<Saved>()) {
  const stack_t spare{.ss_sp = saved_->memory, .ss_size = sizeof saved_->memory};
  sigaltstack(nullptr, &saved_->before);
  sigaltstack(&spare, nullptr);
}

SpareStack::~SpareStack() { sigaltstack(&saved_->before, nullptr); }

}  // namespace baton
