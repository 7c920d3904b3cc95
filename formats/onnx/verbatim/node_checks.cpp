#include "formats/onnx/verbatim/node_checks.h"

#include <algorithm>

#include "formats/onnx/verbatim/operators.h"

namespace baton::onnx {
namespace {

using Kind = FormFault::Kind;

/// ONNX Runtime adds to its own operators without a new version, and lets them have any attribute.
bool isOpenEnded(const Node& node) { return !node.domain.empty() || node.op.ends_with("LayerNormalization"); }

std::optional<FormFault> checkAttributes(const Call& call, const Node& node, const Signature& signature,
                                         int64_t opset) {
  std::vector<Attr> checked;
  for (const Attr& attr : call.attrs) {
    const bool isFree = isOpenEnded(node) || attr.name == kOutputCount || attr.name == kIdentity ||
                        attr.name.str().starts_with("__");
    if (call.op->findAttr(attr.name.str()) || !isFree) checked.push_back(attr);
  }
  if (std::optional<FormFault> fault = checkCallForm(*call.op, call.args().size(), Attrs(std::move(checked))))
    return fault;
  for (const Signature::Setting& setting : signature.attributes) {
    const std::string name(setting.name);
    const bool isGiven = node.attributes.contains(name),
               exists = setting.opsets.contains(opset) || isOpenEnded(node);
    if (isGiven && !exists) {
      const bool isInput = std::ranges::count(signature.inputs, setting.name, &Signature::Slot::name) > 0;
      return FormFault{Kind::UnknownAttribute, name,
                       strFormat("`{}` has no attribute `{}` in opset {}", call.op->name, name, opset),
                       strFormat("it has that {}{}", setting.opsets, isInput ? "; here it is an input" : "")};
    }
    if (!isGiven && setting.isRequired && setting.opsets.contains(opset)) {
      const char* what =
          setting.kind == Attribute::Kind::Graph ? "a `fn` argument with the `role`" : "the attribute";
      return FormFault{Kind::MissingAttribute, name,
                       strFormat("`{}` needs {} `{}`", call.op->name, what, name)};
    }
  }
  return std::nullopt;
}

size_t mostOf(const std::vector<Signature::Slot>& slots, int64_t opset) {
  const auto exists = [&](const Signature::Slot& slot) { return slot.opsets.contains(opset); };
  return std::ranges::any_of(slots, &Signature::Slot::repeats) ? SIZE_MAX
                                                               : std::ranges::count_if(slots, exists);
}

}  // namespace

std::optional<FormFault> checkForm(const Call& call, const Node& node, int64_t opset) {
  const Signature* signature = findSignature(node.op);
  if (!signature || (opset < signature->versions.front() && !isOpenEnded(node))) return std::nullopt;
  if (std::optional<FormFault> fault = checkAttributes(call, node, *signature, opset)) return fault;
  if (!node.domain.empty()) return std::nullopt;
  opset = std::max(opset, signature->versions.front());
  std::vector<std::string> usage;
  std::string missing;
  for (size_t i = 0; i < signature->inputs.size(); ++i) {
    const Signature::Slot& slot = signature->inputs[i];
    if (!slot.opsets.contains(opset)) continue;
    usage.push_back(strFormat(slot.repeats ? "{}..." : slot.isOptional ? "[{}]" : "{}", slot.name));
    if (missing.empty() && !slot.isOptional && !slot.repeats &&
        (i >= node.inputs.size() || node.inputs[i].empty()))
      missing = slot.name;
  }
  const std::string help =
      strFormat("in opset {} it is called as `{}({})`", opset, call.op->name, join(usage));
  if (!missing.empty())
    return FormFault{Kind::ArgumentCount, "", strFormat("`{}` needs the input `{}`", call.op->name, missing),
                     help};
  if (const size_t most = mostOf(signature->inputs, opset); node.inputs.size() > most) {
    return FormFault{Kind::ArgumentCount, "",
                     strFormat("`{}` takes at most {}, but is given {}", call.op->name,
                               counted(most, "input"), node.inputs.size()),
                     help};
  }
  if (const size_t most = mostOf(signature->outputs, opset); node.outputs.size() > most) {
    return FormFault{Kind::InvalidAttribute, kOutputCount,
                     strFormat("`{}` has at most {}", call.op->name, counted(most, "output"))};
  }
  return std::nullopt;
}

std::optional<RelationError> checkElementTypes(const Node& node, std::span<const Type> inputs) {
  const Signature* signature = findSignature(node.op);
  for (int i = 0; signature && i < std::ssize(inputs); ++i) {
    const Signature::Slot* slot = signature->inputAt(i);
    const int other = slot ? slot->sameTypeAs : -1;
    if (other < 0 || !inputs[i].isTensor() || !inputs[other].isTensor() ||
        inputs[i].dtype() == inputs[other].dtype())
      continue;
    const auto nameOf = [&](int input) {
      const Signature::Slot& own = *signature->inputAt(input);
      return own.repeats ? strFormat("input {}", input + 1) : strFormat("`{}`", own.name);
    };
    const DType wanted = inputs[other].dtype();
    const std::string help = strFormat("they must have one element type; `onnx.Cast(..., to={})` gives {}",
                                       ElementType::spelled(wanted).number, wanted);
    return RelationError{
        Fault::DtypeMismatch, onArg(i).with(other).helping(help),
        strFormat("{} is {}, but {} is {}", nameOf(i), inputs[i].dtype(), nameOf(other), wanted)};
  }
  return std::nullopt;
}

}  // namespace baton::onnx
