#include "core/ops/image/sampler.h"

#include "core/ops/nn/indexing.h"

namespace baton::ops {

Sampler::Sampler(Lowering& k, LayoutView view) : k_(k), view_(std::move(view)) {
  const Buffer& data = k.arg(0);
  const Index shape = view_.logicalShape(data.shape());
  grid_ = withoutEntry(shape, 1);
  pixels_ = k.allocate({product(grid_) + 1, shape[1]}, workingFloat(data.dtype()), "pixels");
  const Buffer numbering("grid", kInt64, grid_);
  k.forEach(concatenated(grid_, {shape[1]}), [&](const Index& at) {
    const Index pixel = entries(at, 0, grid_.size());
    k.store(pixels_, {numbering.position(pixel), at.back()},
            data.at(view_.storedIndex(withInserted(pixel, 1, at.back()))));
  });
  k.forEach({shape[1]}, [&](const Index& at) { k.store(pixels_, {product(grid_), at[0]}, 0); });
}

Scalar Sampler::rowOf(const Scalar& image, const Index& position) const {
  const Index pixel = concatenated({image}, position);
  Scalar row = 0, inside = true;
  for (size_t axis = 0; axis < grid_.size(); ++axis) {
    row = row * grid_[axis] + pixel[axis];
    inside = inside && inRange(pixel[axis], grid_[axis]);
  }
  return select(inside, row, product(grid_));
}

void Sampler::define(Opcode combiner, FunctionRef<Index(const Index&)> extents,
                     FunctionRef<Sample(const Index&, const Index&)> sample) {
  const Index points = withoutEntry(view_.logicalShape(k_.output().shape), 1), channels{pixels_.dim(1)};
  const Buffer values = k_.allocate(concatenated(points, channels), pixels_.dtype(), "samples");
  k_.forEach(points, [&](const Index& point) {
    const Index counts = extents(point);
    if (!counts.empty()) {
      k_.forEach(channels, [&](const Index& at) {
        k_.store(values, concatenated(point, at), identityOf(combiner, values.dtype()));
      });
    }
    k_.nest(counts, [&](const Index& position) {
      const Sample taken = sample(point, position);
      Index rows, weights;
      forEachTap(taken.axes, [&](const Index& tap, const Scalar& weight) {
        rows.push_back(k_.let(rowOf(taken.image, tap), "row"));
        weights.push_back(k_.let(cast(values.dtype(), weight * taken.weight), "weight"));
      });
      k_.forEach(channels, [&](const Index& at) {
        Scalar value = pixels_(rows[0], at[0]) * weights[0];
        for (size_t i = 1; i < rows.size(); ++i) value = fma(pixels_(rows[i], at[0]), weights[i], value);
        const Index target = concatenated(point, at);
        k_.store(values, target, counts.empty() ? value : binary(combiner, values.at(target), value));
      });
    });
  });
  view_.define(k_, [&](const Index& at) { return values.at(concatenated(withoutEntry(at, 1), {at[1]})); });
}

}  // namespace baton::ops
