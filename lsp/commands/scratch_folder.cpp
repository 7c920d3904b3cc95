#include "lsp/commands/scratch_folder.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/support/error.h"

namespace baton::lsp {

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!root_.empty()) std::filesystem::remove_all(root_, ignored);
}

std::string ScratchFolder::folderFor(const std::string& uri) {
  if (root_.empty()) {
    std::string pattern = std::filesystem::temp_directory_path() / "baton-XXXXXX";
    if (!mkdtemp(pattern.data())) throw Error("cannot create `{}`: {}", pattern, std::strerror(errno));
    root_ = pattern;
  }
  const std::string folder = strFormat("{}/{:x}", root_, std::hash<std::string>()(uri));
  std::filesystem::create_directories(folder);
  return folder;
}

}  // namespace baton::lsp
