// Operators that scale a tensor by its own or by stored statistics.
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

Attrs epsilonOf(Layer& layer) { return {{"epsilon", layer.real("epsilon", 1e-5)}}; }

/// The first `count` inputs in the first one's dtype.
Values alikeInputs(Layer& layer, size_t count) {
  Values args;
  while (args.size() < count) args.push_back(converted(layer[args.size()], layer[0].dtype()));
  return args;
}

Value convertBatchNorm(Layer& layer) {
  Values args = alikeInputs(layer, 5);
  const double momentum = layer.real("momentum", 0.9);
  if (!layer.flag("spatial", true)) throw Unsupported("`spatial=0` is not supported");
  if (layer.opset < 7 && !layer.flag("is_test", true))
    throw Unsupported("`is_test=0` asks for training, which is not supported");
  const auto normalized = [&] { return call("nn.batch_norm", args, epsilonOf(layer)).field(0); };
  if (args[0].rank() == 1) {
    args[0] = expandDims(args[0], 1);
    return squeeze(normalized(), {1});
  }
  if (!layer.flag("training_mode")) return normalized();
  Integers axes = axisRange(0, args[0].rank());
  axes.erase(axes.begin() + args[0].axis(1));
  const Value mean = reduced("mean", args[0], axes);
  args[3] = reshape(mean, {args[0].dim(1)});
  args[4] = call("variance", {args[0], mean}, {{"axis", axes}});
  const auto running = [&](size_t input) {
    layer.setOutputType(input - 2, layer.declaredType(input));
    return layer[input] * momentum + converted(args[input], layer[input].dtype()) * (1 - momentum);
  };
  return tupleOf({normalized(), running(3), running(4)});
}

Value convertGroupNorm(Layer& layer) {
  Values args = alikeInputs(layer, 3);
  const int64_t groups = layer.integer("num_groups");
  // Before opset 21, the scale and bias are for each group.
  for (const int input : {1, 2}) {
    if (layer.opset < 21) args[input] = repeat(args[input], (args[0].dim(1) / groups).known().value_or(0), 0);
  }
  return call("nn.group_norm", args, epsilonOf(layer).with("num_groups", groups));
}

Value convertLayerNorm(Layer& layer) {
  const Value x = layer[0], scale = layer[1];
  const Integers axes = axisRange(x.axis(layer.integer("axis", -1)), x.rank());
  const auto isVector = [&](Value parameter) { return same(parameter.shape(), Index{x.dim(-1)}); };
  if (axes.size() == 1 && !layer.wants(1) && !layer.wants(2) && isVector(scale) &&
      (!layer.has(2) || isVector(layer[2]))) {
    const Attrs attrs = epsilonOf(layer);
    return call("nn.layer_norm", {x, scale, layer.has(2) ? layer[2] : scale},
                layer.has(2) ? attrs : attrs.with("center", false));
  }
  const Value mean = reduced("mean", x, axes);
  const Value inverse = inverseDeviation(x, mean, axes, layer.real("epsilon", 1e-5));
  const Value scaled = (x - mean) * inverse * scale;
  for (const size_t statistic : {1, 2}) layer.setOutputType(statistic, layer.dtype("stash_type", kFloat32));
  return tupleOf({layer.has(2) ? scaled + layer[2] : scaled, mean, inverse});
}

Value convertRmsNorm(Layer& layer) {
  const Value x = layer[0];
  const Integers axes = axisRange(x.axis(layer.integer("axis", -1)), x.rank());
  const Value inverse = inverseRootMeanSquare(x, axes, layer.real("epsilon", 1e-5));
  layer.setOutputType(0, layer.declaredType(1));
  layer.setOutputType(1, layer.dtype("stash_type", kFloat32));
  return tupleOf({converted(x * inverse, layer[1].dtype()) * layer[1], inverse});
}

Value convertMeanVarianceNorm(Layer& layer) {
  const Integers axes = layer.integers("axes", {0, 2, 3});
  const Value x = layer[0], centred = x - reduced("mean", x, axes);
  return centred / (sqrt(reduced("mean", centred * centred, axes)) + layer.real("epsilon", 1e-9));
}

Value convertLpNorm(Layer& layer) {
  const Integers axes{layer.integer("axis", -1)};
  const Value x = layer[0], peak = reduced("max", abs(x), axes);
  // Scaling by the peak first keeps the squares from overflowing or vanishing.
  const Value scaled = x / where(both(less(0, peak), call("isfinite", {peak})), peak, 1);
  const Value norm = layer.integer("p", 2) == 1 ? reduced("sum", abs(scaled), axes)
                                                : sqrt(reduced("sum", scaled * scaled, axes));
  return scaled / where(equal(norm, 0), 1, norm);
}

Value convertLrn(Layer& layer) {
  const Value x = layer[0];
  const int64_t size = layer.integer("size");
  const Attrs attrs{{"size", size},
                    {"bias", layer.real("bias", 1)},
                    {"alpha", layer.real("alpha", 1e-4)},
                    {"beta", layer.real("beta", 0.75)}};
  // A window of even size has its extra channel after the centre in ONNX, and before it in Relay.
  return size % 2 != 0 ? call("nn.lrn", {x}, attrs) : reverse(call("nn.lrn", {reverse(x, 1)}, attrs), 1);
}

}  // namespace

Value inverseDeviation(Value x, Value mean, const Integers& axes, double epsilon) {
  return call("rsqrt", {call("variance", {x, mean}, {{"axis", axes}, {"keepdims", true}}) + epsilon});
}

Value inverseRootMeanSquare(Value x, const Integers& axes, double epsilon) {
  return call("rsqrt", {reduced("mean", x * x, axes) + epsilon});
}

void addNormalization(Converters& all) {
  all["BatchNormalization"] = convertBatchNorm;
  all["GroupNormalization"] = convertGroupNorm;
  all["InstanceNormalization"] = [](Layer& layer) {
    return call("nn.instance_norm", alikeInputs(layer, 3), epsilonOf(layer));
  };
  all["LayerNormalization"] = convertLayerNorm;
  all["LpNormalization"] = convertLpNorm;
  all["LRN"] = convertLrn;
  all["MeanVarianceNormalization"] = convertMeanVarianceNorm;
  all["RMSNormalization"] = all["SimplifiedLayerNormalization"] = convertRmsNorm;
}

}  // namespace baton::onnx
