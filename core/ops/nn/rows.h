// Statistics over some axes of a tensor, as softmax and the normalisations need them.
#pragma once

#include <algorithm>

#include "core/loop/builder.h"
#include "core/ops/nn/indexing.h"

namespace baton::ops {

/// A row is the set of elements whose indices differ only on `axes`.
struct Rows {
  Index shape;
  std::vector<int> axes;

  Scalar length() const { return product(picked(shape, axes)); }

  /// A buffer with one element for each row: the fold of `element` over it, passed through `finish`.
  Buffer fold(loop::Builder& builder, Opcode combiner, loop::IndexFn element, Symbol name,
              FunctionRef<Scalar(const Scalar&)> finish) const {
    const std::vector<int> kept = keptAxes();
    const auto row = [&](const Index& at) {
      return finish(reduce(combiner, picked(shape, axes), [&](const Index& r) {
        return element(withEntries(withEntries(shape, kept, at), axes, r));
      }));
    };
    return builder.compute(picked(shape, kept), row, name);
  }
  Buffer fold(loop::Builder& builder, Opcode combiner, loop::IndexFn element, Symbol name) const {
    return fold(builder, combiner, element, name, [](const Scalar& value) { return value; });
  }

  /// The element of a `fold` for the row that `at` lies in.
  Scalar read(const Buffer& folded, const Index& at) const { return folded.at(picked(at, keptAxes())); }

 private:
  std::vector<int> keptAxes() const {
    std::vector<int> kept;
    for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
      if (std::find(axes.begin(), axes.end(), axis) == axes.end()) kept.push_back(axis);
    }
    return kept;
  }
};

}  // namespace baton::ops
