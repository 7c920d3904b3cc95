// Random numbers. TVM's operators are pure functions of a key, and also give the key to use next. The others
// are pure functions of a seed, which `random.seed` takes from the context.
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

/// The Box-Muller transform of two words of random bits.
Scalar standardNormal(DType real, const Scalar& radiusBits, const Scalar& angleBits) {
  return sqrt(-2.0 * log(1.0 - unitFloat(real, radiusBits))) *
         unary(Opcode::Sin, 2 * std::numbers::pi * unitFloat(real, angleBits));
}

DType drawnType(OpContext& ctx) {
  const DType dtype = ctx.dtype("out_dtype");
  ctx.require(dtype == kFloat32 || dtype == kFloat64, Fault::InvalidAttribute, onAttr("out_dtype"),
              "`out_dtype` must be float32 or float64");
  return dtype;
}

void relateDistribution(OpContext& ctx) {
  const DType dtype = drawnType(ctx);
  for (const int arg : {1, 2}) ctx.expect(arg, {{}, dtype}, "a scalar");
  ctx.results({checkKey(ctx), {shapeAttr(ctx, "out_shape"), dtype}});
}

void lowerUniform(Lowering& k) {
  const Buffer bits = drawBits(k, k.output(1).shape);
  const Scalar low = k.arg(1)(0), high = k.arg(2)(0);
  k.define([&](const Index& at) { return unitFloat(low.dtype(), bits.at(at)) * (high - low) + low; });
}

void lowerNormal(Lowering& k) {
  const Buffer bits = drawBits(k, withInserted(k.output(1).shape, 0, 2));
  k.define([&](const Index& at) {
    const Scalar standard =
        standardNormal(k.output(1).dtype, bits.at(withInserted(at, 0, 0)), bits.at(withInserted(at, 0, 1)));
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

/// The word at a position of the SplitMix64 sequence that starts from `seed`. It depends on no other word, so
/// the result is the same however the work is divided.
Scalar splitMix(const Scalar& seed, const Scalar& position) {
  const auto word = [](uint64_t value) { return Scalar::ofInteger(kUInt64, static_cast<int64_t>(value)); };
  Scalar mixed = seed + cast(kUInt64, position + 1) * word(0x9E3779B97F4A7C15);
  mixed = (mixed ^ (mixed >> 30)) * word(0xBF58476D1CE4E5B9);
  mixed = (mixed ^ (mixed >> 27)) * word(0x94D049BB133111EB);
  return mixed ^ (mixed >> 31);
}

/// `draw` is given the dtype, the seed and an element's row-major position.
OpDef seededLike(std::string_view name, std::string_view doc,
                 Scalar (*draw)(DType, const Scalar&, const Scalar&)) {
  return {
      .name = name,
      .doc = doc,
      .args = {{"data", "Tensor of which only the shape is used."},
               {"seed", "A uint64 scalar. Equal seeds give equal values."}},
      .attrs = {{"out_dtype", AttrKind::DType, "float32", "float32 or float64."}},
      // Not element-wise, since an element's value depends on where it lies.
      .fusion = Fusion::Injective,
      .relate =
          [](OpContext& ctx) {
            ctx.expect(1, {{}, kUInt64}, "a seed");
            ctx.result({ctx.tensor(0).shape, drawnType(ctx)});
          },
      .lower =
          [draw](Lowering& k) {
            k.define(
                [&](const Index& at) { return draw(k.output().dtype, k.arg(1)(), k.arg(0).position(at)); });
          },
  };
}

void addSeededOperators(OperatorSet& operators) {
  operators.add({
      .name = "random.seed",
      .doc = "The next uint64 of the context's random sequence, and so another at each evaluation.",
      .relate = [](OpContext& ctx) { ctx.result({{}, kUInt64}); },
      .stateful = true,
  });
  operators.add(
      seededLike("random.uniform_like",
                 "Values drawn evenly from 0 up to, but not including, 1, in another tensor's shape.",
                 [](DType real, const Scalar& seed, const Scalar& position) {
                   return unitFloat(real, splitMix(seed, position));
                 }));
  operators.add(seededLike(
      "random.normal_like", "Values drawn from the standard normal distribution, in another tensor's shape.",
      [](DType real, const Scalar& seed, const Scalar& position) {
        return standardNormal(real, splitMix(seed, position * 2), splitMix(seed, position * 2 + 1));
      }));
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
  addSeededOperators(operators);
}

}  // namespace baton::ops
