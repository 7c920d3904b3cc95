#include "lsp/commands/scratch_folder.h"

#include <filesystem>

#include "core/support/system/files.h"

namespace baton::lsp {

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!root_.empty()) std::filesystem::remove_all(root_, ignored);
  lifeline_.close();
}

/// Editors often end a server by a signal, which runs no destructor. The sweeper has a session of its own, so
/// that a signal to the whole group spares it. If it cannot start, the folder is merely left after a signal.
void ScratchFolder::startSweeper() {
  try {
    Pipe pipe;
    const MemoryFile unread;
    sweeper_.emplace(Launch{.words = {"/bin/sh", "-c", R"(read -r line; rm -rf -- "$1")", "sh", root_},
                            .input = pipe.reader.number(),
                            .output = unread.descriptor(),
                            .errors = unread.descriptor(),
                            .attachment = Attachment::Detached});
    lifeline_ = std::move(pipe.writer);
  } catch (const Error&) {
    return;
  }
}

std::string ScratchFolder::folderFor(const std::string& uri) {
  if (root_.empty()) {
    root_ = makePrivateFolder();
    startSweeper();
  }
  const std::string folder = strFormat("{}/{:x}", root_, std::hash<std::string>()(uri));
  std::filesystem::create_directories(folder);
  return folder;
}

}  // namespace baton::lsp
