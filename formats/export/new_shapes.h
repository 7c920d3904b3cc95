// Working out the shape that a call should give at the new sizes, from what it gave at the old ones. Often
// there are several that might be meant, and only the calls that follow can tell; the likeliest comes first.
#pragma once

#include <map>

#include "core/ir/extent.h"
#include "core/ir/tensor.h"

namespace baton {

/// An extent, or a part of one, at the old sizes and at the new.
struct Factor {
  Extent old;
  Extent now;

  bool changes() const { return old.isConstant() && old != now; }
};
/// The factors of a tensor's extents, from the outermost on.
using Factors = std::vector<Factor>;

class NewShapes {
 public:
  /// Notes how a tensor's shape has changed.
  void observe(const Shape& old, const Shape& now);
  /// An axis that an earlier reshape made from several is taken apart again.
  Factors factorsOf(const Shape& old, const Shape& now) const;

  /// For a reshape of these factors that gave `old`. Each keeps a sample's elements in their order.
  /// `asWritten` is what the unchanged call gives now, if anything, and `inferred` the axis that it has -1
  /// for.
  static std::vector<Shape> ofReshape(const Factors& factors, const Shape& old, const Shape* asWritten,
                                      int inferred);
  /// Notes which of them was taken.
  void noteReshape(const Factors& factors, const Shape& old, const Shape& now);

  /// For a call that gave `old` from data whose shape has changed as shown. A broadcast keeps the data's
  /// extents, and a resize may scale them.
  std::vector<Shape> ofBroadcast(const Shape& oldData, const Shape& data, const Shape& old) const;
  std::vector<Shape> ofResize(const Shape& oldData, const Shape& data, const Shape& old) const;

 private:
  /// What an extent of this size has become elsewhere, on the same axis from the end if possible; else
  /// itself.
  int64_t counterpartOf(const Shape& old, size_t axis) const;

  /// By the old size, then by the axis from the end.
  std::map<int64_t, std::map<size_t, int64_t>> seen_;
  /// By the old and the new extent.
  std::map<std::pair<int64_t, int64_t>, Factors> merged_;
};

}  // namespace baton
