// Classification losses.
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

Value negativeLogLikelihood(Layer& layer, Value scores) {
  Value labels = layer[1], weights = filled(Operand(1).like(scores), labels.shape()), ignored;
  if (layer.find("ignore_index")) {
    ignored = equal(labels, layer.integer("ignore_index"));
    labels = where(ignored, 0, labels);
  }
  if (layer.has(2)) weights = take(layer[2], labels, 0);
  Value losses = -squeeze(call("gather", {scores, expandDims(labels, 1)}, {{"axis", 1}}), {1}) * weights;
  if (ignored) {
    losses = where(ignored, 0, losses);
    weights = where(ignored, 0, weights);
  }
  const std::string reduction = layer.choice("reduction", {"mean", "sum", "none"});
  if (reduction != "none") losses = call("sum", {losses});
  return reduction == "mean" ? losses / call("sum", {weights}) : losses;
}

}  // namespace

void addLosses(Converters& all) {
  all["NegativeLogLikelihoodLoss"] = [](Layer& layer) { return negativeLogLikelihood(layer, layer[0]); };
  all["SoftmaxCrossEntropyLoss"] = [](Layer& layer) {
    const Value logProbabilities = call("nn.log_softmax", {layer[0]}, {{"axis", 1}});
    return tupleOf({negativeLogLikelihood(layer, logProbabilities), logProbabilities});
  };
}

}  // namespace baton::onnx
