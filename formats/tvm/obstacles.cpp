#include "formats/tvm/obstacles.h"

#include <algorithm>
#include <map>

#include "core/analysis/quantization.h"
#include "formats/tvm/attributes.h"
#include "formats/tvm/operator_table.h"
#include "formats/tvm/stand_ins.h"

namespace baton::tvm {
namespace {

Obstacle missingOperator(const Call& call) {
  static const std::map<std::string_view, Expr (*)(const Call&)> kStandIns{
      {"_contrib_reverse_reshape", stand_ins::reverseReshape},
      {"check_extents", stand_ins::passedCheck},
      {"contrib.ndarray_size", stand_ins::sizeAsVector},
      {"hardswish", stand_ins::hardswish},
      {"qnn.block_dequantize", stand_ins::blockDequantize},
      {"qnn.unpack", stand_ins::unpack},
      {"scatter", stand_ins::scatterElements},
      {"scatter_add", stand_ins::scatterElements},
  };
  const std::string_view name = call.op->name;
  std::string problem = strFormat("TVM has no operator `{}`", name);
  if (name == "qnn.block_quantize" && call.arg(0)->type().shape().back() >= 0)
    return {std::move(problem), stand_ins::blockQuantize, kByOneStep};
  const auto found = kStandIns.find(name);
  return {std::move(problem), found == kStandIns.end() ? nullptr : found->second};
}

bool isComputed(const Expr& value) {
  return value->is<Tuple>() ? std::ranges::any_of(value->children(), isComputed) : isDataflow(*value);
}

/// Whether TVM turns the call's scales into integer multipliers or a table, for which it needs their values.
bool hasComputedScale(const Call& call) {
  if (isOneOf(call.op->name, {"qnn.quantize", "qnn.dequantize", "qnn.conv2d", "qnn.conv2d_transpose",
                              "qnn.dense", "qnn.batch_matmul"}))
    return false;
  for (size_t i = 0; i < call.args().size(); ++i) {
    const bool isScale = call.op->args[i].name.find("scale") != std::string_view::npos;
    if (isScale && isComputed(call.arg(i))) return true;
  }
  return false;
}

std::optional<Obstacle> quantizedObstacle(const Call& call) {
  const std::string_view name = call.op->name;
  if (name == "qnn.requantize" && call.arg(1)->type().dtype() == kFloat64)
    return Obstacle{"TVM takes no float64 scale", stand_ins::narrowedScale};
  // TVM's own `qnn.softmax` is many steps away from the true one.
  if (name == "qnn.softmax" && call.read().text("rounding") == "TFLITE")
    return Obstacle{"TVM has no `rounding=\"TFLITE\"` for `qnn.softmax`", stand_ins::softmaxThroughFloats,
                    kByOneStep};
  if (!hasComputedScale(call)) return std::nullopt;
  return Obstacle{strFormat("TVM needs the scales of `{}` as constants or parameters", name),
                  name == "qnn.requantize" ? stand_ins::requantizeThroughFloats : nullptr, kByOneStep};
}

bool hasUnreadableValue(const Call& call) {
  return std::ranges::any_of(call.attrs, [](const Attr& attr) { return !readableValue(attr.value); });
}

/// Operands and settings that TVM's type rule or kernel does not take.
std::optional<Obstacle> obstacleInArguments(const Call& call) {
  const std::string_view name = call.op->name;
  if (name == "erf" && !call.type().isStatic() && call.type().dtype() == kFloat32)
    return Obstacle{"TVM builds `erf` only for fixed extents", stand_ins::fastErf, "in its last digits"};
  if (name == "power" && call.type().dtype().isInteger())
    return Obstacle{"TVM has no `power` of integers", stand_ins::powerThroughFloats, "beyond 2^53"};
  if (name == "reinterpret" && call.arg(0)->type().dtype().isBool() && call.type().dtype().isInteger())
    return Obstacle{"TVM cannot reinterpret a bool", stand_ins::castToResult};
  if (name == "one_hot" && call.read().integer("axis") < -1)
    return Obstacle{"TVM's `one_hot` takes no negative axis but -1", stand_ins::withAxisFromTheStart};
  if (name == "strided_slice" && call.read().integers("begin").empty() &&
      call.type() == call.arg(0)->type() && call.read().integers("strides").empty() && call.type().isStatic())
    return Obstacle{"TVM cannot type a `strided_slice` of no axes", stand_ins::firstArgument};
  if (name == "nn.conv1d" && call.read().integer("groups") > 1 &&
      (call.read().attr("channels").isNone() || call.read().attr("kernel_size").isNone())) {
    return Obstacle{"TVM needs `channels` and `kernel_size` for a grouped `nn.conv1d`",
                    call.arg(1)->type().isStatic() ? stand_ins::withKernelStated : nullptr};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Obstacle> obstacleTo(const Call& call) {
  const std::string_view name = call.op->name;
  if (!findOperator(name)) return missingOperator(call);
  if (isOneOf(name, {"on_device", "device_copy"}) &&
      (hasUnreadableValue(call) || !attributeChanges(call).empty()))
    return Obstacle{strFormat("TVM cannot read the devices of `{}` from text", name),
                    stand_ins::firstArgument, "in the device that holds it"};
  if (name == "nn.avg_pool2d_grad")
    return Obstacle{"TVM's parser takes the attributes of `nn.avg_pool2d_grad` for another operator's"};
  if (name == "reshape" && call.read().flag("reverse"))
    return Obstacle{"TVM's `reshape` has no attribute `reverse`", stand_ins::reverseReshape};
  if (name == "vision.roi_align" && call.read().flag("aligned")) {
    return Obstacle{"TVM's `vision.roi_align` has no attribute `aligned`", stand_ins::shiftedRoiAlign,
                    "for a region smaller than a pixel"};
  }
  const bool multipliesRows =
      isOneOf(name, {"nn.dense", "qnn.dense"}) ||
      (name == "nn.matmul" && !call.read().flag("transpose_a") && call.arg(1)->type().rank() == 2);
  if (multipliesRows && call.arg(0)->type().rank() != 2) {
    return Obstacle{
        strFormat("TVM builds `{}` only for data of rank 2, not {}", name, call.arg(0)->type().rank()),
        stand_ins::productOfRows};
  }
  return isQuantizedOperator(*call.op) ? quantizedObstacle(call) : obstacleInArguments(call);
}

bool isQuantizationParameter(const Call& call, size_t position) {
  if (!isQuantizedOperator(*call.op) || !findOperator(call.op->name)) return false;
  const std::string_view name = call.op->args[position].name;
  return name.find("scale") != std::string_view::npos || name.find("zero_point") != std::string_view::npos;
}

}  // namespace baton::tvm
