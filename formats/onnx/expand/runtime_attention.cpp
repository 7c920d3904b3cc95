// The attention operators that ONNX Runtime's optimiser and its GenAI builder write.
#include "formats/onnx/expand/attention.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// These operators read a scale of 0 as the default.
std::optional<double> scaleOf(const Layer& layer) {
  const double scale = layer.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

Value widenedIfGiven(const Layer& layer, size_t input) {
  return layer.has(input) ? widened(layer[input]) : Value();
}

void refuseFlags(const Layer& layer, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (layer.flag(name)) throw Unsupported("`{}` is not supported", name);
  }
}

struct Heads {
  Value query, key, value;
};

/// What a padding mask adds to the scores. It holds lengths, or a flag for each key or each pair.
Value paddingBias(const Layer& layer, Value mask, const Heads& heads) {
  if (mask.rank() < 1 || mask.rank() > 3)
    throw Refusal("the mask has rank {}, but must have rank 1, 2 or 3", mask.rank());
  Value visible;
  if (mask.rank() == 1) {
    // A mask of twice the batch's length has the first keys after the last ones.
    const Scalar batch = heads.query.dim(0);
    const Value key = positions(layer.builder, heads.key.dim(2), mask.dtype()),
                entry = positions(layer.builder, batch, kInt64, 3);
    const Value start =
        where(layer.builder.scalar(mask.dim(0) == batch * 2), take(mask, entry + batch, 0, "clip"), 0);
    visible = both(lessEqual(start, key), less(key, take(mask, entry, 0)));
  } else {
    visible = expandDims(less(0, mask), 1, 4 - mask.rank());
  }
  return where(visible, Operand(0).like(widened(heads.query)), layer.real("mask_filter_value", -10000));
}

/// What `Attention` and `MultiHeadAttention` do once they have their heads, with `past` keys from before.
Attended attendWithMask(const Layer& layer, const Heads& heads, const Scalar& past, size_t maskInput,
                        size_t biasInput) {
  Scoring scoring{.scale = scaleOf(layer), .bias = widenedIfGiven(layer, biasInput)};
  if (layer.has(maskInput)) {
    const Value padding = paddingBias(layer, layer[maskInput], heads);
    scoring.bias = scoring.bias ? scoring.bias + padding : padding;
  }
  if (layer.flag("unidirectional")) {
    // ONNX Runtime lets a lone query see every key.
    const Scalar queries = heads.query.dim(2), keys = heads.key.dim(2);
    scoring.visible = lessEqual(positions(layer.builder, keys), positions(layer.builder, queries, kInt64, 1) +
                                                                    select(queries == 1, keys, past));
  }
  return attend(heads.query, heads.key, heads.value, scoring);
}

Value convertProjectedAttention(Layer& layer) {
  enum : uint8_t { kInput, kWeights, kBias, kMask, kPast, kScoreBias };
  Value projected = matmul(widened(layer[kInput]), widened(layer[kWeights]));
  if (layer.has(kBias)) projected = projected + widened(layer[kBias]);
  return attendToProjections(layer, projected, layer[kInput].dtype(), {kMask, kPast, kScoreBias});
}

/// The three inputs of `MultiHeadAttention`, in any of their layouts, with their biases.
Heads multiHeadInputs(const Layer& layer) {
  constexpr size_t kBias = 3;
  const Scalar count = layer.integer("num_heads");
  Values parts;
  for (size_t input = 0; parts.size() < 3; ++input) {
    const Value x = layer[input];
    if (x.rank() != 5) parts.push_back(x);
    // A packed input is (batch, time, heads, part, size).
    for (int64_t part = 0; x.rank() == 5 && part < 3 - static_cast<int64_t>(input); ++part)
      parts.push_back(reshape(takeAt(x, part, 3), {x.dim(0), x.dim(1), x.dim(2) * x.dim(4)}));
  }
  Scalar start = 0;
  for (Value& part : parts) {
    const Scalar width = part.rank() == 4 ? part.dim(1) * part.dim(3) : part.dim(2), end = start + width;
    // Keys and values that come as heads are a cache, and have their bias already.
    if (part.rank() != 4)
      part = splitHeads(layer.has(kBias) ? part + slice(layer[kBias], 0, start, end) : part, count);
    start = end;
  }
  return {parts[0], parts[1], parts[2]};
}

Value convertMultiHeadAttention(Layer& layer) {
  enum : uint8_t { kMask = 4, kScoreBias, kPastKey, kPastValue, kPastLength, kBeams };
  if (layer.has(kPastLength) || layer.has(kBeams))
    throw Unsupported("`past_sequence_length` and `cache_indirection` are not supported");
  Heads heads = multiHeadInputs(layer);
  if (layer.has(kPastKey)) {
    heads.key = concatenate({layer[kPastKey], heads.key}, 2);
    heads.value = concatenate({layer[kPastValue], heads.value}, 2);
  }
  const Scalar past = layer.has(kPastKey) ? layer[kPastKey].dim(2) : 0;
  const Attended attended = attendWithMask(layer, heads, past, kMask, kScoreBias);
  const DType dtype = heads.query.dtype();
  return tupleOf({converted(joinHeads(attended.output), dtype), heads.key, heads.value,
                  converted(attended.scores, dtype)});
}

/// The positions of `count` tokens, as (batch or 1, count). A single number is where they start.
Value tokenPositions(Value given, const Scalar& count) {
  const Value ids = converted(given, kInt64);
  return ids.rank() == 2 ? ids : reshape(ids, {1, 1}) + positions(ids.builder(), count);
}

/// Turns the heads `x` by the rows of two tables at the tokens' positions.
Value rotatedAt(Value x, Value places, Value cosines, Value sines, bool interleaved) {
  const auto rowsOf = [&](Value table) { return widened(take(table, places, 0)); };
  return converted(rotated(widened(x), rowsOf(cosines), rowsOf(sines), cosines.dim(1) * 2, interleaved),
                   x.dtype());
}

Value convertRotaryEmbedding(Layer& layer) {
  enum : uint8_t { kInput, kPositions, kCosines, kSines };
  refuseFlags(layer, {"is_packed_batching"});
  const Scalar size = layer[kCosines].dim(1) * 2;
  const int64_t statedSize = layer.integer("rotary_embedding_dim", 0);
  if (statedSize != 0 && (size != statedSize).is(1))
    throw Refusal("`rotary_embedding_dim` is {}, but the tables turn {} elements", statedSize, size);
  const bool isFlat = layer[kInput].rank() == 3;
  const Value x = !isFlat ? layer[kInput]
                          : splitHeads(layer[kInput], statedSize != 0 ? layer.integer("num_heads")
                                                                      : layer[kInput].dim(2) / size);
  const Value turned = rotatedAt(x, tokenPositions(layer[kPositions], x.dim(2)), layer[kCosines],
                                 layer[kSines], layer.flag("interleaved"));
  return isFlat ? joinHeads(turned) : turned;
}

/// `GroupQueryAttention`. Each sequence of the batch has its own length, and the cache may have room to
/// spare.
class GroupQuery {
 public:
  explicit GroupQuery(Layer& layer)
      : layer_(layer), builder_(layer.builder), heads_(inputHeads(layer)), length_(heads_.query.dim(2)) {
    const auto column = [&](size_t input) {
      return reshape(converted(layer[input], kInt64), {heads_.query.dim(0), 1});
    };
    keyCounts_ = column(kLastKeys) + 1;
    const Value past = layer.has(kQueryCounts) ? keyCounts_ - column(kQueryCounts) : keyCounts_ - length_;
    // A prompt that is padded on the right has more tokens than keys.
    places_ = maximum(past, 0) + positions(builder_, length_);
    total_ = layer.has(kPastKey) ? layer.integerIn(kTotalLength) : heads_.key.dim(2);
  }

  Value convert() {
    const Value query = turned(normalized(heads_.query, kQueryNorm, "q_norm_epsilon"));
    const Value keys = cached(kPastKey, turned(normalized(heads_.key, kKeyNorm, "k_norm_epsilon"))),
                values = cached(kPastValue, heads_.value);
    const Attended attended =
        attend(query, inUse(keys), inUse(values),
               {.scale = scaleOf(layer_),
                .cap = layer_.real("softcap", 0),
                .bias = layer_.has(kScoreBias) ? slice(widened(layer_[kScoreBias]), 3, 0, total_) : Value(),
                .visible = visibleKeys(),
                .sink = sink()});
    const Value shown = layer_.integer("qk_output", 0) == 2 ? attended.weights : attended.capped;
    return tupleOf({converted(joinHeads(attended.output), query.dtype()), keys, values,
                    converted(shown, query.dtype())});
  }

  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastKeys,
    kTotalLength,
    kCosines,
    kSines,
    kPositions,
    kScoreBias,
    kSink,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kQueryCounts,
  };

 private:
  static Heads inputHeads(const Layer& layer) {
    const int64_t heads = layer.integer("num_heads"), shared = layer.integer("kv_num_heads");
    if (heads < 1 || shared < 1) throw Refusal("`num_heads` and `kv_num_heads` must be at least 1");
    const Scalar size = layer[kQuery].dim(2) / (heads + 2 * shared);
    const Values parts = layer.has(kKey)
                             ? Values{layer[kQuery], layer[kKey], layer[kValue]}
                             : splitExactly(layer[kQuery], 2, {size * heads, size * shared, size * shared});
    return {splitHeads(parts[0], heads), splitHeads(parts[1], shared), splitHeads(parts[2], shared)};
  }

  Value normalized(Value x, Input weight, const char* epsilon) const {
    if (!layer_.has(weight)) return x;
    const Value wide = widened(x), power = reduced("mean", wide * wide, {3});
    const Value scale = call("rsqrt", {power + layer_.real(epsilon, layer_.real("qk_norm_epsilon", 1e-6))});
    return converted(wide * scale * widened(layer_[weight]), x.dtype());
  }

  Value turned(Value x) const {
    if (!layer_.flag("do_rotary")) return x;
    Value places = places_;
    if (layer_.has(kPositions)) {
      // The first prompt reads only the first of the given positions.
      const Value given = layer_[kPositions], first = takeAt(reshape(given, {given.size()}), 0, 0);
      places = where(builder_.scalar(length_ == total_), tokenPositions(first, length_), given);
    }
    return rotatedAt(x, places, layer_[kCosines], layer_[kSines], layer_.flag("rotary_interleaved"));
  }

  /// The cache, lengthened if it is too short, with the new rows at their places.
  Value cached(Input input, Value rows) const {
    if (!layer_.has(input)) return rows;
    const Value past = layer_[input];
    const Index added = withEntry(rows.shape(), 2, max(total_ - past.dim(2), 0)),
                picks = entries(rows.shape(), 0, 3);
    Values indices{positions(builder_, picks[0], kInt64, 2), positions(builder_, picks[1], kInt64, 1),
                   expandDims(places_, 1)};
    for (Value& index : indices) index = broadcastTo(index, picks);
    const Value longer = concatenate({past, zeros(builder_, added, past.dtype())}, 2);
    return call("scatter_nd", {longer, stack(indices, 0), rows});
  }

  Value inUse(Value cache) const { return withCheckedExtent(slice(cache, 2, 0, total_), 2, total_); }

  Value visibleKeys() const {
    const Value key = positions(builder_, total_), query = expandDims(expandDims(places_, 1), 3);
    Value visible = less(key, expandDims(keyCounts_, 1, 2));
    if (layer_.flag("causal", true)) visible = both(visible, lessEqual(key, query));
    const int64_t window = layer_.integer("local_window_size", -1);
    // A padded query counts as the last real one, so that it sees some key.
    const Value last = minimum(query, expandDims(keyCounts_, 1, 2) - 1);
    return window < 0 ? visible : both(visible, less(last - key, window));
  }

  Value sink() const {
    if (layer_.has(kSink)) return expandDims(widened(layer_[kSink]), 1, 2);
    return layer_.integer("smooth_softmax", 0) == 1 ? Operand(0).like(widened(heads_.query)) : Value();
  }

  Layer& layer_;
  ProgramBuilder& builder_;
  const Heads heads_;
  /// The new tokens of each sequence, and the keys of the longest once those are added.
  Scalar length_, total_;
  /// Each sequence's keys as (batch, 1), and each new token's place among them as (batch, time).
  Value keyCounts_, places_;
};

Value convertGroupQueryAttention(Layer& layer) {
  refuseFlags(layer, {"sliding_window_cache"});
  if (layer.has(GroupQuery::kKeyScale) || layer.has(GroupQuery::kValueScale))
    throw Unsupported("a quantised cache is not supported");
  return GroupQuery(layer).convert();
}

}  // namespace

Value attendToProjections(Layer& layer, Value projected, DType dtype, const AttentionInputs& inputs) {
  refuseFlags(layer, {"do_rotary", "past_present_share_buffer"});
  Index widths = loop::toIndex(layer.integers("qkv_hidden_sizes"));
  if (widths.empty()) widths.assign(3, projected.dim(-1) / 3);
  if (widths.size() != 3) throw Refusal("`qkv_hidden_sizes` must hold 3 numbers");
  Values parts = splitExactly(projected, 2, widths);
  for (Value& part : parts) part = splitHeads(part, layer.integer("num_heads"));

  const bool hasPast = layer.has(inputs.past);
  const auto withPast = [&](int64_t which, Value now) {
    return hasPast ? concatenate({widened(takeAt(layer[inputs.past], which, 0)), now}, 2) : now;
  };
  const Heads heads{parts[0], withPast(0, parts[1]), withPast(1, parts[2])};
  const Scalar past = hasPast ? layer[inputs.past].dim(3) : 0;
  const Value output =
      converted(joinHeads(attendWithMask(layer, heads, past, inputs.mask, inputs.scoreBias).output), dtype);
  return layer.wants(1) ? tupleOf({output, converted(stack({heads.key, heads.value}, 0), dtype)}) : output;
}

void addRuntimeAttention(Converters& all) {
  const std::pair<const char*, Converter::Function> kOperators[] = {
      {"com.microsoft.Attention", convertProjectedAttention},
      {"com.microsoft.GroupQueryAttention", convertGroupQueryAttention},
      {"com.microsoft.MultiHeadAttention", convertMultiHeadAttention},
      {"com.microsoft.RotaryEmbedding", convertRotaryEmbedding}};
  for (const auto& [name, convert] : kOperators) {
    all[name] = convert;
    // Their caches and tables must not be copied to be widened.
    keepHalves(all, {name});
  }
}

}  // namespace baton::onnx
