// Running a kernel without compiling it, which is how constants are folded.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "core/loop/kernel.h"

namespace baton::loop {

/// Limits past which the interpreter gives up.
struct Budget {
  /// Roughly, operations on single elements within a row.
  int64_t work = std::numeric_limits<int64_t>::max();
  /// The size of any one buffer that it allocates.
  int64_t elements = std::numeric_limits<int64_t>::max();
};

/// The kernel's results for these arguments, which may be strided views; nothing if it ran past the budget.
/// A result that only rearranges an argument is a view of it. Takes its work off the budget.
/// Throws `ProgramError` for a failed check, an index out of range, vectors or intrinsics.
std::optional<std::vector<Tensor>> interpret(const Kernel& kernel, std::span<const Tensor> args,
                                             Budget& budget);

/// The same without limits.
std::vector<Tensor> interpret(const Kernel& kernel, std::span<const Tensor> args);

}  // namespace baton::loop
