// Operators that draw random numbers. Each evaluation of a node takes a new seed from the context.
#include <bit>

#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// A node's own `seed` changes its numbers, but does not make them independent of the context's.
Value seedOf(const Layer& layer) {
  const Value drawn = layer.builder.call("random.seed", {}, {});
  const auto own = std::bit_cast<int64_t>(layer.real("seed", 0));
  return drawn + Scalar::ofInteger(kUInt64, own);
}

/// `op` is `random.uniform_like` or `random.normal_like`. The numbers are at least as precise as `dtype`.
Value draw(const Layer& layer, std::string_view op, Value like, DType dtype) {
  return call(op, {like, seedOf(layer)}, dtype == kFloat64 ? Attrs{{"out_dtype", dtype}} : Attrs());
}

/// `like` gives the shape, and the dtype unless the node states one.
Value drawDistribution(const Layer& layer, Value like) {
  const DType dtype = layer.dtype("dtype", like.dtype());
  if (!dtype.isFloat()) throw Refusal("it must give floats, not {}", dtype);
  if (layer.op().starts_with("RandomNormal")) {
    const Value standard = draw(layer, "random.normal_like", like, dtype);
    return converted(standard * layer.real("scale", 1) + layer.real("mean", 0), dtype);
  }
  const double low = layer.real("low", 0), high = layer.real("high", 1);
  return converted(draw(layer, "random.uniform_like", like, dtype) * (high - low) + low, dtype);
}

Value convertShapedDistribution(Layer& layer) {
  return drawDistribution(layer,
                          zeros(layer.builder, loop::toIndex(layer.attribute("shape").integers), kFloat32));
}

/// ONNX Runtime gives 0 with the chance given. That is a fault, so this follows ONNX's text and PyTorch.
Value convertBernoulli(Layer& layer) {
  const Value chance = widened(layer[0]);
  return converted(less(draw(layer, "random.uniform_like", chance, chance.dtype()), chance),
                   layer.dtype("dtype", layer[0].dtype()));
}

Value convertMultinomial(Layer& layer) {
  // In float32, the running sum would lose the rare classes of a large vocabulary.
  const Value logits = converted(layer[0], kFloat64);
  if (logits.rank() != 2)
    throw Refusal("the input must be a matrix, but has shape {}", shapeText(logits.shape()));
  const Value bounds = call("cumsum", {exp(logits - reduced("max", logits, {1}))}, {{"axis", 1}});
  const Value samples = zeros(layer.builder, {logits.dim(0), layer.integer("sample_size", 1)}, kFloat64);
  const Value drawn = draw(layer, "random.uniform_like", samples, kFloat64) * reduced("max", bounds, {1});
  // Without the last bound, even a row of NaNs gives a class that exists.
  return call("searchsorted", {slice(bounds, 1, 0, -1), drawn},
              {{"right", true}, {"dtype", layer.dtype("dtype", kInt32)}});
}

/// The share of elements that `Dropout` drops, or null if that is known to be none.
Value dropRatio(const Layer& layer, Value x) {
  const auto isZero = [](Value scalar) { return scalar.constant() && scalar.constant()->real(0) == 0; };
  const bool mayTrain =
      layer.opset < 7 ? !layer.flag("is_test", true) : layer.has(2) && !isZero(layer.scalarIn(2));
  if (!mayTrain) return {};
  const Value ratio =
      layer.has(1) ? converted(layer.scalarIn(1), x.dtype()) : Operand(layer.real("ratio", 0.5)).like(x);
  if (isZero(ratio)) return {};
  return layer.has(2) ? where(layer.scalarIn(2), ratio, 0) : ratio;
}

Value convertDropout(Layer& layer) {
  const Value x = widened(layer[0]), ratio = dropRatio(layer, x);
  const DType maskType = layer.opset < 10 ? layer[0].dtype() : kBool;
  if (!ratio)
    return tupleOf({layer[0], filled(layer.builder.scalar(Scalar::ofInteger(maskType, 1)), x.shape())});
  const Value kept = lessEqual(ratio, draw(layer, "random.uniform_like", x, x.dtype()));
  return tupleOf({converted(where(kept, x / (1 - ratio), 0), layer[0].dtype()), converted(kept, maskType)});
}

}  // namespace

void addRandom(Converters& all) {
  all["Bernoulli"] = convertBernoulli;
  all["Dropout"] = convertDropout;
  all["Multinomial"] = convertMultinomial;
  all["RandomNormal"] = all["RandomUniform"] = convertShapedDistribution;
  all["RandomNormalLike"] =
      all["RandomUniformLike"] = [](Layer& layer) { return drawDistribution(layer, layer[0]); };
}

}  // namespace baton::onnx
