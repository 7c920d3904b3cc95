#include "core/ops/image/resize.h"

#include "core/loop/simplify.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/nn/sampling.h"

namespace baton::ops {
namespace {

/// A coordinate as an exact ratio of integers. The denominator is above 0.
struct Fraction {
  Scalar numerator;
  Scalar denominator;

  /// `mode` is one of the four that ONNX has.
  Scalar rounded(std::string_view mode) const {
    if (mode == "floor") return floorDiv(numerator, denominator);
    if (mode == "ceil") return floorDiv(numerator + denominator - 1, denominator);
    const int lossOfTies = mode == "round_prefer_floor" ? 1 : 0;
    return floorDiv(2 * numerator + denominator - lossOfTies, 2 * denominator);
  }
};

/// How one spatial axis of the result maps to the input's.
struct AxisMap {
  const Resize& resize;
  size_t axis;
  Scalar input;
  Scalar output;

  bool crops() const { return resize.transformation == "tf_crop_and_resize"; }

  /// In float32, as in TVM.
  Scalar coordinate(const Scalar& position) const {
    const Scalar x = cast(kFloat32, position), scale = cast(kFloat32, input) / cast(kFloat32, output);
    const Scalar last = cast(kFloat32, input - 1), steps = cast(kFloat32, max(output - 1, 1));
    const std::string& mode = resize.transformation;
    if (mode == "asymmetric") return scale * x;
    if (mode == "align_corners") return last / steps * x;
    if (mode == "tf_half_pixel_for_nn") return (x + 0.5) * scale;
    if (!crops()) return select(mode == "half_pixel" || output > 1, (x + 0.5) * scale - 0.5, 0.0);
    const Scalar start = cast(kFloat32, resize.region[axis]);
    const Scalar end = cast(kFloat32, resize.region[axis + resize.region.size() / 2]);
    return select(output > 1, start * last + x * (end - start) * last / steps, 0.5 * (start + end) * last);
  }

  /// For an axis that is not cropped.
  Fraction exactCoordinate(const Scalar& position) const {
    const std::string& mode = resize.transformation;
    if (mode == "asymmetric") return {position * input, max(output, 1)};
    if (mode == "align_corners") return {position * (input - 1), max(output - 1, 1)};
    const Scalar centre = (2 * position + 1) * input, halves = 2 * max(output, 1);
    if (mode == "tf_half_pixel_for_nn") return {centre, halves};
    return {select(mode == "half_pixel" || output > 1, centre - output, 0), halves};
  }

  /// TVM's own two ways to round keep its float32 errors. In ONNX's, no error may decide a tie.
  Scalar nearest(const Scalar& position) const {
    // The slack keeps a coordinate that should be whole from falling on the wrong side.
    constexpr double kSlack = 1e-5;
    const std::string& mode = resize.rounding;
    if (!mode.empty() && mode != "round" && !crops()) return exactCoordinate(position).rounded(mode);
    const Scalar x = coordinate(position);
    if (mode == "round" || (mode.empty() && resize.transformation == "align_corners")) return round(x);
    if (mode == "round_prefer_floor") return ceil(x - 0.5);
    if (mode == "round_prefer_ceil") return floor(x + 0.5);
    return mode == "ceil" ? ceil(x - kSlack) : floor(x + kSlack);
  }

  /// The number of times that nearest resizing repeats each pixel, if it does nothing else.
  std::optional<int64_t> repeats() const {
    const bool floors = resize.rounding.empty() || resize.rounding == "floor";
    const bool exact = resize.transformation == "asymmetric"
                           ? floors
                           : resize.transformation == "half_pixel" && resize.rounding.starts_with("round");
    if (!exact) return std::nullopt;
    if (input.isConstant())
      return (input > 0 && output >= input && output % input == 0).is(1) ? (output / input).known()
                                                                         : std::nullopt;
    // An open extent is repeated if the result's is a multiple of it.
    constexpr int64_t kMostRepeats = 16;
    loop::Simplifier simplifier;
    for (int64_t times = 1; times <= kMostRepeats; ++times) {
      if (simplifier(output - input * times).is(0)) return times;
    }
    return std::nullopt;
  }

  Taps taps(const Scalar& position) const {
    if (resize.method == "nearest_neighbor") return Taps::single(nearest(position)).clamped(input);
    const Scalar x = coordinate(position);
    if (!resize.method.ends_with("cubic")) return Taps::linear(x).clamped(input);
    Taps taps = Taps::cubic(x, resize.cubicAlpha);
    if (resize.cubicExclude) {
      Scalar total = 0;
      for (size_t i = 0; i < taps.weights.size(); ++i) {
        taps.weights[i] = select(inRange(taps.positions[i], input), taps.weights[i], 0.0);
        total = total + taps.weights[i];
      }
      for (Scalar& weight : taps.weights) weight = weight / total;
    }
    return taps.clamped(input);
  }
};

/// An axis's taps, worked out once for each position on it and not for each element.
class TapTable {
 public:
  TapTable(Lowering& k, const AxisMap& map) : nearest_(map.resize.method == "nearest_neighbor") {
    if (nearest_) repeats_ = map.repeats();
    for (size_t i = 0; !repeats_ && i < map.taps(0).positions.size(); ++i) {
      positions_.push_back(k.compute(
          {map.output}, [&](const Index& at) { return cast(kInt32, map.taps(at[0]).positions[i]); },
          "position"));
      if (nearest_) continue;
      weights_.push_back(
          k.compute({map.output}, [&](const Index& at) { return map.taps(at[0]).weights[i]; }, "weight"));
    }
  }

  Taps operator()(const Scalar& position) const {
    if (nearest_) return Taps::single(repeats_ ? position / *repeats_ : positions_[0](position));
    Taps taps;
    for (const Buffer& table : positions_) taps.positions.push_back(table(position));
    for (const Buffer& table : weights_) taps.weights.push_back(table(position));
    return taps;
  }

 private:
  bool nearest_;
  std::optional<int64_t> repeats_;
  std::vector<Buffer> positions_;
  std::vector<Buffer> weights_;
};

}  // namespace

void Resize::define(Lowering& k, const LayoutView& view) const {
  const Buffer& data = k.arg(0);
  const Index input = view.logicalShape(data.shape()), output = view.logicalShape(k.output().shape);
  std::vector<AxisMap> maps;
  std::vector<TapTable> tables;
  for (size_t axis = 0; axis + 2 < input.size(); ++axis) {
    maps.push_back({*this, axis, input[axis + 2], output[axis + 2]});
    tables.emplace_back(k, maps.back());
  }
  const bool nearest = method == "nearest_neighbor";
  // Interpolation is separable, so each axis but the first is resized by a stage of its own.
  Buffer source = data;
  const auto sample = [&](const Index& at, size_t axis) {
    return interpolate({tables[axis](at[axis + 2])}, [&](const Index& tap) {
      return cast(workingFloat(data.dtype()), source.at(view.storedIndex(withEntry(at, axis + 2, tap[0]))));
    });
  };
  for (size_t axis = maps.size() - 1; axis > 0 && !nearest; --axis) {
    const Index shape = withEntry(view.logicalShape(source.shape()), axis + 2, output[axis + 2]);
    source = k.compute(view.storedShape(shape),
                       [&](const Index& at) { return sample(view.logicalIndex(at), axis); });
  }
  view.define(k, [&](const Index& at) {
    Index closest = at;
    Scalar outside = false;
    for (const AxisMap& map : maps) {
      const Scalar &position = at[map.axis + 2], x = map.coordinate(position);
      closest[map.axis + 2] = tables[map.axis](position).positions[0];
      if (map.crops()) outside = outside || x < 0.0 || x > cast(kFloat32, map.input - 1);
    }
    const DType dtype = k.output().dtype;
    return select(outside, cast(dtype, extrapolation),
                  cast(dtype, nearest ? data.at(view.storedIndex(closest)) : sample(at, 0)));
  });
}

}  // namespace baton::ops
