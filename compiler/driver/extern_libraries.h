// Choosing the libraries that hold a program's ExternFuncs.
#pragma once

#include "compiler/driver/compile.h"

namespace baton {

/// The artifact's `link`, and of its `linkIfNeeded` those that these C functions need, directly or through
/// another library. Throws `Error` for a file whose name says that it is no library.
std::vector<std::string> librariesFor(const Artifact& artifact, std::span<const std::string> functions);

}  // namespace baton
