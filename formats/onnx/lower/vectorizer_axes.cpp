// Moving a tensor's axes to where the grid has them.
#include <algorithm>
#include <bit>
#include <numeric>

#include "formats/onnx/lower/vectorizer.h"

namespace baton::onnx::lower {

Vectorizer::Labels Vectorizer::labelsOf(AxisSet axes) {
  Labels labels = alignedLabels(axes, std::bit_width(axes));
  std::erase(labels, kUnit);
  return labels;
}

Vectorizer::Labels Vectorizer::alignedLabels(AxisSet axes, int rank) {
  Labels labels;
  for (int position = rank; position-- > 0;) labels.push_back((axes >> position) & 1 ? position : kUnit);
  return labels;
}

Exprs Vectorizer::sizesOf(const Labels& labels) const {
  Exprs sizes;
  for (const int label : labels) sizes.push_back(label == kUnit ? e_.scalar(1) : grid_[label].size);
  return sizes;
}

/// An axis that is wanted, and that the tensor lacks, gets extent 1.
Expr Vectorizer::arranged(const Expr& tensor, const Labels& have, const Labels& want) {
  Shape order, dropped, added, shape;
  for (int64_t axis = 0; axis < std::ssize(have); ++axis) {
    if (have[axis] == kUnit) dropped.push_back(axis);
  }
  bool movesElements = false;
  int64_t latest = -1;
  for (const int label : want) {
    const int64_t axis = std::ranges::find(have, label) - have.begin();
    const bool isNew = label == kUnit || axis == std::ssize(have);
    (isNew ? added : order).push_back(isNew ? std::ssize(shape) : axis);
    shape.push_back(isNew ? 1 : shapeOf(tensor)[axis]);
    if (shape.back() != 1) movesElements |= axis < std::exchange(latest, axis);
  }
  const bool isReshapable = std::ranges::count_if(shape, [](int64_t dim) { return dim < 0; }) <= 1;
  if (!movesElements && (isReshapable || shape == shapeOf(tensor))) return e_.reshape(tensor, shape);
  order.insert(order.begin(), dropped.begin(), dropped.end());
  const Expr moved = e_.transpose(tensor, order);
  if (isReshapable) return e_.reshape(moved, shape);
  std::iota(dropped.begin(), dropped.end(), 0);
  return e_.unsqueeze(e_.squeeze(moved, dropped), added);
}

/// Leading axes of extent 1 stay as far as the grid has room, which saves a reshape.
Expr Vectorizer::aligned(const Expr& tensor, const Labels& have) {
  AxisSet axes = 0;
  for (const int label : have) axes |= label == kUnit ? 0 : AxisSet{1} << label;
  const int rank =
      std::max<int>(std::bit_width(axes), std::min(rankOf(tensor), static_cast<int>(grid_.size())));
  return arranged(tensor, have, alignedLabels(axes, rank));
}

Expr Vectorizer::along(const loop::Scalar& value, const Labels& labels) {
  const Expr tensor = spread(value);
  // Outside all loops a whole tensor may stand for a scalar, as it does for an elementwise operator.
  if (grid_.empty()) return tensor;
  const AxisSet axes = dependenceOf(value).axes;
  const Expr ordered = arranged(tensor, alignedLabels(axes, rankOf(tensor)), labels);
  const bool isWhole = std::ranges::all_of(labels, [&](int label) {
    return label == kUnit || ((axes >> label) & 1) || grid_[label].extent.is(1);
  });
  return isWhole ? ordered : e_.expand(ordered, sizesOf(labels));
}

}  // namespace baton::onnx::lower
