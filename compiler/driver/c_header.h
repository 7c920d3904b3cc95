// The header that goes with a compiled library.
#pragma once

#include <string>

#include "compiler/runtime/program.h"

namespace baton {

/// Holds the runtime's C and C++ interfaces, `NAME_module`, and for each function whose shapes are static a
/// wrapper that takes plain pointers. `name` is a C identifier.
std::string cHeader(const BatonProgram& program, const std::string& name);

/// The memory that `baton_open_in` needs if no function has control flow or dynamic shapes, and the caller
/// has memory for the results.
int64_t fixedMemoryBytes(const BatonProgram& program);

}  // namespace baton
