// Resampling a tensor to other extents.
#include <algorithm>

#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

Scalar real(const Scalar& number) { return cast(kFloat64, number); }

/// The float64 value with only the precision of float32.
Value roundedToSingle(Value x) { return converted(converted(x, kFloat32), kFloat64); }

/// How one axis changes. The scale and the region are float64.
struct Stretch {
  int axis;
  Scalar input;
  Scalar output;
  Scalar scale;
  Scalar regionStart = 0.0;
  Scalar regionEnd = 1.0;
  /// The scale is the ratio of the extents, so it says nothing more than they do.
  bool isExact = true;

  bool changes() const { return !(same(input, output) && isExact && regionStart.is(0) && regionEnd.is(1)); }
};

class Resize {
 public:
  explicit Resize(Layer& layer) : layer_(layer), isOld_(layer.opset < 11 || layer.op() == "Upsample") {
    mode_ = layer.choice("mode", {"nearest", "linear", "bilinear", "cubic"});
    if (mode_ == "bilinear") mode_ = "linear";
    mapping_ =
        isOld_ ? "asymmetric"
               : layer.choice("coordinate_transformation_mode",
                              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                               "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"});
    rounding_ = layer.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    smooths_ = layer.flag("antialias") && mode_ != "nearest";
    for (const int64_t axis : layer.integers("axes", axisRange(0, layer[0].rank()))) {
      stretches_.push_back({layer[0].axis(axis), layer[0].dim(axis)});
    }
    const bool hasSizes = layer.has(3) && !layer[3].size().is(0);
    if (hasSizes) {
      readSizes();
    } else {
      readScales();
    }
    if (mapping_ == "tf_crop_and_resize" && layer.has(1)) readRegion();
    if (mapping_ != "tf_crop_and_resize") ignoreIdleScales();
    std::erase_if(stretches_, [](const Stretch& stretch) { return !stretch.changes(); });
  }

  Value convert() {
    Value x = layer_[0];
    if (stretches_.empty()) return x;
    if (fitsRelayOperator()) return byRelayOperator();
    const DType dtype = x.dtype();
    if (mode_ != "nearest" && !dtype.isFloat()) x = converted(x, kFloat64);
    for (const Stretch& stretch : stretches_) x = resample(x, stretch);
    if (mode_ != "nearest" && !dtype.isFloat())
      x = clip(roundedToEven(x), loop::lowest(dtype).real(), loop::highest(dtype).real());
    return converted(x, dtype);
  }

 private:
  Index numbersFor(Index numbers, size_t each) const {
    if (numbers.size() == each * stretches_.size()) return numbers;
    throw Refusal("{} are given for {} axes", counted(numbers.size(), "number"), stretches_.size());
  }

  void readScales() {
    const Attribute* listed = layer_.find("scales");
    const Index scales = numbersFor(listed ? Index(listed->reals.begin(), listed->reals.end())
                                           : layer_.builder.numbers(layer_[isOld_ ? 1 : 2]),
                                    1);
    for (size_t i = 0; i < scales.size(); ++i) {
      Stretch& stretch = stretches_[i];
      stretch.scale = real(scales[i]);
      const bool isWhole = same(floor(stretch.scale), stretch.scale) && stretch.scale.isConstant();
      // The product is taken in float32, so that 0.7 of 10 is 7.
      stretch.output = isWhole ? stretch.input * cast(kInt64, stretch.scale)
                               : cast(kInt64, cast(kFloat32, stretch.input) * cast(kFloat32, stretch.scale));
      stretch.isExact = isWhole || (real(stretch.input) * stretch.scale == real(stretch.output)).is(1);
    }
  }

  void readSizes() {
    const Index sizes = numbersFor(layer_.integersIn(3), 1);
    const std::string policy =
        layer_.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    Scalar common;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const Scalar scale = real(sizes[i]) / real(stretches_[i].input);
      stretches_[i].scale = scale;
      stretches_[i].output = sizes[i];
      const Opcode choice = policy == "not_larger" ? Opcode::Min : Opcode::Max;
      common = i == 0 ? scale : binary(choice, common, scale);
    }
    if (policy == "stretch") return;
    const Scalar single = cast(kFloat32, common);
    for (Stretch& stretch : stretches_) {
      stretch = {.axis = stretch.axis,
                 .input = stretch.input,
                 .output = cast(kInt64, real(single * cast(kFloat32, stretch.input)) + 0.5),
                 .scale = real(single),
                 .isExact = false};
    }
  }

  /// Scales that are too close to 1 to change the shape change nothing, in PyTorch and in ONNX Runtime.
  void ignoreIdleScales() {
    Scalar keepsShape = true;
    for (const Stretch& stretch : stretches_)
      keepsShape = simplified(keepsShape && stretch.output == stretch.input);
    if (keepsShape.is(1)) stretches_.clear();
    for (Stretch& stretch : stretches_) {
      if (!stretch.isExact) stretch.scale = select(keepsShape, 1.0, stretch.scale);
    }
  }

  void readRegion() {
    const Index region = numbersFor(layer_.builder.numbers(layer_[1]), 2);
    for (size_t i = 0; i < stretches_.size(); ++i) {
      stretches_[i].regionStart = real(region[i]);
      stretches_[i].regionEnd = real(region[stretches_.size() + i]);
    }
  }

  bool fitsRelayOperator() const {
    const Value x = layer_[0];
    const auto isPlain = [&](const Stretch& stretch) {
      const bool shrinksOldWay = isOld_ && !(stretch.scale >= 1).is(1);
      return stretch.axis >= 2 && stretch.isExact && !shrinksOldWay &&
             (x.rank() == 4 || stretch.output.isConstant());
    };
    // Relay's operator maps the axes that keep their extent too, which this mapping would shift.
    const bool shiftsIdleAxes =
        mapping_ == "tf_half_pixel_for_nn" && !(mode_ == "nearest" && rounding_.ends_with("floor"));
    return !shiftsIdleAxes && (x.rank() == 4 || (x.rank() <= 5 && constantsOf(x.shape()))) && !smooths_ &&
           mapping_ != "tf_crop_and_resize" && (mode_ == "nearest" || x.dtype().isFloat()) &&
           std::all_of(stretches_.begin(), stretches_.end(), isPlain);
  }

  Value byRelayOperator() {
    const Value x = layer_[0];
    Index sizes = entriesFrom(x.shape(), 2);
    for (const Stretch& stretch : stretches_) sizes[stretch.axis - 2] = simplified(stretch.output);
    Attrs attrs{
        {"method", mode_ == "nearest" ? "nearest_neighbor" : mode_},
        {"coordinate_transformation_mode", mapping_ == "half_pixel_symmetric" ? "half_pixel" : mapping_}};
    if (mode_ == "nearest") attrs = attrs.with("rounding_method", isOld_ ? "floor" : rounding_);
    if (mode_ == "cubic")
      attrs = attrs.with("cubic_alpha", layer_.real("cubic_coeff_a", -0.75))
                  .with("cubic_exclude", layer_.integer("exclude_outside", 0));
    if (const auto fixed = constantsOf(sizes))
      return call(strFormat("image.resize{}d", sizes.size()), {x}, attrs.with("size", *fixed));
    return call("dyn.image.resize2d", {x, layer_.builder.vector(sizes), zeros(layer_.builder, {4}, kFloat32)},
                attrs);
  }

  /// Distances in the output as distances in the input. Between given sizes, one division of whole numbers
  /// keeps every tie. A given scale is a float32 near the number that was meant, and a float32 quotient makes
  /// up for that.
  static Value unscaled(Value distance, const Stretch& stretch) {
    return stretch.isExact ? distance * stretch.input / stretch.output
                           : roundedToSingle(distance / stretch.scale);
  }

  /// Where in the input each position of the output lies.
  Value coordinates(const Stretch& stretch) const {
    const Value at = positions(layer_.builder, stretch.output, kFloat64);
    const Scalar last = real(stretch.input - 1), steps = real(max(stretch.output - 1, 1));
    if (mapping_ == "asymmetric") return unscaled(at, stretch);
    if (mapping_ == "align_corners") return at * last / steps;
    if (mapping_ == "tf_half_pixel_for_nn")
      return unscaled(at + select(stretch.scale == 1, 0.0, 0.5), stretch);
    if (mapping_ == "tf_crop_and_resize") {
      const Scalar length = (stretch.regionEnd - stretch.regionStart) * last;
      const Scalar start = stretch.regionStart * last + select(stretch.output > 1, 0.0, length / 2);
      return roundedToSingle(at * length / steps + start);
    }
    const Value centred = unscaled(at + 0.5, stretch) - 0.5;
    if (mapping_ == "pytorch_half_pixel") return centred * real(stretch.output > 1);
    if (mapping_ == "half_pixel" || stretch.isExact) return centred;
    const Scalar wantedLength = real(cast(kFloat32, real(stretch.input) * stretch.scale));
    return centred + real(stretch.input) / 2 * (1 - real(stretch.output) / wantedLength);
  }

  Value nearest(Value at, const Stretch& stretch) const {
    const auto ceil = [](Value x) { return call("ceil", {x}); };
    if (isOld_) return where(layer_.builder.scalar(stretch.scale < 1), ceil(at), floor(at));
    if (!rounding_.starts_with("round")) return rounding_ == "floor" ? floor(at) : ceil(at);
    // ONNX Runtime takes a float32 coordinate for a tie if it is this close to one.
    constexpr double kTieTolerance = 1e-6;
    const double half = stretch.isExact ? 0.5 : 0.5 + kTieTolerance;
    return rounding_.ends_with("floor") ? ceil(at - half) : floor(at + half);
  }

  Value interpolate(Value x, Value at, const Stretch& stretch) {
    const double radius = mode_ == "cubic" ? 2 : 1;
    const Scalar sharpness = smooths_ ? min(stretch.scale, 1.0) : 1.0,
                 reach = cast(kInt64, ceil(radius / sharpness));
    const Value centre = expandDims(at, 1),
                taps = floor(centre) + (positions(layer_.builder, reach * 2, kFloat64) - real(reach - 1));
    const Value distance = abs(taps - centre) * sharpness;
    Value weights = mode_ == "cubic" ? cubicWeight(distance, layer_.real("cubic_coeff_a", -0.75))
                                     : linearWeight(distance);
    if (layer_.flag("exclude_outside"))
      weights = where(both(lessEqual(0, taps), less(taps, stretch.input)), weights, 0);
    weights = expandDims(converted(weights / reduced("sum", weights, {1}), x.dtype()), 2,
                         x.rank() - 1 - stretch.axis);
    const Value samples = take(x, converted(taps, kInt64), stretch.axis, "clip");
    // An infinite neighbour that has no weight must not spoil the sum.
    return reducedAway("sum", where(equal(weights, 0), 0, samples * weights), {stretch.axis + 1});
  }

  Value resample(Value x, const Stretch& stretch) {
    const Value at = coordinates(stretch);
    x = mode_ == "nearest" ? take(x, converted(nearest(at, stretch), kInt64), stretch.axis, "clip")
                           : interpolate(x, at, stretch);
    if (mapping_ != "tf_crop_and_resize") return x;
    const Value isInside = both(lessEqual(0, at), lessEqual(at, stretch.input - 1));
    return where(expandDims(isInside, 1, x.rank() - 1 - stretch.axis), x,
                 layer_.real("extrapolation_value", 0));
  }

  Layer& layer_;
  /// `Upsample`, and `Resize` of opset 10, have no choice of mapping or rounding.
  bool isOld_;
  std::string mode_;
  std::string mapping_;
  std::string rounding_;
  bool smooths_ = false;
  std::vector<Stretch> stretches_;
};

}  // namespace

Value linearWeight(Value distance) { return maximum(1 - distance, 0); }

Value cubicWeight(Value distance, double a) {
  const Value near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  const Value far = (((distance - 5) * distance + 8) * distance - 4) * a;
  return where(lessEqual(distance, 1), near, where(less(distance, 2), far, 0));
}

void addResize(Converters& all) {
  all["Resize"] = all["Upsample"] = [](Layer& layer) { return Resize(layer).convert(); };
}

}  // namespace baton::onnx
