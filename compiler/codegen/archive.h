// Writing a static library, for any target and with no outside tool.
#pragma once

#include <span>
#include <string>

namespace baton::codegen {

struct ArchiveMember {
  std::string name;
  /// The object file to read.
  std::string path;
};

/// Throws `Error`.
void writeArchive(const std::string& path, std::span<const ArchiveMember> members);

}  // namespace baton::codegen
