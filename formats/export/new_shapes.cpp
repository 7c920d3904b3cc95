#include "formats/export/new_shapes.h"

#include <algorithm>

#include "formats/export/samples.h"

namespace baton {
namespace {

/// How many elements lay between two positions of a factor at the old sizes.
Extent distanceOf(const Factors& factors, size_t position) {
  Extent distance = 1;
  for (const Factor& factor : std::span(factors).subspan(position + 1)) distance = distance * factor.old;
  return distance;
}

/// The part of an axis that lies inside the factor, if the axis holds all of that; else unknown.
Extent innerPart(const Shape& shape, int axis, Extent distance, Extent factor) {
  const Extent inner = exactlyDivided(distance, strideOf(shape, axis));
  return exactlyDivided(Extent::ofDim(shape[axis]), inner * factor).isUnknown() ? Extent::unknown() : inner;
}

/// The axes of the old result that may take a factor's change.
std::vector<int> axesFor(const Factor& factor, Extent distance, const Shape& shape, int inferred) {
  const int rank = static_cast<int>(shape.size());
  std::vector<int> axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (!innerPart(shape, axis, distance, factor.old).isUnknown()) axes.push_back(axis);
  }
  // A factor of 1 may be an axis of its own, or the end of either axis that it lay between. Layers work along
  // the last axis, and the heads of attention come inside the batch, so the later axis is likelier unless it
  // is last.
  std::ranges::stable_sort(axes, {}, [&](int axis) {
    return shape[axis] == 1   ? std::tuple(0, axis)
           : axis == rank - 1 ? std::tuple(3, 0)
                              : std::tuple(axis == inferred ? 1 : 2, -axis);
  });
  if (!axes.empty() || !distance.isConstant()) return axes;
  // The factor is split, as rows are into windows. There will be more windows, and not larger ones.
  for (int axis = 0; axis < rank; ++axis) {
    const Extent stride = strideOf(shape, axis), scaled = Extent::ofDim(shape[axis]) * factor.now;
    const bool overlaps = stride.isConstant() && shape[axis] > 0 &&
                          stride.constant() < distance.constant() * factor.old.constant() &&
                          stride.constant() * shape[axis] > distance.constant();
    if (overlaps && (!scaled.isConstant() || scaled % factor.old == Extent(0))) axes.push_back(axis);
  }
  return axes;
}

int64_t scaled(int64_t dim, const Factor& factor) {
  const Extent extent = Extent::ofDim(dim), rest = exactlyDivided(extent, factor.old);
  return (rest.isUnknown() ? extent * factor.now / factor.old : rest * factor.now).dim();
}

std::vector<Shape> distinct(std::vector<Shape> shapes) {
  std::vector<Shape> kept;
  for (Shape& shape : shapes) {
    if (std::ranges::count(kept, shape) == 0) kept.push_back(std::move(shape));
  }
  return kept;
}

}  // namespace

void NewShapes::observe(const Shape& old, const Shape& now) {
  for (size_t axis = 0; axis < old.size() && old.size() == now.size(); ++axis) {
    if (old[axis] > 1 && old[axis] != now[axis] && now[axis] != kAnyDim)
      seen_[old[axis]].try_emplace(old.size() - axis, now[axis]);
  }
}

int64_t NewShapes::counterpartOf(const Shape& old, size_t axis) const {
  const auto sizes = seen_.find(old[axis]);
  if (sizes == seen_.end()) return old[axis];
  const auto alike = sizes->second.find(old.size() - axis);
  return (alike == sizes->second.end() ? sizes->second.begin() : alike)->second;
}

Factors NewShapes::factorsOf(const Shape& old, const Shape& now) const {
  Factors factors;
  for (size_t axis = 0; axis < old.size(); ++axis) {
    const auto parts = merged_.find({old[axis], now[axis]});
    if (parts == merged_.end()) factors.push_back({Extent::ofDim(old[axis]), Extent::ofDim(now[axis])});
    if (parts != merged_.end()) factors.insert(factors.end(), parts->second.begin(), parts->second.end());
  }
  return factors;
}

std::vector<Shape> NewShapes::ofReshape(const Factors& factors, const Shape& old, const Shape* asWritten,
                                        int inferred) {
  // Each that is tried may mean typing the calls after it again.
  constexpr size_t kMostShapes = 8;
  std::vector<Shape> shapes{old};
  for (size_t i = 0; i < factors.size(); ++i) {
    if (!factors[i].changes()) continue;
    std::vector<Shape> next;
    for (const Shape& shape : shapes) {
      for (const int axis : axesFor(factors[i], distanceOf(factors, i), old, inferred))
        next.emplace_back(shape)[axis] = scaled(shape[axis], factors[i]);
    }
    next.resize(std::min(next.size(), kMostShapes));
    shapes = std::move(next);
  }
  // `[1, -1]` gives a row for each sample, though as written it would give one long row.
  const auto unitsChanged = [&](const Shape& shape) {
    int count = 0;
    for (size_t axis = 0; axis < old.size(); ++axis) count += old[axis] == 1 && shape[axis] != 1 ? 1 : 0;
    return count;
  };
  const auto written = asWritten ? std::ranges::find(shapes, *asWritten) : shapes.end();
  if (written != shapes.end() && unitsChanged(*written) >= unitsChanged(shapes.front()))
    std::rotate(shapes.begin(), written, written + 1);
  return shapes;
}

void NewShapes::noteReshape(const Factors& factors, const Shape& old, const Shape& now) {
  for (int axis = 0; axis < std::ssize(old); ++axis) {
    Factors parts;
    Extent outer = Extent::ofDim(old[axis]), size = 1;
    for (size_t i = 0; i < factors.size() && old[axis] != now[axis]; ++i) {
      const Extent inner = factors[i].changes() ? innerPart(old, axis, distanceOf(factors, i), factors[i].old)
                                                : Extent::unknown();
      if (inner.isUnknown()) continue;
      const Extent gap = exactlyDivided(std::exchange(outer, inner), inner * factors[i].old);
      parts.insert(parts.end(), {{gap, gap}, factors[i]});
      size = size * gap * factors[i].now;
    }
    parts.push_back({outer, outer});
    std::erase_if(parts, [](const Factor& part) { return part.old == Extent(1) && !part.changes(); });
    if (parts.size() > 1 && (size * outer).dim() == now[axis])
      merged_[{old[axis], now[axis]}] = std::move(parts);
  }
}

std::vector<Shape> NewShapes::ofBroadcast(const Shape& oldData, const Shape& data, const Shape& old) const {
  Shape kept = old, changed = old;
  for (size_t axis = 0; axis < old.size(); ++axis) {
    const size_t back = old.size() - axis;
    const bool isOwn = back <= data.size() && oldData[data.size() - back] == old[axis];
    changed[axis] = isOwn ? kept[axis] = data[data.size() - back] : counterpartOf(old, axis);
  }
  // Another extent may have been equal to the old size by chance.
  std::vector<Shape> shapes{changed};
  for (size_t axis = old.size(); axis-- > 0;) shapes.emplace_back(changed)[axis] = kept[axis];
  shapes.push_back(kept);
  return distinct(std::move(shapes));
}

std::vector<Shape> NewShapes::ofResize(const Shape& oldData, const Shape& data, const Shape& old) const {
  Shape kept = old, matched = old, proportional = old;
  for (size_t axis = 0; axis < old.size(); ++axis) {
    if (oldData[axis] == old[axis]) kept[axis] = matched[axis] = proportional[axis] = data[axis];
    if (oldData[axis] == old[axis] || old[axis] < 0) continue;
    if (oldData[axis] > 0 && old[axis] % oldData[axis] == 0)
      proportional[axis] = scaled(old[axis], {oldData[axis], Extent::ofDim(data[axis])});
    // A decoder resizes to the size of an earlier layer.
    matched[axis] = seen_.contains(old[axis]) ? counterpartOf(old, axis) : proportional[axis];
  }
  return distinct({matched, proportional, kept});
}

}  // namespace baton
