// Random numbers. Each operator is a pure function of a key, and also gives the key to use next.
#include <numbers>

#include "core/ops/attributes.h"
#include "core/ops/nn/rows.h"
#include "core/ops/random/threefry.h"

namespace baton::ops {
namespace {

TensorInfo checkKey(OpContext& ctx) {
  TensorInfo key{{Threefry::kWords}, kUInt64};
  ctx.expect(0, key, "a Threefry key");
  return key;
}

void defineKey(Lowering& k, const Threefry& generator) {
  const Buffer key = k.defineByStores();
  for (int i = 0; i < Threefry::kWords; ++i) k.store(key, {i}, generator.words()[i]);
}

/// Defines the next key, and gives random uint64 values.
Buffer drawBits(Lowering& k, const Index& shape) {
  Threefry generator(k, k.arg(0));
  const Buffer bits = generator.draw(product(shape));
  defineKey(k, generator);
  return k.reshaped(bits, shape);
}

/// A float from 0 up to, but not including, 1.
Scalar unitFloat(DType real, const Scalar& bits) {
  const DType word = real == kFloat64 ? kUInt64 : kUInt32;
  const Scalar fraction = cast(word, bits) >> (real == kFloat64 ? 12 : 9);
  return bitcast(real, fraction | bitcast(word, cast(real, 1))) - 1.0;
}

void relateDistribution(OpContext& ctx) {
  const DType dtype = ctx.dtype("out_dtype");
  ctx.require(dtype == kFloat32 || dtype == kFloat64, Fault::InvalidAttribute, onAttr("out_dtype"),
              "`out_dtype` must be float32 or float64");
  for (const int arg : {1, 2}) ctx.expect(arg, {{}, dtype}, "a scalar");
  ctx.results({checkKey(ctx), {shapeAttr(ctx, "out_shape"), dtype}});
}

void lowerUniform(Lowering& k) {
  const Buffer bits = drawBits(k, k.output(1).shape);
  const Scalar low = k.arg(1)(0), high = k.arg(2)(0);
  k.define([&](const Index& at) { return unitFloat(low.dtype(), bits.at(at)) * (high - low) + low; });
}

/// The Box-Muller transform.
void lowerNormal(Lowering& k) {
  const Buffer bits = drawBits(k, withInserted(k.output(1).shape, 0, 2));
  k.define([&](const Index& at) {
    const auto uniform = [&](int which) {
      return unitFloat(k.output(1).dtype, bits.at(withInserted(at, 0, which)));
    };
    const Scalar standard =
        sqrt(-2.0 * log(1.0 - uniform(0))) * unary(Opcode::Sin, 2 * std::numbers::pi * uniform(1));
    return standard * k.arg(2)(0) + k.arg(1)(0);
  });
}

void relateMultinomial(OpContext& ctx) {
  const TensorInfo weights = ctx.tensorOfRankAtLeast(1, 1);
  ctx.require(weights.dim(-1) > 0, Fault::ShapeMismatch, onArg(1), "`probs` has no class to draw");
  ctx.results({checkKey(ctx),
               {withEntry(weights.shape, weights.rank() - 1, integerFrom(ctx, "num_samples", 0)), kInt32}});
}

void lowerMultinomial(Lowering& k) {
  const Buffer& weights = k.arg(1);
  const int axis = weights.rank() - 1;
  const Rows rows{weights.shape(), {axis}};
  const auto weight = [&](const Index& at) { return max(cast(kFloat32, weights.at(at)), 0.0); };
  const Buffer total = rows.fold(k, Opcode::Add, weight, "total");
  const Buffer shares =
      k.compute(weights.shape(), [&](const Index& at) { return weight(at) / rows.read(total, at); });
  const Buffer bounds = k.call("cumsum", {shares}, {{"axis", axis}}), bits = drawBits(k, k.output(1).shape);
  k.define([&](const Index& at) {
    // Rounding may leave the last bound below 1; a draw above it takes the last class that has any weight.
    const Scalar last = bounds.at(withEntry(at, axis, weights.dim(axis) - 1)),
                 drawn = unitFloat(kFloat32, bits.at(at));
    return sum({weights.dim(axis)}, [&](const Index& r) {
      const Scalar bound = bounds.at(withEntry(at, axis, r[0]));
      return cast(kInt32, bound <= drawn && bound < last);
    });
  });
}

}  // namespace

void add_random_ops(OperatorSet& operators) {
  const ArgSpec key{"key", "The generator's state: ten uint64 values."};
  const AttrSpec shape{"out_shape", AttrKind::Ints, kRequired, "Shape of the values drawn."};
  const AttrSpec dtype{"out_dtype", AttrKind::DType, "", "float32 or float64."};
  operators.add({
      .name = "random.threefry_generate",
      .doc = "Gives the next key, and a tensor of random uint64 values.",
      .args = {key},
      .attrsClass = "relay.attrs.ThreefryGenerateAttrs",
      .attrs = {shape},
      .relate = [](OpContext& ctx) { ctx.results({checkKey(ctx), {shapeAttr(ctx, "out_shape"), kUInt64}}); },
      .lower = [](Lowering& k) { k.yield(drawBits(k, k.output(1).shape)); },
  });
  operators.add({
      .name = "random.threefry_split",
      .doc = "Splits a key into two that give independent numbers.",
      .args = {key},
      .relate = [](OpContext& ctx) { ctx.results({checkKey(ctx), checkKey(ctx)}); },
      .lower =
          [](Lowering& k) {
            for (const bool right : {false, true}) defineKey(k, Threefry(k, k.arg(0)).half(right));
          },
  });
  operators.add({
      .name = "random.uniform",
      .doc = "Gives the next key, and values drawn evenly from a range.",
      .args = {key, {"low", "Start of the range."}, {"high", "End of the range."}},
      .attrsClass = "relay.attrs.UniformAttrs",
      .attrs = {shape, dtype},
      .relate = relateDistribution,
      .lower = lowerUniform,
  });
  operators.add({
      .name = "random.normal",
      .doc = "Gives the next key, and values drawn from a normal distribution.",
      .args = {key, {"mean", "Mean of the distribution."}, {"scale", "Its standard deviation."}},
      .attrsClass = "relay.attrs.NormalAttrs",
      .attrs = {shape, dtype},
      .relate = relateDistribution,
      .lower = lowerNormal,
  });
  operators.add({
      .name = "random.multinomial",
      .doc = "Gives the next key, and classes drawn with replacement in proportion to their weights.",
      .args = {key, {"probs", "Weights of the classes along the last axis; negative ones count as 0."}},
      .attrsClass = "relay.attrs.MultinomialAttrs",
      .attrs = {{"num_samples", AttrKind::Int, 1, "Number of classes to draw from each row."}},
      .relate = relateMultinomial,
      .lower = lowerMultinomial,
  });
}

}  // namespace baton::ops
