#include "core/support/system/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "core/support/split.h"
#include "core/support/strings.h"

namespace baton {
namespace {

/// Runs in the memory of the parent, which has threads, so it may only make system calls. It returns only if
/// the program cannot be started.
void becomeChild(const Launch& launch, char* const* arguments) {
  const bool isSupervised = launch.attachment == Attachment::Supervised;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    const bool staysIgnored = action.sa_handler == SIG_IGN && !(isSupervised && signal == SIGTERM);
    if (!staysIgnored) std::signal(signal, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (launch.attachment == Attachment::Detached) setsid();
  if (isSupervised) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  dup2(launch.input, kStandardInput);
  dup2(launch.output, kStandardOutput);
  dup2(launch.errors, kStandardError);
  for (const int descriptor : launch.shared) fcntl(descriptor, F_SETFD, 0);
  execvp(arguments[0], arguments);
}

/// Gives the child's number, or the code of the failure, negated. `posix_spawn` cannot tie a child's life to
/// its parent's, and `fork` can fail for a parent that holds gigabytes of weights.
int startChild(const Launch& launch, char* const* arguments) {
  volatile int failure = 0;
  const pid_t child = vfork();
  if (child == 0) {
    becomeChild(launch, arguments);
    failure = errno;
    _exit(127);
  }
  if (child < 0) return -errno;
  if (failure == 0) return child;
  waitpid(child, nullptr, 0);
  return -failure;
}

}  // namespace

bool isOnPath(const std::string& program) {
  const char* path = std::getenv("PATH");
  for (const std::string& folder : splitText(path ? path : "/usr/bin:/bin", ':')) {
    if (access(strFormat("{}/{}", folder, program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

Process::Process(const Launch& launch) : name_(strFormat("`{}`", launch.words.front())) {
  std::vector<char*> arguments;
  for (const std::string& word : launch.words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  // None of this process's handlers may run in the child.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  id_ = startChild(launch, arguments.data());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (id_ < 0) failTo("start", name_, -id_);
}

Process::~Process() {
  if (id_ != 0) reap();
}

int Process::reap() {
  // Its number stays its own until the lock is held, so `terminate` can never reach another process.
  siginfo_t ignored;
  while (waitid(P_PID, id_, &ignored, WEXITED | WNOWAIT) < 0 && errno == EINTR) continue;
  const std::lock_guard lock(mutex_);
  int status = 0;
  return waitpid(std::exchange(id_, 0), &status, 0) < 0 ? -1 : status;
}

Ending Process::wait() {
  const int status = reap();
  if (status < 0) failTo("wait for", name_);
  if (WIFEXITED(status)) return {WEXITSTATUS(status)};
  return {-1, strFormat("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))};
}

void Process::terminate() {
  const std::lock_guard lock(mutex_);
  if (id_ != 0) kill(-id_, SIGTERM);
}

}  // namespace baton
