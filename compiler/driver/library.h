// Saving compiled code as a library that needs nothing of Baton.
#pragma once

#include <string>

#include "compiler/driver/compile.h"
#include "project/outputs.h"

namespace baton {

/// The C identifier that a library's declarations start with: `model` for `out/libmodel.so`.
std::string libraryName(const std::string& path);
std::string headerPathOf(const std::string& libraryPath);

/// Claims a library and its header, as `writeLibrary` will. Asking first spares the time to compile.
void claimLibrary(const std::string& path, Outputs outputs);

/// Writes a shared library, or if the path ends in `.a` a static one that starts no thread and takes its
/// memory from the caller, and its header. A failure leaves both as they were. Throws `Error`.
void writeLibrary(const Artifact& artifact, const std::string& path, Outputs outputs = {});

}  // namespace baton
