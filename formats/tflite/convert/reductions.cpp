// Operators that fold axes, or scan along one.
#include <bit>
#include <cmath>
#include <set>

#include "formats/tflite/convert/quantized.h"

namespace baton::tflite {
namespace {

/// The axes that the second input lists, which may repeat.
Integers axesOf(const Layer& layer) {
  std::set<int64_t> axes;
  for (const int64_t axis : layer.constants(1)) {
    if (layer[0].rank() > 0) axes.insert(layer[0].axis(axis));
  }
  return {axes.begin(), axes.end()};
}

Value folded(const Layer& layer, const char* name, Value x) {
  constexpr int kKeepsAxes = 0;
  return layer.options.flag(kKeepsAxes) ? reduced(name, x, axesOf(layer))
                                        : reducedAway(name, x, axesOf(layer));
}

Scalar countOf(const Layer& layer) {
  Scalar count = 1;
  for (const int64_t axis : axesOf(layer)) count = count * layer[0].dim(axis);
  return simplified(count);
}

Value sumOfSteps(const Layer& layer) {
  const Input x = layer.input(0);
  return folded(layer, "sum", converted(x.value, kInt32) - x.zero());
}

Value convertSum(const Layer& layer) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return folded(layer, "sum", x.value);
  return requantized(layer, sumOfSteps(layer), {x.scale()}, 0, layer.output());
}

/// The kernel divides its multiplier by the count, and truncates it, so no ratio of scales describes it. Its
/// two roundings are those of the two calls here.
Value quantizedMean(const Layer& layer) {
  const Encoding result = layer.output();
  const int64_t count = std::max<int64_t>(fixedExtent(countOf(layer)), 1);
  const FixedPoint ratio = FixedPoint::of(layer.input(0).scale() / result.scale());
  const int64_t extraBits = std::clamp<int64_t>(31 + ratio.shift.integer(), 0,
                                                std::min<int64_t>(32, std::bit_width<uint64_t>(count) - 1));
  const int shift = static_cast<int>(ratio.shift.integer() - extraBits);
  const Value fine = call(
      "fixed_point_multiply", {sumOfSteps(layer)},
      {{"multiplier", (ratio.multiplier.integer() << extraBits) / count}, {"shift", std::max(shift, 0)}});
  return requantized(layer, fine, {std::ldexp(result.scale(), std::min(shift, 0))}, 0, result,
                     {{"rounding", "TONEAREST"}});
}

Value convertMean(const Layer& layer) {
  const Input x = layer.input(0);
  if (x.isQuantized()) return quantizedMean(layer);
  if (x.dtype.isFloat()) return folded(layer, "mean", x.value);
  return converted(folded(layer, "sum", converted(x.value, kInt64)) / countOf(layer), x.dtype);
}

Converter plain(const char* name) {
  return [name](const Layer& layer) { return folded(layer, name, layer[0]); };
}

Converter position(const char* name) {
  return [name](const Layer& layer) {
    return converted(reducedAway(name, layer[0], {layer[0].axis(layer.constant(1))}), layer.output().dtype);
  };
}

Value convertCumsum(const Layer& layer) {
  enum : uint8_t { kExclusive, kReverse };
  const Value x = unquantized(layer.input(0));
  const int axis = x.axis(layer.constant(1));
  const auto directed = [&](Value value) {
    return layer.options.flag(kReverse) ? reverse(value, axis) : value;
  };
  const Attrs attrs{{"axis", axis}};
  return directed(
      call("cumsum", {directed(x)}, layer.options.flag(kExclusive) ? attrs.with("exclusive", true) : attrs));
}

}  // namespace

void addReductions(Converters& all) {
  all["ARG_MAX"] = position("argmax");
  all["ARG_MIN"] = position("argmin");
  all["CUMSUM"] = convertCumsum;
  all["MEAN"] = convertMean;
  all["REDUCE_ALL"] = plain("all");
  all["REDUCE_ANY"] = plain("any");
  all["REDUCE_MAX"] = plain("max");
  all["REDUCE_MIN"] = plain("min");
  all["REDUCE_PROD"] = [](const Layer& layer) { return folded(layer, "prod", unquantized(layer.input(0))); };
  all["SUM"] = convertSum;
}

}  // namespace baton::tflite
