#include "compiler/lower/channels_last.h"

#include "compiler/schedule/cpu/tuning.h"
#include "core/ir/traverse.h"
#include "core/passes/transforms.h"

namespace baton {
namespace {

/// A bank of short filters does less work than a processor would to transpose its result, and a depthwise
/// convolution of a few channels could not fill a vector with them.
bool prefersRows(const Call& convolution) {
  const Type weight = convolution.arg(1)->type();
  // An open extent is negative, and counts as long.
  const int64_t rowLength = convolution.type().shape().back();
  if (!convolution.op->name.starts_with("nn.conv") ||
      !convolution.read().text("kernel_layout").starts_with("OI") ||
      convolution.op->findAttr("output_padding") || weight.dtype() != kFloat32 || !weight.isStatic() ||
      (rowLength >= 0 && rowLength < schedule::tuning::kLongRow))
    return false;
  const int64_t groups = convolution.read().integer("groups");
  if (groups == 1)
    return elementCount(std::span(weight.shape()).subspan(1)) <= schedule::tuning::kShallowDepth;
  return groups == weight.shape()[0] && groups < schedule::tuning::kFewChannels;
}

bool wantsChannelsLast(const Module& module, Device device) {
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const Call* call = node->tryAs<Call>();
      if (call && call->op->findAttr("kernel_layout") && (device != Device::Cpu || !prefersRows(*call)))
        return true;
    }
  }
  return false;
}

}  // namespace

Pass preferChannelsLast(Device device) {
  return modulePass(
      {"ChannelsLast", 0, {}, "Moves the channels of convolutions and pooling to the last axis."},
      [device](const Module& module, PassContext& context) {
        if (!wantsChannelsLast(module, device)) return module;
        return passes::convertLayout(passes::channelsLast(""))(module, context);
      });
}

}  // namespace baton
