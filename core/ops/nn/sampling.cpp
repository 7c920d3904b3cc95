#include "core/ops/nn/sampling.h"

#include "core/ops/nn/indexing.h"

namespace baton::ops {

Taps Taps::single(const Scalar& coordinate) { return {{cast(kInt64, coordinate)}, {1}}; }

Taps Taps::linear(const Scalar& coordinate) {
  const Scalar base = cast(kInt64, floor(coordinate)), t = coordinate - floor(coordinate);
  return {{base, base + 1}, {1.0 - t, t}};
}

Taps Taps::cubic(const Scalar& coordinate, double alpha) {
  const Scalar base = cast(kInt64, floor(coordinate)), t = coordinate - floor(coordinate);
  const auto near = [&](const Scalar& d) { return ((alpha + 2) * d - (alpha + 3)) * d * d + 1.0; };
  const auto far = [&](const Scalar& d) { return alpha * d * (1.0 - d) * (1.0 - d); };
  return {{base - 1, base, base + 1, base + 2}, {far(t), near(t), near(1.0 - t), far(1.0 - t)}};
}

Taps Taps::clamped(const Scalar& extent) const {
  Taps taps = *this;
  for (Scalar& position : taps.positions) position = clamp(position, 0, extent - 1);
  return taps;
}

void forEachTap(const std::vector<Taps>& axes, FunctionRef<void(const Index&, const Scalar&)> visit) {
  if (axes.empty()) return visit({}, 1);
  const Taps& last = axes.back();
  forEachTap({axes.begin(), axes.end() - 1}, [&](const Index& tap, const Scalar& weight) {
    for (size_t i = 0; i < last.positions.size(); ++i)
      visit(concatenated(tap, {last.positions[i]}), weight * last.weights[i]);
  });
}

Scalar interpolate(const std::vector<Taps>& axes, loop::IndexFn pixel) {
  Scalar total;
  forEachTap(axes, [&](const Index& tap, const Scalar& weight) {
    total = total.isNull() ? pixel(tap) * weight : total + pixel(tap) * weight;
  });
  return total;
}

}  // namespace baton::ops
