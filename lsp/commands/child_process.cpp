#include "lsp/commands/child_process.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/support/error.h"
#include "lsp/protocol/transport.h"
#include "project/files.h"

namespace baton::lsp {
namespace {

[[noreturn]] void failToStart() { throw Error("cannot start a child process: {}", std::strerror(errno)); }

/// A file in memory. Unlike a pipe, it never makes either side wait for the other.
class Stream {
 public:
  Stream() : descriptor_(memfd_create("baton", MFD_CLOEXEC)) {
    if (descriptor_ < 0) failToStart();
  }
  Stream(const Stream&) = delete;
  ~Stream() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void fill(const std::vector<std::string_view>& pieces) const {
    for (const std::string_view piece : pieces) {
      if (!writeAll(descriptor_, piece)) failToStart();
    }
    lseek(descriptor_, 0, SEEK_SET);
  }

  std::string contents() const {
    std::string text(lseek(descriptor_, 0, SEEK_END), '\0');
    text.resize(std::max<ssize_t>(0, pread(descriptor_, text.data(), text.size(), 0)));
    return text;
  }

 private:
  int descriptor_;
};

/// Runs between `fork` and `exec` in a process that had threads, so it may only make system calls.
[[noreturn]] void becomeChild(char* const* argv, const Stream (&streams)[3], const SignalsHeld& held) {
  // A cancellation must end it from now on, and must not run the server's handler.
  std::signal(SIGTERM, SIG_DFL);
  sigprocmask(SIG_SETMASK, &held.before(), nullptr);
  setpgid(0, 0);
  // A program that never ends must not outlive a server that is killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 0; number < 3; ++number) dup2(streams[number].descriptor(), number);
  execv(argv[0], argv);
  writeAll(STDERR_FILENO, "the baton program could not be started");
  _exit(127);
}

pid_t startChild(char* const* argv, const Stream (&streams)[3]) {
  const SignalsHeld held;
  const pid_t child = fork();
  if (child < 0) failToStart();
  if (child == 0) becomeChild(argv, streams, held);
  // Both sides do this, so that the group exists whichever runs first.
  setpgid(child, child);
  return child;
}

int awaitChild(pid_t child, Cancellation& cancellation) {
  cancellation.watch(child);
  // The child is reaped only once it is no longer watched, so its number cannot pass to another process.
  siginfo_t info;
  while (waitid(P_PID, child, &info, WEXITED | WNOWAIT) < 0 && errno == EINTR) continue;
  cancellation.watch(0);
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

void Cancellation::request() {
  const std::lock_guard lock(mutex_);
  requested_ = true;
  if (group_ != 0) kill(-group_, SIGTERM);
}

bool Cancellation::requested() const {
  const std::lock_guard lock(mutex_);
  return requested_;
}

void Cancellation::watch(pid_t group) {
  const std::lock_guard lock(mutex_);
  group_ = group;
  if (requested_ && group_ != 0) kill(-group_, SIGTERM);
}

ChildOutcome runChild(const std::vector<std::string>& arguments, const std::vector<std::string_view>& input,
                      Cancellation& cancellation) {
  const Stream streams[3];
  streams[STDIN_FILENO].fill(input);
  std::vector<char*> argv;
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  const int status = awaitChild(startChild(argv.data(), streams), cancellation);
  return {.exitCode = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .output = streams[STDOUT_FILENO].contents(),
          .errors = streams[STDERR_FILENO].contents()};
}

}  // namespace baton::lsp
