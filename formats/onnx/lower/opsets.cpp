// Spelling a node for another opset. The signatures say which inputs and attributes each opset has; what they
// cannot say is listed here.
#include <algorithm>

#include "core/ir/make.h"
#include "formats/onnx/lower/calls.h"
#include "formats/onnx/lower/rules.h"
#include "formats/onnx/verbatim/operators.h"

namespace baton::onnx::lower {
namespace {

class Respelling {
 public:
  Respelling(Emitter& emitter, const Call& node, const Signature& signature, int64_t from)
      : e_(emitter), node_(node), signature_(signature), from_(from), attrs_(node.attrs) {
    for (const Expr& arg : node.args()) (arg->is<Function>() ? graphs_ : inputs_).push_back(arg);
  }

  Expr run() {
    if (e_.opset < signature_.versions.front() || isRemoved()) return {};
    if (std::ranges::none_of(signature_.versions, [&](int64_t version) { return crosses(version); }))
      return &node_;
    if (!keepsTypes() || !keepMeaning() || !moveInputsToAttributes()) return {};
    e_.moveAttributesToInputs(signature_.op, inputs_, attrs_);
    if (!dropLostAttributes()) return {};
    inputs_.insert(inputs_.end(), graphs_.begin(), graphs_.end());
    const Expr call = makeCall(*node_.op, inputs_, attrs_, node_.range());
    call->setType(node_.type());
    return call;
  }

 private:
  bool is(std::initializer_list<std::string_view> names) const { return isOneOf(signature_.op, names); }
  /// Whether one of the two opsets has the version, and the other is older.
  bool crosses(int64_t version) const { return (from_ < version) != (e_.opset < version); }
  bool loses(int64_t version) const { return crosses(version) && e_.opset < version; }
  bool has(size_t input) const { return input < inputs_.size() && !isLeftOut(*inputs_[input]); }
  AttrValue attr(std::string_view name) const { return AttrReader(*node_.op, attrs_).attr(name); }
  size_t outputCount() const { return node_.type().isTuple() ? node_.type().parts().size() : 1; }
  bool isTyped() const {
    return has(0) && inputs_[0]->type().isTensor() && !node_.type().contains(TypeKind::Unknown);
  }

  bool isRemoved() const {
    return is({"Upsample", "Scatter"}) || (is({"GroupNormalization"}) && e_.opset < 21);
  }

  /// False if the node has element types that the operator got only after the emitter's opset.
  bool keepsTypes() const {
    if (!isTyped() || !graphs_.empty()) return true;
    const DType dtype = dtypeOf(inputs_[0]);
    const bool isOlder = e_.opset < from_;
    std::vector<Type> types = flattenTuple(node_.type());
    for (const Expr& input : inputs_) types.push_back(input->type());
    const auto holds = [&](FunctionRef<bool(DType)> test) {
      return std::ranges::any_of(types, [&](Type type) { return type.isTensor() && test(type.dtype()); });
    };
    const bool isMixed = holds([&](DType other) { return other != dtype; });
    if (isOlder && holds([](DType other) { return other == kBFloat16 || !other.isComputable(); }))
      return false;
    if (is({"Min", "Max", "Clip", "MaxPool"})) return !loses(12) || dtype.isFloat();
    if (is({"Pow"})) return !loses(12) || (dtype.isFloat() && !isMixed);
    if (is({"ReduceMin", "ReduceMax"}))
      return !(loses(12) && dtype.bits == 8) && !(loses(20) && dtype.isBool());
    if (is({"Pad"})) return !loses(13) || !dtype.isBool();
    if (is({"Add", "Sub", "Mul", "Div"})) return !loses(14) || dtype.isFloat() || dtype.bits >= 32;
    if (is({"Relu"})) return !loses(14) || dtype.isFloat();
    if (is({"BatchNormalization"})) return !loses(15) || !isMixed;
    if (is({"BitShift"})) return !loses(28) || dtype.isUnsigned();
    if (is({"Celu"})) return !loses(28) || dtype == kFloat32;
    if (is({"Mod"})) return !loses(28) || !dtype.isFloat() || attr("fmod").integer() == 1;
    if (is({"Gemm"})) return !loses(29) || (rankOf(inputs_[0]) == 2 && node_.type().rank() == 2);
    if (is({"GatherND", "ScatterND"})) return !loses(29) || dtypeOf(inputs_[1]) == kInt64;
    if (is({"Erf", "ReduceLogSum", "ReduceLogSumExp"})) return dtype.isFloat();
    if (is({"CumSum", "IsInf", "Range", "QuantizeLinear", "DequantizeLinear", "QLinearMatMul"}))
      return !isOlder || !holds([](DType other) { return other.bits == 16; });
    return true;
  }

  /// Makes up for changes that keep a node's form. False if only expanding the node can.
  bool keepMeaning() {
    // Inputs changed their places, or broadcast by other rules.
    if ((is({"Resize"}) && crosses(11)) || (is({"Scan"}) && crosses(9)) || (is({"PRelu"}) && crosses(7)))
      return false;
    if (is({"GroupNormalization"})) return !crosses(21);
    // Their constants changed.
    if (is({"HammingWindow", "MeanVarianceNormalization"})) return !crosses(29);
    if (is({"Attention"})) return !crosses(24) && !crosses(25);
    // Only the newer form drops a last window that starts in the padding.
    if (is({"AveragePool", "MaxPool"}) && loses(22) && attr("ceil_mode").integer() != 0)
      return !dropsWindow();
    if (is({"BatchNormalization"})) return outputCount() == 1;
    if (is({"Dropout"})) return outputCount() == 1 || (!crosses(10) && !loses(12));
    if (is({"Pad"})) return !loses(19) || attr("mode").text() != "wrap";
    if (is({"ScatterElements", "ScatterND"})) {
      const std::string reduction = attr("reduction").text();
      return reduction == "mean" ? !loses(29) : !loses(18) || !isOneOf(reduction, {"min", "max"});
    }
    if (is({"Softmax", "LogSoftmax", "Hardmax"}) && crosses(13)) return keepLastAxis();
    if (is({"Resize"})) return keepResize();
    if (is({"Split"})) return keepSplit();
    if (is({"QuantizeLinear", "DequantizeLinear"})) return keepQuantization();
    if (is({"DFT"}) && crosses(20) && !has(2) && !attrs_.find("axis"))
      attrs_ = attrs_.with("axis", from_ < 20 ? 1 : -2);
    if (is({"GridSample"}) && crosses(20)) return keepSampling();
    if (is({"RoiAlign"}) && crosses(16)) {
      constexpr const char *kMode = "coordinate_transformation_mode", *kOnlyOldMode = "output_half_pixel";
      if (loses(16) && attr(kMode).text() != kOnlyOldMode) return false;
      attrs_ = loses(16) ? attrs_.without(kMode) : attrs_.with(kMode, kOnlyOldMode);
    }
    if (is({"Reshape"}) && loses(14) && isTyped() && std::ranges::count(node_.type().shape(), 0) == 0)
      attrs_ = attrs_.without("allowzero");
    const Tensor* axes = signature_.op.starts_with("Reduce") && has(1) ? e_.known(inputs_[1]) : nullptr;
    if (axes && axes->size() > 0) attrs_ = attrs_.without("noop_with_empty_axes");
    if (axes && axes->size() == 0) inputs_.pop_back();
    return true;
  }

  /// Whether a pool with `ceil_mode` may have fewer windows than rounding up alone gives.
  bool dropsWindow() const {
    const AttrReader attrs(*node_.op, attrs_);
    const Shape kernel = attrs.integers("kernel_shape"), strides = attrs.integers("strides"),
                pads = attrs.integers("pads");
    for (size_t axis = 0; axis < std::min(kernel.size(), strides.size()); ++axis) {
      const int64_t padding = kernel.size() + axis < pads.size() ? pads[kernel.size() + axis] : 0;
      if (strides[axis] + padding > kernel[axis]) return true;
    }
    return false;
  }

  /// Up to opset 12 these cover every axis from `axis` on, which is 1 unless it is written.
  bool keepLastAxis() {
    if (!isTyped()) return false;
    const int rank = rankOf(inputs_[0]);
    const int axis = wrapAxis(attrs_.find("axis") ? attr("axis").integer() : from_ < 13 ? 1 : -1, rank);
    attrs_ = attrs_.with("axis", axis);
    return elementCount(std::span(shapeOf(inputs_[0])).subspan(axis + 1)) == 1;
  }

  bool keepResize() {
    const std::string mode = attr("coordinate_transformation_mode").text();
    if ((loses(19) && mode == "half_pixel_symmetric") || (crosses(13) && mode == "tf_half_pixel_for_nn"))
      return false;
    inputs_.resize(std::max<size_t>(inputs_.size(), 3), omitted());
    for (const size_t input : {1, 2}) {
      const bool isEmpty = !has(input) || elementCount(shapeOf(inputs_[input])) == 0;
      if (isEmpty && crosses(13)) inputs_[input] = unusedResizeInput(e_);
    }
    return true;
  }

  bool keepSplit() {
    if (has(1) || attrs_.find("split") || !crosses(18)) return true;
    attrs_ = loses(18) ? attrs_.without("num_outputs") : attrs_.with("num_outputs", outputCount());
    if (!loses(18)) return true;
    if (!isTyped()) return false;
    // Only the newer form lets the last part be shorter.
    const int axis = wrapAxis(attr("axis").integer(), rankOf(inputs_[0]));
    Shape lengths;
    for (const Type part : flattenTuple(node_.type())) lengths.push_back(part.shape()[axis]);
    if (!elementCount(lengths)) return false;
    attrs_ = attrs_.with("split", lengths);
    return true;
  }

  bool keepQuantization() {
    if (!loses(13)) return true;
    attrs_ = attrs_.without("axis");
    return has(1) && inputs_[1]->type().isTensor() && elementCount(shapeOf(inputs_[1])) == 1;
  }

  bool keepSampling() {
    if (!isTyped() || rankOf(inputs_[0]) != 4) return false;
    const std::string mode = attrs_.find("mode") ? attr("mode").text() : "nearest";
    if (mode != "nearest")
      attrs_ = attrs_.with("mode", loses(20) ? "bi" + mode : mode.substr(mode.starts_with("bi") ? 2 : 0));
    return true;
  }

  /// False if an input that the opset lacks is no constant, or has no attribute to go into.
  bool moveInputsToAttributes() {
    for (const Signature::Setting& setting : signature_.attributes) {
      const std::optional<size_t> position = inputFor(signature_, setting.name);
      if (!position || !has(*position) || !setting.opsets.contains(e_.opset)) continue;
      const Tensor* value = e_.known(inputs_[*position]);
      if (!value || value->size() == 0) return false;
      attrs_ = attrs_.with(setting.name, setting.kind == Attribute::Kind::Real ? AttrValue(value->real(0))
                                         : setting.kind == Attribute::Kind::Integer
                                             ? AttrValue(value->integer(0))
                                             : AttrValue(value->integers()));
      inputs_[*position] = omitted();
    }
    while (!inputs_.empty() && !has(inputs_.size() - 1) && graphs_.empty()) inputs_.pop_back();
    const auto isLost = [&](const std::vector<Signature::Slot>& slots, size_t count) {
      return count > 0 && count <= slots.size() && !slots[count - 1].repeats &&
             !slots[count - 1].opsets.contains(e_.opset);
    };
    return !isLost(signature_.inputs, inputs_.size()) && !isLost(signature_.outputs, outputCount());
  }

  /// False if an attribute that the opset lacks makes a difference.
  bool dropLostAttributes() {
    for (const auto& [name, value] : Attrs(attrs_)) {
      const Signature::Setting* setting = signature_.findAttribute(name.str());
      if (!setting || setting->opsets.contains(e_.opset)) continue;
      const AttrSpec* spec = node_.op->findAttr(name.str());
      // These concern 8-bit floats, training and an optimisation of the first opset.
      const bool isIdle =
          isOneOf(name.str(), {"saturate", "round_mode", "seed", "is_test", "consumed_inputs"}) ||
          (spec && spec->fallback == value) || (name == "dilations" && elementCount(value.integers()) == 1);
      if (!isIdle) return false;
      attrs_ = attrs_.without(name);
    }
    return true;
  }

  Emitter& e_;
  const Call& node_;
  const Signature& signature_;
  int64_t from_;
  Exprs inputs_;
  Exprs graphs_;
  Attrs attrs_;
};

}  // namespace

Expr respelled(Emitter& e, const Call& node, int64_t from) {
  const std::string_view op = node.op->name.substr(kDialectPrefix.size());
  const Signature* signature = findSignature(op);
  // Other domains have opsets of their own.
  if (!signature || op.find('.') != std::string_view::npos) return &node;
  return Respelling(e, node, *signature, from).run();
}

}  // namespace baton::onnx::lower
