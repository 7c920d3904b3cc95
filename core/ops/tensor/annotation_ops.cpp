// Operators that give their argument back, and only carry a note for one of TVM's passes.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

OpDef annotation(std::string_view name, std::string_view doc, std::string_view attrsClass = "",
                 std::vector<AttrSpec> attrs = {}, std::string_view argName = "data") {
  return {
      .name = name,
      .doc = doc,
      .args = {{argName, "Value of any type, which is also the result."}},
      .attrsClass = attrsClass,
      .attrs = std::move(attrs),
      .fusion = Fusion::Elementwise,
      .relate = [](OpContext& ctx) { ctx.resultType(ctx.type(0)); },
      .identity = true,
  };
}

AttrSpec note(std::string_view name, std::string_view doc) { return {name, AttrKind::Any, kNone, doc}; }

void addDevices(OperatorSet& operators) {
  operators.add(annotation(
      "on_device",
      "Says which device a value is on. With a GPU target, device type 1 keeps the work on the host.",
      "relay.attrs.OnDeviceAttrs",
      {note("virtual_device", "The device."),
       {"constrain_result", AttrKind::Bool, false, "The result must stay on the device."},
       {"constrain_body", AttrKind::Bool, true, "The argument must be computed on the device."},
       note("device_type", "The device's number, in TVM up to 0.8."),
       note("se_scope", "The device, in builds between TVM 0.8 and 0.9."),
       {"is_fixed", AttrKind::Bool, false, "TVM 0.8's name for `constrain_result`."}},
      "body"));
  operators.add(annotation("device_copy",
                           "Moves a value between devices. With a GPU target, device type 1 is the host.",
                           "relay.attrs.DeviceCopyAttrs",
                           {note("src_virtual_device", "The device that the value is on."),
                            note("dst_virtual_device", "The device that it goes to."),
                            note("src_dev_type", "The source's number, in TVM up to 0.8."),
                            note("dst_dev_type", "The destination's number, in TVM up to 0.8."),
                            note("src_se_scope", "The source, in builds between TVM 0.8 and 0.9."),
                            note("dst_se_scope", "The destination, in builds between TVM 0.8 and 0.9.")}));
}

}  // namespace

void add_annotation_ops(OperatorSet& operators) {
  const AttrSpec compiler{"compiler", AttrKind::String, "", "The name of the external compiler."};
  operators.add(annotation("annotation.compiler_begin",
                           "Marks a value that enters an external compiler's region.",
                           "relay.attrs.CompilerAttrs", {compiler}));
  operators.add(annotation("annotation.compiler_end",
                           "Marks a value that leaves an external compiler's region.",
                           "relay.attrs.CompilerAttrs", {compiler}));
  operators.add(annotation("annotation.cast_hint", "Marks where TVM's quantiser should convert a value.",
                           "relay.attrs.CastHintAttrs",
                           {{"dtype", AttrKind::DType, "", "The type to convert to."}}));
  operators.add(annotation("annotation.with_funcid", "Gives a function a name for TVM's JSON back ends.",
                           "relay.attrs.WithFuncIdAttrs", {note("func_id", "The name.")}, "func"));
  operators.add(
      annotation("annotation.stop_fusion", "Marks a value that TVM does not fuse operators across."));
  operators.add(
      annotation("annotation.checkpoint", "Marks a value that a gradient recomputes instead of keeping."));
  operators.add(
      annotation("annotation.bitpack_start", "Marks the start of a region whose tensors are bit-packed."));
  operators.add(
      annotation("annotation.bitpack_end", "Marks the end of a region whose tensors are bit-packed."));
  operators.add(annotation("copy", "A copy of a value."));
  operators.add(annotation("debug", "Marks where TVM's interpreter enters a debugger.",
                           "relay.attrs.DebugAttrs", {note("debug_func", "The debugger's callback.")},
                           "program"));
  addDevices(operators);
}

}  // namespace baton::ops
