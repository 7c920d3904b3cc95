// Writing a static library, for any target and with no outside tool.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/support/function_ref.h"

namespace baton::codegen {

struct ArchiveMember {
  std::string name;
  /// The object file to read.
  std::string path;
};

/// Hands over the library's bytes, since LLVM would end the program if it failed to write them. Throws
/// `Error`.
void writeArchive(std::span<const ArchiveMember> members, FunctionRef<void(std::string_view)> sink);

}  // namespace baton::codegen
