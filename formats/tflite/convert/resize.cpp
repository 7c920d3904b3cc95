// Resampling images.
#include <algorithm>
#include <array>
#include <cmath>

#include "formats/tflite/convert/quantized.h"

namespace baton::tflite {
namespace {

/// How the positions along one axis of the result map to those of the input.
struct Sampling {
  int64_t from;
  int64_t to;
  bool alignsCorners;
  bool usesCentres;

  int64_t spanOf(int64_t extent) const { return alignsCorners && to > 1 ? extent - 1 : extent; }
  float step() const { return static_cast<float>(spanOf(from)) / static_cast<float>(spanOf(to)); }
};

struct Resize {
  std::array<Sampling, 2> axes;

  /// `field` is the option `align_corners`, which `half_pixel_centers` follows.
  Resize(const Layer& layer, int field) {
    // The tables of positions are made here, so their length is limited.
    constexpr int64_t kMostPixels = 1 << 16;
    const Integers sizes = layer.constants(1, 2);
    for (int i = 0; i < 2; ++i) {
      axes[i] = {fixedExtent(ofRank(layer[0], 4).dim(i + 1)), sizes[i], layer.options.flag(field),
                 layer.options.flag(field + 1)};
      if (std::min(axes[i].from, axes[i].to) < 1 || std::max(axes[i].from, axes[i].to) > kMostPixels)
        throw Refusal("it cannot resize {} pixels to {}", axes[i].from, axes[i].to);
    }
  }

  Attrs attrs(const char* method, const char* withCentres) const {
    const char* mode = axes[0].alignsCorners ? "align_corners"
                       : axes[0].usesCentres ? withCentres
                                             : "asymmetric";
    return {{"size", Integers{axes[0].to, axes[1].to}},
            {"layout", "NHWC"},
            {"method", method},
            {"coordinate_transformation_mode", mode}};
  }
};

Value picked(const Layer& layer, Value x, const Integers& positions, int axis) {
  return take(x, layer.table(Tensor::ofIntegers(kInt32, {std::ssize(positions)}, positions), "positions"),
              axis);
}

Value convertNearest(const Layer& layer) {
  const Resize resize(layer, 0);
  std::array<Integers, 2> positions;
  bool isExact = !resize.axes[0].alignsCorners || !resize.axes[0].usesCentres;
  for (int i = 0; i < 2; ++i) {
    const Sampling& axis = resize.axes[i];
    for (int64_t at = 0; at < axis.to; ++at) {
      const float place = (static_cast<float>(at) + (axis.usesCentres ? 0.5F : 0)) * axis.step();
      positions[i].push_back(
          std::min(static_cast<int64_t>(axis.alignsCorners ? std::round(place) : place), axis.from - 1));
      const int64_t halves = (2 * at + axis.usesCentres) * axis.spanOf(axis.from) +
                             (axis.alignsCorners ? axis.spanOf(axis.to) : 0);
      isExact = isExact && positions[i].back() == halves / (2 * axis.spanOf(axis.to));
    }
  }
  // Where float32 puts a position on the other side of a pixel's edge, only a list of positions agrees.
  if (!isExact) return picked(layer, picked(layer, layer[0], positions[0], 1), positions[1], 2);
  const Attrs attrs = resize.attrs("nearest_neighbor", "tf_half_pixel_for_nn");
  return call("image.resize2d", {layer[0]},
              attrs.with("rounding_method", resize.axes[0].alignsCorners ? "round" : "floor"));
}

/// The two pixels that each position lies between, and its distance from the first.
struct Neighbours {
  Integers before;
  Integers after;
  std::vector<double> distances;

  /// `unit` is the distance between two pixels.
  void add(double place, double unit, int64_t extent) {
    before.push_back(std::clamp<int64_t>(std::llround(std::floor(place / unit)), 0, extent - 1));
    after.push_back(std::clamp<int64_t>(std::llround(std::ceil(place / unit)), 0, extent - 1));
    distances.push_back(place - unit * static_cast<double>(before.back()));
  }
  Value distancesAlong(const Layer& layer, int axis, DType dtype) const {
    Shape shape(4 - axis, 1);
    shape[0] = std::ssize(distances);
    return layer.table(Tensor::ofReals(kFloat64, shape, distances).converted(dtype), "distances");
  }
};

/// Signed integers are weighed in steps of 1/1024 along each axis, and rounded once.
Value bilinearInFixedPoint(const Layer& layer, const Resize& resize) {
  constexpr int64_t kBits = 10, kUnit = 1 << kBits;
  const DType dtype = layer[0].dtype(), wide = dtype.bits == 8 ? kInt32 : kInt64;
  Value x = converted(layer[0], wide);
  for (int i = 0; i < 2; ++i) {
    const Sampling& axis = resize.axes[i];
    const int64_t step = (kUnit * axis.spanOf(axis.from) + axis.spanOf(axis.to) / 2) / axis.spanOf(axis.to);
    Neighbours near;
    for (int64_t at = 0; at < axis.to; ++at) {
      const int64_t place = at * step + (axis.usesCentres ? step / 2 - kUnit / 2 : 0);
      near.add(static_cast<double>(place), kUnit, axis.from);
    }
    const Value first = picked(layer, x, near.before, i + 1);
    x = first * kUnit +
        (picked(layer, x, near.after, i + 1) - first) * near.distancesAlong(layer, i + 1, wide);
  }
  return applied({x}, [&](const Index& at) { return cast(dtype, fixed::shiftedRight(at[0], 2 * kBits)); });
}

/// uint8 is weighed in float32, and a sum near a tie depends on every rounding on the way.
Value bilinearInFloats(const Layer& layer, const Resize& resize) {
  std::array<Neighbours, 2> near;
  for (int i = 0; i < 2; ++i) {
    const Sampling& axis = resize.axes[i];
    const float offset = axis.usesCentres ? 0.5F : 0;
    for (int64_t at = 0; at < axis.to; ++at)
      near[i].add((static_cast<float>(at) + offset) * axis.step() - offset, 1, axis.from);
  }
  const Value x = converted(layer[0], kFloat32);
  const Value down = near[0].distancesAlong(layer, 1, kFloat32),
              right = near[1].distancesAlong(layer, 2, kFloat32);
  const Values rows{picked(layer, x, near[0].before, 1) * (1 - down),
                    picked(layer, x, near[0].after, 1) * down};
  Value total;
  for (const bool isRight : {false, true}) {
    for (const Value row : rows) {
      const Value term =
          picked(layer, row, isRight ? near[1].after : near[1].before, 2) * (isRight ? right : 1 - right);
      // No term comes near these bounds, which keep a compiler from fusing the product with the sum.
      const Value rounded = clip(term, -1024, 1024);
      total = total ? total + rounded : rounded;
    }
  }
  return converted(total + 0.5, kUInt8);
}

Value convertBilinear(const Layer& layer) {
  const Resize resize(layer, 2);
  if (layer[0].dtype().isFloat())
    return call("image.resize2d", {layer[0]}, resize.attrs("linear", "half_pixel"));
  return layer[0].dtype() == kUInt8 ? bilinearInFloats(layer, resize) : bilinearInFixedPoint(layer, resize);
}

}  // namespace

void addResize(Converters& all) {
  all["RESIZE_BILINEAR"] = convertBilinear;
  all["RESIZE_NEAREST_NEIGHBOR"] = convertNearest;
}

}  // namespace baton::tflite
