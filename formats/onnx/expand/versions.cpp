#include "formats/onnx/expand/versions.h"

#include <algorithm>

#include "formats/onnx/schema/signature.h"

namespace baton::onnx {
namespace {

/// The first standard opset in which the converter is right. Before it the operator did not exist, or had
/// another form. ONNX Runtime has `LayerNormalization` and `ThresholdedRelu` in every opset, so they are not
/// listed.
int64_t oldestOpsetOf(std::string_view op) {
  static const std::map<int64_t, std::vector<std::string_view>> kOperatorsSince = {
      {2, {"Pad"}},
      {3, {"GRU"}},
      {5, {"Reshape"}},
      {6, {"Cast", "Selu", "Tile"}},
      {7, {"Acos", "Asin", "Atan", "Cos", "Multinomial", "Sin", "Tan", "Upsample"}},
      {8, {"Expand", "Scan"}},
      {9,
       {"Acosh", "Asinh", "Atanh", "Compress", "ConstantOfShape", "Cosh", "Erf", "EyeLike", "IsNaN",
        "MaxUnpool", "MeanVarianceNormalization", "NonZero", "OneHot", "Scatter", "Shrink", "Sign", "Sinh",
        "Where"}},
      {10,
       {"ConvInteger", "DequantizeLinear", "IsInf", "MatMulInteger", "Mod", "NonMaxSuppression",
        "QLinearConv", "QLinearMatMul", "QuantizeLinear", "Resize", "ReverseSequence", "RoiAlign"}},
      {11,
       {"BitShift", "ConcatFromSequence", "CumSum", "Det", "DynamicQuantizeLinear", "GatherElements",
        "GatherND", "Range", "Round", "ScatterElements", "ScatterND", "SequenceAt", "SequenceConstruct",
        "SequenceEmpty", "SequenceErase", "SequenceInsert", "SequenceLength", "SplitToSequence", "Unique"}},
      {12,
       {"Celu", "Einsum", "GreaterOrEqual", "LessOrEqual", "NegativeLogLikelihoodLoss",
        "SoftmaxCrossEntropyLoss"}},
      {14, {"HardSwish", "Trilu"}},
      {15, {"Bernoulli", "CastLike", "Optional", "OptionalGetElement", "OptionalHasElement"}},
      {16, {"GridSample"}},
      {17, {"BlackmanWindow", "DFT", "HammingWindow", "HannWindow", "SequenceMap", "STFT"}},
      {18,
       {"BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "CenterCropPad", "Col2Im",
        "GroupNormalization", "Mish"}},
      {19, {"DeformConv"}},
      {20, {"AffineGrid", "Gelu"}},
      {23, {"Attention", "RMSNormalization", "RotaryEmbedding"}},
      {24, {"Swish", "TensorScatter"}},
      {26, {"BitCast", "CumProd"}},
      {27, {"CausalConvWithState", "LinearAttention"}},
      {28, {"SwiGLU"}},
      {29, {"Expm1", "GeGLU", "GroupedMatMul", "Log1p", "LogCumSumExp"}},
  };
  for (const auto& [opset, names] : kOperatorsSince) {
    if (std::find(names.begin(), names.end(), op) != names.end()) return opset;
  }
  return 1;
}

}  // namespace

const Opsets& newestOpsets() {
  static const Opsets kNewest = {
      {"", 29}, {"ai.onnx.ml", 5}, {"com.microsoft", 1}, {"com.microsoft.nchwc", 1}};
  return kNewest;
}

void requireKnownVersion(const Node& node, const Opsets& opsets) {
  const bool isStandard = node.domain.empty();
  const auto stated = opsets.find(node.domain);
  if (stated == opsets.end()) {
    // The operators that Baton has from other domains have only ever had one version.
    if (!isStandard) return;
    throw Refusal("the model does not say which opset it uses");
  }
  const int64_t opset = stated->second, newest = newestOpsets().at(node.domain);
  if (opset > newest)
    throw Unsupported("the model has opset {}, and Baton knows those up to {}", opset, newest);
  const int64_t oldest = isStandard ? oldestOpsetOf(node.op) : 1;
  const Signature* signature = findSignature(node.op);
  if (opset < oldest && signature && opset < signature->versions.front())
    throw Refusal("the model has opset {}, and the operator exists from {} on", opset,
                  signature->versions.front());
  if (opset < oldest)
    throw Unsupported("the model has opset {}, and Baton knows the operator from {} on", opset, oldest);
}

}  // namespace baton::onnx
