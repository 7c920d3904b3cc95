// Writing entries as OpenCL C 1.2.
#pragma once

#include "compiler/codegen/common/entry.h"

namespace baton::gpu {

/// One program with a kernel for each entry. A buffer is two arguments: memory, and an offset in bytes.
/// Every name in it is made up, so no text of the user's reaches it.
std::string writeOpenCl(std::span<const Entry> entries);

}  // namespace baton::gpu
