#include "core/ops/image/sampling.h"

#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

Scalar interpolateFrom(const std::vector<Taps>& axes, const Index& chosen, loop::IndexFn pixel) {
  if (chosen.size() == axes.size()) return pixel(chosen);
  const Taps& taps = axes[chosen.size()];
  Scalar total;
  for (size_t i = 0; i < taps.positions.size(); ++i) {
    const Scalar term =
        interpolateFrom(axes, concatenated(chosen, {taps.positions[i]}), pixel) * taps.weights[i];
    total = i == 0 ? term : total + term;
  }
  return total;
}

}  // namespace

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

Scalar interpolate(const std::vector<Taps>& axes, loop::IndexFn pixel) {
  return interpolateFrom(axes, {}, pixel);
}

}  // namespace baton::ops
