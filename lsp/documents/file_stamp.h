// Telling that a file has changed without reading it.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string>

namespace baton::lsp {

using FileStamp = std::array<int64_t, 4>;

/// All zeros for a file that is absent.
inline FileStamp stampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace baton::lsp
