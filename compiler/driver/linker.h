// Linking objects into a shared library with the system's C compiler.
#pragma once

#include <span>
#include <string>

#include "compiler/options.h"
#include "core/support/system/descriptor.h"

namespace baton {

/// Uses the compiler that `BATON_CC` names, or else one on the PATH. The shared ones among `libraries` are
/// looked for beside the output, and where the loader looks. Throws `Error` with what the linker said.
void linkSharedLibrary(const std::string& output, std::span<const MemoryFile> objects,
                       std::span<const std::string> libraries, const CpuTarget& cpu);

}  // namespace baton
