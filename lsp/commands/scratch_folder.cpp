#include "lsp/commands/scratch_folder.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/support/error.h"

namespace baton::lsp {

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!root_.empty()) std::filesystem::remove_all(root_, ignored);
  if (lifeline_ >= 0) close(lifeline_);
  if (sweeper_ > 0) waitpid(sweeper_, nullptr, 0);
}

/// Editors often end a server by a signal, which runs no destructor. The sweeper has a session of its own, so
/// that a signal to the whole group spares it. If it cannot start, the folder is merely left after a signal.
void ScratchFolder::startSweeper() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return;
  lifeline_ = ends[1];
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[0], STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&streams, output, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const char* const words[] = {"sh", "-c", R"(read -r line; rm -rf -- "$1")", "sh", root_.c_str(), nullptr};
  if (posix_spawn(&sweeper_, "/bin/sh", &streams, &attributes, const_cast<char* const*>(words), environ) != 0)
    sweeper_ = 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  close(ends[0]);
}

std::string ScratchFolder::folderFor(const std::string& uri) {
  if (root_.empty()) {
    std::string pattern = std::filesystem::temp_directory_path() / "baton-XXXXXX";
    if (!mkdtemp(pattern.data())) throw Error("cannot create `{}`: {}", pattern, std::strerror(errno));
    root_ = pattern;
    startSweeper();
  }
  const std::string folder = strFormat("{}/{:x}", root_, std::hash<std::string>()(uri));
  std::filesystem::create_directories(folder);
  return folder;
}

}  // namespace baton::lsp
