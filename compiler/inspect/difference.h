// Measuring how far one tensor is from another, after undoing quantisation and layout.
#pragma once

#include <cstdint>

#include "compiler/inspect/layers.h"

namespace baton {

/// The relative errors at which values differ. Rounding alone stays well below these in deep networks.
inline constexpr double kSameTypesTolerance = 1e-3, kNarrowFloatTolerance = 0.03, kQuantizedTolerance = 0.2;
/// Rounding can also creep past a tolerance. A fault multiplies the error so far by at least this.
inline constexpr double kSuddenGrowth = 2;

/// Sums over every pair of tensors that was added.
class Difference {
 public:
  /// Takes `a` as the reference. The activations say how the tensors are stored.
  void add(const Tensor& a, const Activation& storedA, const Tensor& b, const Activation& storedB);
  /// Notes a value that only one of the programs computed, or whose shapes cannot be lined up.
  void addMismatch() { ++mismatches_; }

  bool empty() const { return count_ == 0 && mismatches_ == 0; }
  bool hasMismatch() const { return mismatches_ > 0; }
  /// The elements that are NaN or infinite on one side and not the same on the other.
  int64_t nonFinite() const { return nonFinite_; }
  /// The length of the difference over that of the reference; infinite after a mismatch or such an element.
  double relativeError() const;
  double greatestError() const { return greatestError_; }
  double cosine() const;
  /// The share of elements at a limit of a narrow type, other than the zero point, on the side that has more.
  double saturatedShare() const;
  /// Ends a sentence that says that two values differ.
  std::string describe(double tolerance) const;

 private:
  void addReals(std::span<const double> a, std::span<const double> b);

  int64_t count_ = 0;
  int64_t mismatches_ = 0;
  int64_t nonFinite_ = 0;
  int64_t saturatedA_ = 0;
  int64_t saturatedB_ = 0;
  double squaresA_ = 0;
  double squaresB_ = 0;
  double products_ = 0;
  double squaredErrors_ = 0;
  double greatestError_ = 0;
};

}  // namespace baton
