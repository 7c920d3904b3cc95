#include "core/analysis/transposes.h"

#include <algorithm>
#include <numeric>

#include "core/analysis/calls.h"

namespace baton {

Shape transposeAxes(const Call& call) {
  const int rank = call.arg(0)->type().rank();
  Shape axes = call.read().integers("axes");
  for (int64_t& axis : axes) axis = wrapAxis(axis, rank);
  if (!axes.empty()) return axes;
  axes = identityPermutation(rank);
  return {axes.rbegin(), axes.rend()};
}

Shape permuted(const Shape& values, const Shape& axes) {
  Shape result;
  for (const int64_t axis : axes) result.push_back(values[axis]);
  return result;
}

Shape inversePermutation(const Shape& axes) {
  Shape inverse(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) inverse[axes[i]] = static_cast<int64_t>(i);
  return inverse;
}

Shape identityPermutation(int rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Shape movingAxis(int axis, int position, int rank) {
  Shape axes = identityPermutation(rank);
  axes.erase(axes.begin() + axis);
  axes.insert(axes.begin() + position, axis);
  return axes;
}

bool movesNothing(const Call& call) {
  if (call.op->name == "layout_transform")
    return call.read().text("src_layout") == call.read().text("dst_layout");
  const Shape axes = transposeAxes(call), &shape = call.arg(0)->type().shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    if (std::cmp_not_equal(axes[i], i) && (shape[i] != 1 || shape[axes[i]] != 1)) return false;
  }
  return true;
}

Shape mergedAxes(const Call& second, const Call& first) {
  return permuted(transposeAxes(first), transposeAxes(second));
}

bool undoesTranspose(const Call& second, const Call& first) {
  if (second.op != first.op || second.type() != first.arg(0)->type()) return false;
  if (second.op->name == "transpose") return std::ranges::is_sorted(mergedAxes(second, first));
  // A last block that is not full gets padded, which an open extent would hide.
  const bool padsNothing =
      second.type().isStatic() && elementCount(first.type().shape()) == elementCount(second.type().shape());
  return padsNothing && second.read().text("src_layout") == first.read().text("dst_layout") &&
         second.read().text("dst_layout") == first.read().text("src_layout");
}

}  // namespace baton
