// Saving compiled code as a library that needs nothing of Baton.
#pragma once

#include <string>

#include "compiler/driver/compile.h"

namespace baton {

/// The C identifier that a library's declarations start with: `model` for `out/libmodel.so`.
std::string libraryName(const std::string& path);
std::string headerPathOf(const std::string& libraryPath);

/// Throws `Error` for a path that suits no library, or where writing one would destroy a file that the user
/// did not name.
void requireLibraryPath(const std::string& path, std::span<const std::string> linked);

/// Writes a shared library, or if the path ends in `.a` a static one that starts no thread and takes its
/// memory from the caller, and its header. A failure leaves both as they were. Throws `Error`.
void writeLibrary(const Artifact& artifact, const std::string& path);

}  // namespace baton
