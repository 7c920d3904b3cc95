// Reading files, and what `<filesystem>` cannot tell about them. Failures throw `Error`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/support/byte_reader.h"

namespace baton {

/// Both refuse more than `mostBytes`; a regular file is then not read at all.
std::string readFile(const std::string& path, size_t mostBytes = SIZE_MAX);
std::string readStandardInput(size_t mostBytes = SIZE_MAX);
void writeStandardOutput(std::string_view bytes);

/// The file's bytes, mapped. What cannot be mapped, such as a pipe, is read.
ByteReader mapFile(const std::string& path);

/// Compares piece by piece, so it needs no memory for a copy. False if there is no such file.
bool fileHolds(const std::string& path, std::string_view bytes);

/// Tells that a file has changed without reading it. All zeros for one that is absent.
struct FileStamp {
  uint64_t identity = 0;
  int64_t bytes = 0;
  int64_t modifiedSeconds = 0;
  int64_t modifiedNanoseconds = 0;

  bool operator==(const FileStamp&) const = default;
};
FileStamp stampOf(const std::string& path);

/// Whether the file, or the link that leads to it, belongs to neither this user nor the administrator.
bool isAnotherUsersFile(const std::string& path);

/// Makes a new temporary folder that only this user can enter.
std::string makePrivateFolder();

/// Whether a name matches a pattern with the shell's `*`, `?` and `[...]`.
bool matchesWildcards(const std::string& pattern, const std::string& name);

}  // namespace baton
