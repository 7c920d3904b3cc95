// The ELF object that holds a library's `BatonModule`, its program and its weights. It is written directly,
// since passing weights through LLVM or an assembler costs seconds.
#pragma once

#include "compiler/driver/compile.h"

namespace baton {

uint16_t elfMachineOf(const CpuTarget& cpu);

/// Defines the module under each of the names, and hands over the object's bytes in order.
void writeModuleObject(const Artifact& artifact, std::span<const std::string> names,
                       FunctionRef<void(const void*, size_t)> sink);

}  // namespace baton
