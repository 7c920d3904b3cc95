// Winograd's inner product of 1968, for processors whose adders would otherwise idle during a product.
//
// `(a0 + b1) * (a1 + b0)` holds the two terms `a0 * b0 + a1 * b1`. Its other two, `a0 * a1` and `b0 * b1`,
// each belong to one operand, so they are summed once for a row or a column, and taken away. Two pairs and
// two plain terms make a round, which keeps two adders and two multipliers busy. The second pair is
// `(b3 - a2) * (a3 - b2)`, whose excess has the other sign, so that operands of one sign do not swell the
// sums.
//
// Adding an `a` to a `b` loses the digits of the smaller. Each run of depth is therefore brought to a size
// near 1 by powers of two: the weights while compiling, and the rows in a copy.
#pragma once

#include <optional>

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// The terms of a round. The pairs are the first two and the next two.
inline constexpr int kPairedRound = 6;

/// The factor of `x[k] * x[k + 1]` in what the rounds add in excess to a run of this length.
inline int excessSign(int64_t k, int64_t length) {
  if (k >= length - length % kPairedRound) return 0;
  return k % kPairedRound == 0 ? 1 : k % kPairedRound == 2 ? -1 : 0;
}

/// What is known of each scaled row or column. `IsPaired` is 1 or 0, and only rows have it.
enum class PairedTerm : uint8_t { Excess, Scale, IsPaired };

struct PairedWeights {
  /// The packed weights, scaled.
  Buffer scaled;
  /// The axes are (run, term, column of the panel).
  Buffer columnTerms;
  /// What the rows are multiplied by, since the weights were divided by it. The axes are (part, channel).
  Buffer channelScales;
  /// The most weights in a run of a column that are next to nothing, and at least 1.
  int negligible = 1;
};

/// `packed` has the axes (run, channel, column of the panel). The channels are cut into `parts`, through
/// which the runs cycle. Gives nothing, and a remark, if the weights must be applied directly.
std::optional<PairedWeights> pairWeights(const Tensor& packed, int64_t parts, Remarks& remarks);

/// For the terms of each row of `rows`. It is not yet declared.
Buffer rowTermsFor(const Buffer& rows);

using RowElement = FunctionRef<Scalar(const Scalar& row, const Scalar& channel)>;

struct RowRange {
  Scalar first, count;
};

/// Stores `element`, scaled, in a range of `rows`, and fills in their terms. It may read `rows` itself.
void scaleRows(ScheduleBuilder& builder, const PairedWeights& weights, const Buffer& rows,
               const Buffer& terms, const RowRange& range, RowElement element);

/// For a row of zeros, which needs no scaling.
void setTermsOfZeros(ScheduleBuilder& builder, const Buffer& terms, const Scalar& row);

}  // namespace baton::schedule
