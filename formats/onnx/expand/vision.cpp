// Sampling images at computed points, and choosing among boxes.
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// The pixels that each of a batch's points is mixed from: row-major places and weights, both of shape
/// (batch, points, taps).
struct Taps {
  Value places;
  Value weights;

  /// The taps of one more axis, which has this extent, combined with these.
  Taps crossed(const Taps& next, const Scalar& extent) const {
    if (!places) return next;
    const Index shape{places.dim(0), places.dim(1), places.dim(2) * next.places.dim(2)};
    return {reshape(expandDims(places, 3) * extent + expandDims(next.places, 2), shape),
            reshape(expandDims(weights, 3) * expandDims(next.weights, 2), shape)};
  }

  /// The weighted pixels, as (batch, channels, points, taps).
  Value weighted(Value image) const {
    const Value flat = reshape(image, {image.dim(0), image.dim(1), product(entriesFrom(image.shape(), 2))});
    const Value pixels = call("take", {flat, places}, {{"batch_dims", 1}, {"axis", 2}});
    return converted(pixels, weights.dtype()) * expandDims(weights, 1);
  }
};

/// The taps on one axis for coordinates of shape (batch, points, 1). `fold` may bring a place inside; one
/// that stays outside gets no weight.
Taps tapsAt(Value at, const Scalar& extent, std::string_view mode, FunctionRef<Value(Value)> fold) {
  const int64_t reach = mode == "cubic" ? 2 : 1;
  const Value taps = mode == "nearest"
                         ? roundedToEven(at)
                         : floor(at) + (positions(at.builder(), 2 * reach, at.dtype()) - (reach - 1));
  const Value distance = abs(taps - at), places = fold(taps),
              isInside = both(lessEqual(0, places), less(places, extent));
  const Value weights = mode == "nearest" ? Operand(1).like(at)
                        : mode == "cubic" ? cubicWeight(distance, -0.75)
                                          : linearWeight(distance);
  return {converted(where(isInside, places, 0), kInt64), where(isInside, weights, 0)};
}

Value unchanged(Value x) { return x; }

Value convertGridSample(Layer& layer) {
  const Value image = layer[0], grid = layer[1];
  std::string mode = layer.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  if (mode.starts_with("bi")) mode.erase(0, 2);
  const std::string padding = layer.choice("padding_mode", {"zeros", "border", "reflection"});
  // Relay's operator agrees with ONNX in these cases, and is much faster.
  const bool fitsRelay =
      mode == "cubic" ? image.rank() == 4 && padding == "zeros" : image.rank() == 4 || image.rank() == 5;
  if (fitsRelay && image.dtype() == grid.dtype()) {
    return call("image.grid_sample", {image, moveAxis(grid, -1, 1)},
                {{"method", mode == "nearest" ? mode : "bi" + mode},
                 {"layout", image.rank() == 4 ? "NCHW" : "NCDHW"},
                 {"padding_mode", padding},
                 {"align_corners", layer.flag("align_corners")}});
  }
  const double margin = layer.flag("align_corners") ? 0 : 0.5;
  const Index outputs = entries(grid.shape(), grid.axis(1), grid.axis(-1));
  const Value points = reshape(grid, {grid.dim(0), product(outputs), grid.dim(-1)});
  Taps taps;
  for (int axis = 2; axis < image.rank(); ++axis) {
    const Scalar last = cast(kFloat64, image.dim(axis) - 1), span = last + 2 * margin;
    const auto fold = [&](Value x) {
      if (padding == "reflection")
        x = (span - margin) - abs(arithmetic("floor_mod", x + margin, max(span, 0.5) * 2) - span);
      return padding == "zeros" ? x : minimum(maximum(x, 0), last);
    };
    // The grid lists the last axis first, and runs from -1 to 1.
    const Value at = (slice(points, 2, image.rank() - 1 - axis, image.rank() - axis) + 1) * span / 2 - margin;
    taps =
        taps.crossed(tapsAt(mode == "cubic" ? at : fold(at), image.dim(axis), mode, fold), image.dim(axis));
  }
  if (!taps.places) throw Refusal("the input has no spatial axes");
  const Value sampled = reducedAway("sum", taps.weighted(image), {3});
  return converted(reshape(sampled, concatenated(entries(image.shape(), 0, 2), outputs)), image.dtype());
}

Value convertAffineGrid(Layer& layer) {
  const Value theta = layer[0];
  const Index size = layer.integersIn(1), extents = entriesFrom(size, std::min<size_t>(size.size(), 2));
  const int rank = static_cast<int>(extents.size());
  const auto column = [&](int which) { return expandDims(takeAt(theta, which, 2), 1, rank); };
  Value grid = column(rank);
  for (int i = 0; i < rank; ++i) {
    const Value at = positions(layer.builder, extents[i], theta.dtype(), rank - i);
    const Value unit =
        layer.flag("align_corners") ? at * 2 / max(extents[i] - 1, 1) : (at * 2 + 1) / extents[i];
    grid = grid + column(rank - 1 - i) * (unit - 1);
  }
  return grid;
}

Value convertDeformConv(Layer& layer) {
  const Value x = layer[0], weight = layer[1], offset = layer[2];
  const Integers strides = layer.integers("strides", {1, 1}), dilations = layer.integers("dilations", {1, 1}),
                 pads = layer.integers("pads", {0, 0, 0, 0});
  if (x.rank() != 4 || strides.size() != 2 || dilations.size() != 2 || pads.size() != 4)
    throw Unsupported("only 2-D images are supported");
  const Scalar images = x.dim(0) * layer.integer("offset_group", 1), groups = layer.integer("group", 1);
  const Index outputs{offset.dim(2), offset.dim(3)},
      points{images, weight.dim(2) * weight.dim(3) * product(outputs), 1};
  const Value shifts = reshape(offset, {images, weight.dim(2), weight.dim(3), 2, outputs[0], outputs[1]});
  Taps taps;
  for (int i = 0; i < 2; ++i) {
    const Value regular = positions(layer.builder, weight.dim(i + 2), x.dtype(), 3 - i) * dilations[i] +
                          positions(layer.builder, outputs[i], x.dtype(), 1 - i) * strides[i] - pads[i];
    taps = taps.crossed(
        tapsAt(reshape(takeAt(shifts, i, 3) + regular, points), x.dim(i + 2), "linear", &unchanged),
        x.dim(i + 2));
  }
  if (layer.has(4)) taps.weights = taps.weights * reshape(layer[4], points);
  const Value sampled = reducedAway(
      "sum",
      taps.weighted(reshape(x, {images, x.dim(1) / layer.integer("offset_group", 1), x.dim(2), x.dim(3)})),
      {3});
  const Scalar inner = product(entriesFrom(weight.shape(), 1));
  const Value mixed = matmul(reshape(weight, {groups, weight.dim(0) / groups, inner}),
                             reshape(sampled, {x.dim(0), groups, inner, product(outputs)}));
  const Value result = reshape(mixed, concatenated({x.dim(0), weight.dim(0)}, outputs));
  return layer.has(3) ? withBias(result, layer[3]) : result;
}

/// ONNX's `max` mode takes the greatest weighted pixel, and not the greatest interpolated sample as Relay
/// does.
Value greatestWeightedPixels(Layer& layer, const Index& bins, int64_t ratio, bool isCentred) {
  const Value image = take(layer[0], layer[2], 0);
  const Value boxes = layer[1] * layer.real("spatial_scale", 1) - (isCentred ? 0.5 : 0.0);
  Values starts, lengths, counts;
  Index samples{image.dim(0), bins[0], bins[1]};
  for (int i = 0; i < 2; ++i) {
    starts.push_back(expandDims(takeAt(boxes, 1 - i, 1), 1, 4));
    const Value length = expandDims(takeAt(boxes, 3 - i, 1), 1, 4) - starts[i];
    lengths.push_back(isCentred ? length : maximum(length, 1));
    // Without a ratio, a bin has a sample for each pixel that it spans.
    counts.push_back(ratio > 0 ? Operand(ratio).like(boxes) : call("ceil", {lengths[i] / bins[i]}));
    const auto most = [&] {
      return layer.builder.numbers(converted(maximum(call("max", {counts[i]}), 1), kInt64))[0];
    };
    samples.push_back(ratio > 0 ? ratio : most());
  }
  const Index points{image.dim(0), product(entriesFrom(samples, 1)), 1};
  Taps taps;
  for (int i = 0; i < 2; ++i) {
    const Scalar& extent = image.dim(i + 2);
    // A region with fewer samples than another repeats its last, which changes no maximum.
    const Value numbers = positions(layer.builder, samples[3 + i], boxes.dtype(), 1 - i);
    const Value within =
        ((ratio > 0 ? numbers : minimum(numbers, counts[i] - 1)) + 0.5) / maximum(counts[i], 1);
    const Value steps = positions(layer.builder, bins[i], boxes.dtype(), 3 - i) + within;
    const auto perPoint = [&](Value value) { return reshape(broadcastTo(value, samples), points); };
    const Value at = perPoint(starts[i] + steps * lengths[i] / bins[i]);
    Taps own = tapsAt(minimum(maximum(at, 0), extent - 1), extent, "linear", &unchanged);
    const Value isInside = both(lessEqual(-1, at), lessEqual(at, extent));
    own.weights = where(ratio > 0 ? isInside : both(isInside, perPoint(less(0, counts[i]))), own.weights, 0);
    taps = taps.crossed(own, extent);
  }
  const Index shape{image.dim(0), image.dim(1), bins[0], bins[1], samples[3] * samples[4] * 4};
  return converted(reducedAway("max", reshape(taps.weighted(image), shape), {4}), image.dtype());
}

Value convertRoiAlign(Layer& layer) {
  const bool isCentred =
      layer.opset >= 16 &&
      layer.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const Integers bins{layer.integer("output_height", 1), layer.integer("output_width", 1)};
  const int64_t ratio = layer.integer("sampling_ratio", 0);
  if (layer.choice("mode", {"avg", "max"}) == "max")
    return greatestWeightedPixels(layer, loop::toIndex(bins), ratio, isCentred);
  const Value image = layer[0];
  const Value regions = concatenate({expandDims(converted(layer[2], image.dtype()), 1), layer[1]}, 1);
  const Attrs attrs{
      {"pooled_size", bins}, {"spatial_scale", layer.real("spatial_scale", 1)}, {"sample_ratio", ratio}};
  return call("vision.roi_align", {image, regions}, isCentred ? attrs.with("aligned", true) : attrs);
}

Value convertNonMaxSuppression(Layer& layer) {
  Value boxes = layer[0];
  if (layer.flag("center_point_box")) {
    const Value centre = slice(boxes, 2, 0, 2), half = slice(boxes, 2, 2, 4) * 0.5;
    boxes = concatenate({centre - half, centre + half}, 2);
  }
  const auto number = [&](size_t input, double otherwise) {
    return layer.has(input) ? layer.scalarIn(input) : Operand(otherwise).like(boxes);
  };
  const Scalar limit = layer.has(2) ? layer.integerIn(2) : 0;
  // Relay drops a box whose overlap reaches the threshold, and ONNX one whose overlap passes it.
  const Value threshold =
      number(3, 0) * (1 + std::numeric_limits<float>::epsilon()) + std::numeric_limits<float>::min();
  const Values kept = call("vision.all_class_non_max_suppression",
                           {boxes, layer[1], layer.builder.scalar(limit), threshold, number(4, -kInfinity)})
                          .fields();
  // Relay reads a limit of 0 as none.
  return slice(converted(kept[0], kInt64), 0, 0,
               select(limit > 0, cast(kInt64, layer.builder.numbers(kept[1])[0]), 0));
}

}  // namespace

void addVision(Converters& all) {
  all["AffineGrid"] = convertAffineGrid;
  all["DeformConv"] = convertDeformConv;
  all["GridSample"] = convertGridSample;
  all["NonMaxSuppression"] = convertNonMaxSuppression;
  all["RoiAlign"] = convertRoiAlign;
}

}  // namespace baton::onnx
