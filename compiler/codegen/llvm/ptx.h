// Compiling GPU entries to PTX, through LLVM's NVPTX back end.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/codegen/common/entry.h"

namespace baton::codegen {

/// Gives `moduleCount` modules, compiled in parallel. Entry i is in module i modulo that.
std::vector<std::string> compilePtx(std::span<const gpu::Entry> entries, int architecture,
                                    size_t moduleCount);

}  // namespace baton::codegen
