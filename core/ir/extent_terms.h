// How extents are stored, and their view as sums of products. Only the files `extent*.cpp` use this.
#pragma once

#include <array>
#include <compare>

#include "core/ir/extent.h"

namespace baton {

/// No term of an extent is larger than this, since no tensor is.
inline constexpr int64_t kLargestTerm = int64_t{1} << 56;

struct ExtentNode {
  Extent::Kind kind;
  Symbol name;
  std::vector<Extent> operands;
  /// Derived from the above.
  int leafCount = 1;
  int64_t freshLimit = 0;
  bool hasAnonymousName = false;
  /// By `Sizes`.
  std::array<ExtentRange, 2> ranges;
  size_t hash = 0;
};

/// Stores a node that is in canonical form already. Gives `unknown` if it is too large.
Extent internExtent(ExtentNode node);

/// The order of operands. It depends only on spelling, so that printed text is the same in every run.
std::strong_ordering canonicalOrder(Extent a, Extent b);
void sortCanonically(std::vector<Extent>& extents);

struct ExtentTerm {
  int64_t coefficient = 1;
  /// Atoms in canonical order; none for the constant term.
  std::vector<Extent> factors;

  Extent value() const;
  /// The term with one of its factors left out.
  ExtentTerm without(size_t factor) const;
};
using ExtentTerms = std::vector<ExtentTerm>;

/// The terms of an extent that is not unknown: those of the highest degree first, and none that is 0.
ExtentTerms termsOf(Extent extent);
Extent sumOf(ExtentTerms terms);
int64_t constantTermOf(Extent extent);
/// The greatest common divisor of the coefficients, the constant term's aside; 0 for a constant.
int64_t commonCoefficient(Extent extent);

/// `a / b` if that leaves no remainder as polynomials, else unknown.
Extent exactQuotient(Extent a, Extent b);

}  // namespace baton
