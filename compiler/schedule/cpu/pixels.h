// A contraction's left side seen as pixels, each of which is a run of channels.
//
// A product that finds each tap's pixel for itself needs no padded copy of the image, and can pass over the
// taps that meet only padding. A plain matrix is the case of one tap, whose pixels are its rows.
#pragma once

#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/common/windows.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// The pixels lie in the rows of a buffer. One with more channels than a block of weights has room for is cut
/// into parts, each of which has a row, and counts as a tap, of its own.
class PixelOperand {
 public:
  /// Nothing unless the depth is constant, and its channels can be cut evenly into parts of at most
  /// `longestPart` that are multiples of `group`.
  static std::optional<PixelOperand> of(ScheduleBuilder& builder, const Contraction& contraction,
                                        const Scalar& value, int64_t longestPart, int group);

  /// The contraction's depth axes, in the order in which the product runs through them.
  Axes depth() const;
  int64_t taps() const { return product(extentsOf(taps_)).integer() * parts_; }
  int64_t parts() const { return parts_; }
  int64_t partLength() const { return product(extentsOf(channels_)).integer() / parts_; }
  /// The buffer's rows, apart from the one for padding.
  Scalar rows() const { return product(extentsOf(pixels_)) * parts_; }
  /// The row of zeros that stands for all padding; null if there is none.
  Scalar paddingRow() const { return isInside_.is(1) ? Scalar() : rows(); }
  /// Roughly, the size of the image with its padding over its size without.
  double paddedShare() const { return paddedShare_; }

  /// The row that a tap reads, in terms of the contraction's batch and row axes.
  Scalar rowAt(const Scalar& tap) const;

  /// Whether the product's rows are the pixels, in the same order.
  bool isMatrix(const Contraction& contraction) const {
    return same(varsOf(pixels_), varsOf(contraction.rows));
  }
  /// A buffer for this many rows, which is not yet declared.
  Buffer bufferFor(const ScheduleBuilder& builder, const Scalar& rows) const;
  /// Allocates the buffer, and clears the row for padding.
  Buffer allocate(ScheduleBuilder& builder) const;
  /// Fills the other rows.
  void copyInto(ScheduleBuilder& builder, const Buffer& buffer) const;
  /// Whether `element` can be read in whole vectors.
  bool hasContiguousChannels(ScheduleBuilder& builder) const;
  /// What `copyInto` would store at one place.
  Scalar element(const Scalar& row, const Scalar& channel) const;

 private:
  void addWindow(ScheduleBuilder& builder, const SlidingWindow& window, const Index& allAxes,
                 int64_t openSize);

  Axes pixels_, taps_, channels_;
  /// Over the pixels and the channels.
  Scalar value_;
  /// The pixel that a row's tap reads, and whether there is one.
  Index index_;
  Scalar isInside_ = true;
  int64_t parts_ = 1;
  double paddedShare_ = 1;
};

}  // namespace baton::schedule
