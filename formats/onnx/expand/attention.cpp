// Attention, and the rotary embedding that goes with it.
#include "formats/onnx/expand/attention.h"

#include "formats/onnx/builder/control.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// Repeats each head of `x` until there are `heads`.
Value sharedHeads(Value x, const Scalar& heads) {
  if (same(x.dim(1), heads)) return x;
  if (!(heads % x.dim(1)).is(0))
    throw Refusal("the numbers of heads must be fixed, and one must divide the other");
  return repeat(x, (heads / x.dim(1)).integer(), 1);
}

Value inverseRoot(Value like, const Scalar& size) { return call("rsqrt", {Operand(size).like(like)}); }

enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

/// Which keys each query may see by their positions; null if it sees all.
Value visibleKeys(Layer& layer, const Scalar& queries, const Scalar& keys) {
  const Value key = positions(layer.builder, keys),
              counts = layer.has(kKeyCounts) ? expandDims(layer[kKeyCounts], 1, 3) : Value();
  Value query = positions(layer.builder, queries, kInt64, 1), visible = counts ? less(key, counts) : Value();
  if (layer.has(kPastKey) || counts)
    query = layer.has(kPastKey) ? query + layer[kPastKey].dim(2) : query + (counts - queries);
  const auto require = [&](Value condition) { visible = visible ? both(visible, condition) : condition; };
  if (layer.flag("is_causal")) require(lessEqual(key, query));
  if (const int64_t left = layer.integer("left_window_size", -1); left >= 0)
    require(lessEqual(query - key, left));
  if (const int64_t right = layer.integer("right_window_size", -1); right >= 0)
    require(lessEqual(key - query, right));
  return visible;
}

/// What is added to the scores; null if nothing is.
Value attentionBias(Layer& layer, Value query, const Scalar& keys) {
  const Value zero = Operand(0).like(query), visible = visibleKeys(layer, query.dim(2), keys);
  if (!layer.has(kMask)) return visible ? where(visible, zero, -kInfinity) : Value();
  const Value mask = layer[kMask];
  Value bias = mask.dtype().isBool() ? where(mask, zero, -kInfinity) : converted(mask, query.dtype());
  const Index none(bias.rank(), Scalar(0));
  // From opset 24 on, a mask that is too short hides the remaining keys. Before that it can only broadcast.
  if (layer.opset >= 24 || !bias.dim(-1).is(1))
    bias = pad(bias, none, withEntry(none, bias.axis(-1), keys - bias.dim(-1)), -kInfinity);
  return visible ? where(visible, bias, -kInfinity) : bias;
}

Value convertAttention(Layer& layer) {
  const bool isFlat = layer[kQuery].rank() == 3;
  const auto headsIn = [&](Input input, const char* count) {
    return isFlat ? splitHeads(layer[input], layer.integer(count)) : layer[input];
  };
  const auto withPast = [&](Input past, Value now) {
    return layer.has(past) ? concatenate({layer[past], now}, 2) : now;
  };
  const Value query = widened(headsIn(kQuery, "q_num_heads"));
  const Value key = withPast(kPastKey, headsIn(kKey, "kv_num_heads")),
              value = withPast(kPastValue, headsIn(kValue, "kv_num_heads"));

  const Scoring scoring{.scale = layer.find("scale") ? std::optional(layer.real("scale", 1)) : std::nullopt,
                        .cap = layer.real("softcap", 0),
                        .bias = attentionBias(layer, query, key.dim(2))};
  const Attended attended = attend(query, key, value, scoring);

  const bool mayHideAll =
      layer.has(kMask) || layer.has(kKeyCounts) || layer.integer("left_window_size", -1) >= 0;
  const auto zeroIfAllHidden = [&](Value rows) {
    return mayHideAll ? where(equal(reduced("max", scoring.bias, {-1}), -kInfinity), 0, rows) : rows;
  };
  const DType dtype = layer[kQuery].dtype();
  const Value mixed = converted(zeroIfAllHidden(attended.output), dtype);
  const Values stages{attended.products, attended.capped, attended.scores, zeroIfAllHidden(attended.weights)};
  const int64_t shown = layer.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= stages.size()) throw Refusal("`qk_matmul_output_mode` must be from 0 to 3");
  return tupleOf({isFlat ? joinHeads(mixed) : mixed, key, value, converted(stages[shown], dtype)});
}

Value convertLinearAttention(Layer& layer) {
  enum : uint8_t { kState = 3, kDecay, kBeta };
  const std::string rule = layer.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  const int64_t keyHeads = layer.integer("kv_num_heads"), valueHeads = layer.integer("v_num_heads", 0);
  const Scalar heads = valueHeads != 0 ? valueHeads : keyHeads;
  const auto headsIn = [&](size_t input, const Scalar& count) {
    return splitHeads(converted(layer[input], kFloat32), count);
  };
  Value query = headsIn(kQuery, layer.integer("q_num_heads"));
  if (valueHeads != 0) query = sharedHeads(query, heads);
  const Value key = sharedHeads(headsIn(kKey, keyHeads), heads), value = headsIn(kValue, heads);
  const Value decay = rule.starts_with("gated") ? exp(headsIn(kDecay, heads)) : Value();
  const Value beta = rule.ends_with("delta") ? headsIn(kBeta, layer[kBeta].dim(-1)) : Value();
  const DType stateType = (layer.has(kState) ? layer[kState] : layer[kQuery]).dtype();
  const Value initial = layer.has(kState)
                            ? converted(layer[kState], kFloat32)
                            : zeros(layer.builder, {key.dim(0), heads, key.dim(3), value.dim(3)}, kFloat32);

  const Values results =
      repeatRounds(layer.builder, {query.dim(2), {initial}}, [&](Value time, const Values& carried) {
        const auto column = [&](Value x) { return expandDims(sliceFor(time, x, 2), -1); };
        const Value faded = decay ? carried[0] * column(decay) : carried[0],
                    written = expandDims(sliceFor(time, value, 2), 2);
        const Value state =
            faded + column(key) * (beta ? column(beta) * (written - reduced("sum", faded * column(key), {2}))
                                        : written);
        const Value read = reducedAway("sum", sharedHeads(state, query.dim(1)) * column(query), {2});
        return Round{{state}, layer.wants(2) ? Values{read, state} : Values{read}};
      });
  const double scale = layer.real("scale", 0);
  const Value scaled = joinHeads(moveAxis(results[1], 0, 2)) *
                       (scale != 0 ? Operand(scale) : inverseRoot(query, query.dim(3)));
  Values outputs{converted(scaled, layer[kQuery].dtype()), converted(results[0], stateType)};
  if (layer.wants(2)) outputs.push_back(converted(moveAxis(results[2], 0, 1), stateType));
  return tupleOf(outputs);
}

Value convertRotaryEmbedding(Layer& layer) {
  const bool isFlat = layer[0].rank() == 3;
  const Value x = isFlat ? splitHeads(layer[0], layer.integer("num_heads")) : layer[0];
  const Scalar size = layer.flag("rotary_embedding_dim") ? layer.integer("rotary_embedding_dim") : x.dim(3);
  const auto table = [&](size_t input) {
    return layer.has(3) ? take(layer[input], layer[3], 0) : layer[input];
  };
  const Value turned = rotated(x, table(1), table(2), size, layer.flag("interleaved"));
  return isFlat ? joinHeads(turned) : turned;
}

}  // namespace

Value splitHeads(Value x, const Scalar& heads) {
  if ((heads < 1).is(1)) throw Refusal("the number of heads is {}, but must be at least 1", heads);
  return transpose(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

Value joinHeads(Value x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Attended attend(Value query, Value key, Value value, const Scoring& scoring) {
  query = widened(query);
  const auto shared = [&](Value x) { return sharedHeads(converted(x, query.dtype()), query.dim(1)); };
  Attended result;
  result.products = matmulTransposed(query, shared(key)) *
                    (scoring.scale ? Operand(*scoring.scale) : inverseRoot(query, query.dim(3)));
  result.capped = scoring.cap > 0 ? tanh(result.products / scoring.cap) * scoring.cap : result.products;
  result.scores = scoring.bias ? result.capped + scoring.bias : result.capped;
  if (scoring.visible) result.scores = where(scoring.visible, result.scores, -kInfinity);
  if (scoring.sink) {
    const Value sinks = broadcastTo(scoring.sink, withEntry(result.scores.shape(), 3, 1));
    result.weights = slice(call("nn.softmax", {concatenate({result.scores, sinks}, 3)}), 3, 0, -1);
  } else {
    result.weights = call("nn.softmax", {result.scores});
  }
  result.output = matmul(result.weights, shared(value));
  return result;
}

Value rotated(Value x, Value cosine, Value sine, const Scalar& size, bool interleaved) {
  const auto half = [&](int64_t which) {
    return interleaved ? slice(x, Index{3}, {which}, {size}, {2})
                       : slice(x, 3, size / 2 * which, size / 2 * (which + 1));
  };
  cosine = expandDims(cosine, 1);
  sine = expandDims(sine, 1);
  const Value real = half(0), imaginary = half(1);
  Values parts{cosine * real - sine * imaginary, sine * real + cosine * imaginary};
  if (interleaved) parts = {reshape(stack(parts, -1), withEntry(x.shape(), 3, size))};
  if (!same(size, x.dim(3))) parts.push_back(slice(x, 3, size, x.dim(3)));
  return concatenate(parts, 3);
}

void addAttention(Converters& all) {
  all["Attention"] = convertAttention;
  all["LinearAttention"] = convertLinearAttention;
  all["RotaryEmbedding"] = convertRotaryEmbedding;
  // Their caches and states have types of their own, and must not be copied to be widened.
  keepHalves(all, {"Attention", "LinearAttention"});
  addRuntimeAttention(all);
}

}  // namespace baton::onnx
