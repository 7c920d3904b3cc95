// The processor's best multiply-and-add for a contraction's operands.
#pragma once

#include "compiler/options.h"
#include "compiler/schedule/common/contraction.h"

namespace baton::schedule {

/// The values that a quantised operand can take.
loop::Interval rangeOf(const Scalar& value);
bool fits(loop::Interval range, DType dtype);

/// Adds to each lane of a sum the products of `group` neighbouring elements of each side.
struct Dot {
  DType left, right, sum;
  int group = 1;
  /// Empty for an ordinary multiply and add.
  std::string instruction;
  /// The instruction takes no sum, so its result is added afterwards.
  bool addsAfter = false;
  /// What is added to the left side to bring it into its type; the sum is corrected for that.
  int64_t leftOffset = 0;
  /// Most terms are taken in pairs, as paired.h describes.
  bool isPaired = false;

  static Dot plain(DType dtype) { return {dtype, dtype, dtype}; }
  static Dot paired() { return {.left = kFloat32, .right = kFloat32, .sum = kFloat32, .isPaired = true}; }
  /// The instruction for four bytes on each side, if there is one. Its right side is signed.
  static std::optional<Dot> ofBytes(const CpuTarget& cpu);
  static Dot choose(const Contraction& contraction, const CompileOptions& options);

  /// The sides as the instruction takes them.
  Scalar convertLeft(const Scalar& value) const;
  Scalar convertRight(const Scalar& value) const;
  /// `one` holds one group of the left side, and `many` a group for each lane of `total`.
  Scalar apply(const Scalar& total, const Scalar& one, const Scalar& many) const;
  /// The instruction itself, with a group for each lane on both sides.
  Scalar add(const Scalar& total, const Scalar& lefts, const Scalar& rights) const;
};

/// `total + term`, if the term is a product of two vectors of int32 that would fit 16 bits, and the processor
/// has a faster way for those. Else null.
Scalar addNarrowProduct(const Scalar& total, const Scalar& term, const CpuTarget& cpu);

}  // namespace baton::schedule
