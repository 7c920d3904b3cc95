// What can be learnt of a native library from its file. Loading one would run its code.
#pragma once

#include <optional>
#include <set>
#include <string>

namespace baton {

struct LibrarySymbols {
  std::set<std::string> defined;
  /// Those that it expects from others.
  std::set<std::string> needed;
};

/// The global symbols of a shared library or an object file; nothing if the file is neither, or is damaged.
std::optional<LibrarySymbols> readSymbols(const std::string& path);

/// Throws `Error` for a name such as `model.relay`, under which nobody expects native code.
void requireLibraryName(const std::string& path);

/// Whether the file is a shared library that any version of Baton wrote.
bool isBatonLibrary(const std::string& path);

}  // namespace baton
