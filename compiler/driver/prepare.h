// Making a checked module ready for the compiler.
#pragma once

#include <span>
#include <vector>

#include "core/passes/manager/pass.h"
#include "project/config.h"

namespace baton {

/// `wanted`, or if that is empty every global that can be called from outside. Throws `ProgramError` for one
/// that is wanted, or for `@main`, if it cannot be.
std::vector<Symbol> chooseEntryPoints(const Module& module, std::span<const Symbol> wanted);

/// Applies the configuration's bindings, keeps only what the entry points reach, the standard library's part
/// included, and refuses with a `ProgramError` what has a type but no value. `config` may be null.
Pass prepareToCompile(std::vector<Symbol> entryPoints, std::shared_ptr<const Config> config);

}  // namespace baton
