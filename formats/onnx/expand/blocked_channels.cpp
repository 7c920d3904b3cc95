// The domain `com.microsoft.nchwc`, which ONNX Runtime writes for convolutional networks at its highest
// level. A tensor there claims the shape (N, C, H, W), but its elements lie as (N, C / block, H, W, block).
// Standard nodes between these work on the elements as they lie, so each node here undoes the blocks and
// makes them again.
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

/// The file does not state the block, and ONNX Runtime takes it from the processor that reads the file.
int64_t blockSize() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f") ? 16 : 8;
#else
  return 16;
#endif
}

[[noreturn]] void refuseOtherBlock() {
  throw Refusal(
      "its channels are not in blocks of {}, so it was optimised for another processor; save the model at "
      "the "
      "level `ORT_ENABLE_EXTENDED`",
      blockSize());
}

Scalar blockCount(Value x, int axis) {
  if (x.rank() != 4) throw Refusal("a tensor of shape {} must have rank 4", shapeText(x.shape()));
  if (!(x.dim(axis) % blockSize()).is(0)) refuseOtherBlock();
  return x.dim(axis) / blockSize();
}

Value unblocked(Value x) {
  const Index asStored{x.dim(0), blockCount(x, 1), x.dim(2), x.dim(3), blockSize()};
  return reshape(moveAxis(reshape(x, asStored), -1, 2), x.shape());
}

Value blocked(Value x) {
  const Index parted{x.dim(0), blockCount(x, 1), blockSize(), x.dim(2), x.dim(3)};
  return reshape(moveAxis(reshape(x, parted), 2, -1), x.shape());
}

/// A weight's outputs are always in blocks, and so are its inputs if there are enough for one.
Value unblockedWeight(Value weight) {
  const Scalar outputBlocks = blockCount(weight, 0), inputs = weight.dim(1);
  const Scalar inputBlock = holds(inputs < blockSize()) ? 1 : blockSize();
  const Scalar inputBlocks = inputBlock.is(1) ? inputs : blockCount(weight, 1);
  const Index asStored{outputBlocks, inputBlocks, weight.dim(2), weight.dim(3), inputBlock, blockSize()};
  return reshape(transpose(reshape(weight, asStored), {0, 5, 1, 4, 2, 3}), weight.shape());
}

Value convertConv(Layer& layer) {
  // An image with fewer channels than a block is read as it is.
  const Value x = holds(layer[0].dim(1) < blockSize()) ? layer[0] : unblocked(layer[0]);
  const Value sums = convolve(layer, x, unblockedWeight(layer[1]));
  return blocked(finishFusedConv(layer, sums, layer.has(3) ? unblocked(layer[3]) : Value()));
}

Value convertPool(Layer& layer) {
  const std::string standard = layer.op().substr(layer.op().rfind('.') + 1);
  return blocked(expandAs(layer, standard, {unblocked(layer[0])}, windowAttributes(layer))[0]);
}

Value convertUpsample(Layer& layer) {
  const Value x = unblocked(layer[0]);
  const Attributes attributes{{"mode", {.texts = {layer.choice("mode", {"nearest", "linear"})}}},
                              {"nearest_mode", {.texts = {"floor"}}},
                              {"coordinate_transformation_mode",
                               {.texts = {layer.choice("coordinate_transformation_mode",
                                                       {"asymmetric", "align_corners", "half_pixel"})}}}};
  const Value scales = layer.builder.vector(loop::toIndex(layer.attribute("scales").integers), kFloat32);
  return blocked(expandAs(layer, "Resize", {x, Value(), scales}, attributes)[0]);
}

Value convertReorderInput(Layer& layer) {
  const Value x = layer.flag("channels_last") ? moveAxis(layer[0], -1, 1) : layer[0];
  const Scalar missing = ceilDiv(x.dim(1), blockSize()) * blockSize() - x.dim(1);
  return blocked(pad(x, Index{0, 0, 0, 0}, Index{0, missing, 0, 0}, 0));
}

Value convertReorderOutput(Layer& layer) {
  const int64_t channels = layer.integer("channels");
  if (!holds(inRange(layer[0].dim(1) - channels, blockSize()))) refuseOtherBlock();
  const Value x = slice(unblocked(layer[0]), 1, 0, channels);
  return layer.flag("channels_last") ? moveAxis(x, 1, -1) : x;
}

}  // namespace

void addBlockedChannels(Converters& all) {
  const std::string domain = "com.microsoft.nchwc.";
  for (const char* name : {"AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool"})
    all[domain + name] = convertPool;
  all[domain + "Conv"] = convertConv;
  all[domain + "ReorderInput"] = convertReorderInput;
  all[domain + "ReorderOutput"] = convertReorderOutput;
  all[domain + "Upsample"] = convertUpsample;
}

}  // namespace baton::onnx
