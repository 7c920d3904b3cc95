// Writing formulas in a kernel's extents as the terms that `compiler/runtime/gpu/image.h` describes.
#pragma once

#include <vector>

#include "compiler/runtime/gpu/image.h"
#include "core/loop/scalar.h"
#include "core/support/pointer_map.h"

namespace baton::gpu {

class FormulaWriter {
 public:
  /// Appends to `terms`. `extents` are the kernel's variables, in the order in which a launch gives them.
  FormulaWriter(std::vector<BatonImageTerm>& terms, const loop::Index& extents);

  /// The number of the term that has the formula's value. Nothing if the host cannot work it out.
  std::optional<int64_t> write(const loop::Scalar& formula);

 private:
  int64_t add(BatonTermKind kind, int64_t left, int64_t right = 0);
  int64_t termOf(const loop::Scalar& value);
  int64_t lower(const loop::Scalar& value);

  std::vector<BatonImageTerm>& terms_;
  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<loop::Scalar, int64_t>> written_;
};

}  // namespace baton::gpu
