// The converters of ONNX's operators, one file a family, and what the families share.
#pragma once

#include "formats/onnx/expand/layer.h"

namespace baton::onnx {

void addAttention(Converters& all);
void addBlockedChannels(Converters& all);
void addControl(Converters& all);
void addElementwise(Converters& all);
void addFusedActivations(Converters& all);
void addFusedNormalization(Converters& all);
void addFusedProducts(Converters& all);
void addFusedQuantized(Converters& all);
void addIndexing(Converters& all);
void addLosses(Converters& all);
void addNormalization(Converters& all);
void addProducts(Converters& all);
void addQuantized(Converters& all);
void addRandom(Converters& all);
void addRecurrent(Converters& all);
void addReductions(Converters& all);
void addResize(Converters& all);
void addSequences(Converters& all);
void addShapes(Converters& all);
void addSignal(Converters& all);
void addVision(Converters& all);
void addWindows(Converters& all);

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Value sigmoid(Value x) { return call("sigmoid", {x}); }
inline Value tanh(Value x) { return call("tanh", {x}); }
Value log1p(Value x);
/// The activation that ONNX calls `name`. `parameter` gives its alpha or beta, or else the default.
Value activate(std::string_view name, Value x, FunctionRef<double(const char*, double)> parameter);
/// The same with the node's attributes as the parameters.
Value activate(std::string_view name, Value x, const Layer& layer);

/// Marks converters that round at most once, or choose their precision themselves.
inline void keepHalves(Converters& all, std::initializer_list<const char*> names) {
  for (const char* name : names) all.at(name).takesHalves = true;
}

/// The node's convolution of `x` by `weight`.
Value convolve(Layer& layer, Value x, Value weight);
/// The same by `qnn.conv2d`. `quantization` is its last four arguments.
Value convolveQuantized(Layer& layer, Value x, Value weight, const Values& quantization);
Value averagePool(Layer& layer, Value x);
/// Adds a vector along axis 1.
inline Value withBias(Value x, Value bias) { return call("nn.bias_add", {x, bias}); }

/// `x` cut into parts. Lengths that do not add up to the extent are an error, when importing or else when
/// running.
Values splitExactly(Value x, int axis, const Index& lengths);

/// The weight of a sample at this distance, for linear interpolation and for cubic with the coefficient `a`.
Value linearWeight(Value distance);
Value cubicWeight(Value distance, double a);

}  // namespace baton::onnx
