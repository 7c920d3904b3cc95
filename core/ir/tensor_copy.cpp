// The strided copy behind every transpose and packing of weights.
#include <algorithm>
#include <cstring>

#include "core/ir/tensor.h"
#include "core/support/error.h"

namespace baton {
namespace {

/// An extent, and the distance in bytes between neighbours on each side.
struct CopyAxis {
  int64_t extent = 1, from = 0, to = 0;
};

/// Axes in the destination's order, with those that run on from each other joined.
std::vector<CopyAxis> joinedAxes(const Tensor& source, const Tensor& destination) {
  const int64_t width = source.dtype().bytes();
  std::vector<CopyAxis> axes, joined;
  for (int i = 0; i < source.rank(); ++i) {
    if (source.shape()[i] == 1) continue;
    axes.push_back({source.shape()[i], source.strides()[i] * width, destination.strides()[i] * width});
  }
  std::stable_sort(axes.begin(), axes.end(),
                   [](const CopyAxis& a, const CopyAxis& b) { return a.to > b.to; });
  for (const CopyAxis& axis : axes) {
    if (!joined.empty() && joined.back().from == axis.from * axis.extent &&
        joined.back().to == axis.to * axis.extent) {
      joined.back() = {joined.back().extent * axis.extent, axis.from, axis.to};
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

/// Copies in square tiles, so that both sides use whole cache lines. A `kWidth` of 0 means `width`.
template <size_t kWidth>
void copyPlane(const std::byte* from, std::byte* to, CopyAxis rows, CopyAxis columns, size_t width) {
  constexpr int64_t kTile = 32;
  for (int64_t row0 = 0; row0 < rows.extent; row0 += kTile) {
    for (int64_t column0 = 0; column0 < columns.extent; column0 += kTile) {
      const int64_t rowEnd = std::min(rows.extent, row0 + kTile);
      const int64_t columnEnd = std::min(columns.extent, column0 + kTile);
      for (int64_t row = row0; row < rowEnd; ++row) {
        for (int64_t column = column0; column < columnEnd; ++column) {
          std::memcpy(to + row * rows.to + column * columns.to,
                      from + row * rows.from + column * columns.from, kWidth ? kWidth : width);
        }
      }
    }
  }
}

}  // namespace

void Tensor::copyInto(Tensor destination) const {
  BATON_CHECK(destination.shape_ == shape_ && destination.dtype_ == dtype_, "a copy keeps shape and dtype");
  if (size_ == 0) return;
  std::vector<CopyAxis> axes = joinedAxes(*this, destination);
  const auto take = [&](std::vector<CopyAxis>::iterator axis) {
    const CopyAxis taken = *axis;
    axes.erase(axis);
    return taken;
  };
  int64_t width = dtype_.bytes();
  if (!axes.empty() && axes.back().from == width && axes.back().to == width)
    width *= take(axes.end() - 1).extent;
  const CopyAxis columns = axes.empty() ? CopyAxis() : take(axes.end() - 1);
  const auto nearer = [](const CopyAxis& a, const CopyAxis& b) {
    return std::abs(a.from) < std::abs(b.from);
  };
  const CopyAxis rows = axes.empty() ? CopyAxis() : take(std::min_element(axes.begin(), axes.end(), nearer));
  const auto copy = width == 1   ? copyPlane<1>
                    : width == 2 ? copyPlane<2>
                    : width == 4 ? copyPlane<4>
                    : width == 8 ? copyPlane<8>
                                 : copyPlane<0>;

  Shape index(axes.size(), 0);
  int64_t from = 0, to = 0;
  for (;;) {
    copy(data() + from, destination.mutableData() + to, rows, columns, width);
    int axis = static_cast<int>(axes.size()) - 1;
    for (; axis >= 0 && ++index[axis] == axes[axis].extent; --axis) {
      from -= (axes[axis].extent - 1) * axes[axis].from;
      to -= (axes[axis].extent - 1) * axes[axis].to;
      index[axis] = 0;
    }
    if (axis < 0) return;
    from += axes[axis].from;
    to += axes[axis].to;
  }
}

}  // namespace baton
