// The normalisations that ONNX Runtime's tools fuse with the additions and look-ups before them.
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

/// These operators default to BERT's epsilon, and not to the standard operators' 1e-5.
double bertEpsilonOf(const Layer& layer) { return layer.real("epsilon", 1e-12); }

Value layerNorm(const Layer& layer, Value x, Value scale, Value shift) {
  const Attrs attrs{{"epsilon", bertEpsilonOf(layer)}};
  return call("nn.layer_norm", {x, scale, shift ? shift : scale},
              shift ? attrs : attrs.with("center", false));
}

/// The four outputs of a skip normalisation. Its statistics are float32 whatever the input's type.
Value skipOutputs(Layer& layer, Value normalized, Value mean, Value inverseDeviation, Value sum) {
  for (const size_t statistic : {1, 2}) layer.setOutputType(statistic, kFloat32);
  return tupleOf({normalized, mean, inverseDeviation, sum});
}

Value convertSkipLayerNorm(Layer& layer) {
  const Value sum = plusInput(layer[0] + layer[1], layer, 4), mean = reduced("mean", sum, {-1});
  return skipOutputs(layer, layerNorm(layer, sum, layer[2], layer.has(3) ? layer[3] : Value()), mean,
                     inverseDeviation(sum, mean, {-1}, bertEpsilonOf(layer)), sum);
}

Value convertSkipRmsNorm(Layer& layer) {
  const Value sum = plusInput(layer[0] + layer[1], layer, 3);
  const Value inverse = inverseRootMeanSquare(sum, {sum.rank() - 1}, bertEpsilonOf(layer));
  return skipOutputs(layer, sum * inverse * layer[2], call("zeros_like", {inverse}), inverse, sum);
}

/// Each group of as many elements as the scale has is normalised alone.
Value convertGatedRmsNorm(Layer& layer) {
  const Value x = layer[0], scale = layer[1], gate = layer[2];
  const Index leading = entries(x.shape(), 0, x.axis(-1));
  const Value groups = reshape(x, concatenated(leading, {x.dim(-1) / scale.dim(0), scale.dim(0)}));
  const Value inverse = inverseRootMeanSquare(groups, {-1}, layer.real("epsilon", 1e-5));
  const bool isSigmoid = layer.choice("activation", {"silu", "swish", "sigmoid"}) == "sigmoid";
  return reshape(groups * inverse * scale, x.shape()) * (isSigmoid ? sigmoid(gate) : gate * sigmoid(gate));
}

Value groupNorm(const Layer& layer, Value x) {
  const int channels = layer.flag("channels_last", true) ? -1 : 1;
  const Attrs attrs{{"num_groups", layer.integer("groups")}, {"epsilon", layer.real("epsilon", 1e-5)}};
  const Value normalized =
      moveAxis(call("nn.group_norm", {moveAxis(x, channels, 1), layer[1], layer[2]}, attrs), 1, channels);
  return layer.flag("activation") ? normalized * sigmoid(normalized) : normalized;
}

Value convertSkipGroupNorm(Layer& layer) {
  if (!layer.flag("channels_last", true)) throw Refusal("`channels_last` must be 1");
  const Value skip = layer[3].rank() == 2 ? expandDims(layer[3], 1, 2) : layer[3];
  const Value sum = plusInput(layer[0] + skip, layer, 4);
  return tupleOf({groupNorm(layer, sum), sum});
}

/// The inputs that `EmbedLayerNormalization` shares with its quantised form.
enum EmbedInput : uint8_t { kWordIds, kSegmentIds, kWords, kPositions, kSegments, kScale, kShift, kMask };

/// `asFloats` is given some or all of an input's elements, so that only the rows in use are dequantised.
Value embedLayerNorm(const Layer& layer, Value positionIds, FunctionRef<Value(Value, EmbedInput)> asFloats) {
  const Value words = layer[kWordIds];
  const auto rows = [&](EmbedInput table, Value ids) { return asFloats(take(layer[table], ids, 0), table); };
  if (!positionIds) positionIds = positions(layer.builder, words.dim(1));
  Value sum = rows(kWords, words) + rows(kPositions, positionIds);
  if (layer.has(kSegmentIds)) sum = sum + rows(kSegments, layer[kSegmentIds]);
  const Value lengths = layer.has(kMask) ? reducedAway("sum", converted(equal(layer[kMask], 1), kInt32), {1})
                                         : zeros(layer.builder, {words.dim(0)}, kInt32);
  const Value scale = asFloats(layer[kScale], kScale), shift = asFloats(layer[kShift], kShift);
  return tupleOf({layerNorm(layer, sum, scale, shift), lengths, sum});
}

Value convertEmbedLayerNorm(Layer& layer) {
  constexpr size_t kPositionIds = 8;
  for (const size_t output : {0, 2}) layer.setOutputType(output, layer.declaredType(kWords));
  return embedLayerNorm(layer, layer.has(kPositionIds) ? layer[kPositionIds] : Value(),
                        [](Value elements, EmbedInput) { return elements; });
}

/// The five quantised inputs are followed by the mask, their five scales and their five zero points.
Value convertQuantizedEmbedLayerNorm(Layer& layer) {
  constexpr size_t kFirstScale = 8, kFirstZeroPoint = 13;
  return embedLayerNorm(layer, Value(), [&](Value elements, EmbedInput input) {
    const size_t which = input - kWords;
    return call("qnn.dequantize", {elements, layer.scalarIn(kFirstScale + which),
                                   converted(layer.scalarIn(kFirstZeroPoint + which), kInt32)});
  });
}

}  // namespace

void addFusedNormalization(Converters& all) {
  all["com.microsoft.EmbedLayerNormalization"] = convertEmbedLayerNorm;
  all["com.microsoft.QEmbedLayerNormalization"] = convertQuantizedEmbedLayerNorm;
  all["com.microsoft.GatedRMSNorm"] = convertGatedRmsNorm;
  all["com.microsoft.GroupNorm"] = [](Layer& layer) { return groupNorm(layer, layer[0]); };
  all["com.microsoft.SkipGroupNorm"] = convertSkipGroupNorm;
  all["com.microsoft.SkipLayerNormalization"] = convertSkipLayerNorm;
  all["com.microsoft.SkipSimplifiedLayerNormalization"] = convertSkipRmsNorm;
}

}  // namespace baton::onnx
