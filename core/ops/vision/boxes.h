// What the object-detection operators share: boxes, greedy suppression, and packing the survivors.
#pragma once

#include <array>
#include <functional>

#include "core/ops/lowering.h"

namespace baton::ops {

/// Two opposite corners: the low one's two coordinates, then the high one's.
struct Box {
  std::array<Scalar, 4> corners;

  /// Four elements that follow each other from `first` on the buffer's last axis.
  static Box read(const Buffer& buffer, const Index& row, const Scalar& first = 0);
  /// With its corners exchanged where they are the wrong way round.
  Box ordered() const;
  /// The area of the intersection over that of the union; 0 if the union is empty.
  Scalar overlap(const Box& other) const;
  Scalar corner(const Scalar& which) const;
};

/// A function of a row, and a position in it.
using PlaceFn = std::function<Scalar(const Scalar& row, const Scalar& position)>;

/// Non-maximum suppression of rows of candidates, each ordered from best to worst.
struct Suppression {
  Scalar rows;
  Scalar length;
  /// The most candidates that a row may keep.
  Scalar limit;
  std::function<Box(const Scalar& row, const Scalar& position)> box;
  PlaceFn eligible;
  /// Whether an overlap is enough to drop the worse box.
  std::function<Scalar(const Scalar& overlap)> excessive;
  /// If given, a box only drops those with its own label, and one whose label is negative drops none.
  PlaceFn label;

  /// A bool buffer of shape (rows, length) that marks the candidates that stay.
  Buffer run(Lowering& k) const;
};

/// The positions in each row for which a test holds, moved to the front of the row.
struct Packed {
  Packed(Lowering& k, const Scalar& rows, const Scalar& length, const PlaceFn& keeps);

  /// `value(source)` for a slot that is filled, and `filler` for any other, even past the row's end.
  Scalar at(const Scalar& row, const Scalar& slot, FunctionRef<Scalar(const Scalar& source)> value,
            const Scalar& filler) const;

  /// int32, of shape (rows, length); 0 past a row's count.
  Buffer sources;
  /// int32, of shape (rows).
  Buffer counts;
};

/// Requires an attribute to name the first of `width` columns among `columns`, or to be negative if
/// `optional`.
void requireColumn(OpContext& ctx, std::string_view attr, const Scalar& columns, int width = 1,
                   bool optional = false);

}  // namespace baton::ops
