#include "formats/onnx/verbatim/operators.h"

#include "core/analysis/calls.h"
#include "core/ir/source_info.h"
#include "core/ops/attributes.h"
#include "core/types/dialect.h"
#include "formats/onnx/expand/layer.h"

namespace baton::onnx {
namespace {

using Kind = Attribute::Kind;
using ops::lasting;

constexpr const char* kOptionalInput = "An optional input; `()` leaves it out.";
/// No sound node has more, and a slip of the keyboard must not ask for billions.
constexpr int64_t kMostOutputs = 1 << 16;

std::string_view describe(std::string_view what, const OpsetRange& opsets) {
  return opsets.isLimited() ? lasting("{} It exists {}.", what, opsets) : what;
}

AttrSpec specOf(const Signature::Setting& setting) {
  // In the order of `Attribute::Kind`.
  static constexpr std::pair<AttrKind, std::string_view> kKinds[] = {
      {AttrKind::Any, "A value in ONNX's own encoding."},
      {AttrKind::Float, "A number."},
      {AttrKind::Int, "An integer."},
      {AttrKind::String, "A string."},
      {AttrKind::Any, "A tensor, such as `float32(0.5)` or `int64([1, 2])`."},
      {AttrKind::Any, ""},
      {AttrKind::Floats, "A list of numbers."},
      {AttrKind::Ints, "A list of integers."},
      {AttrKind::Any, "A list of strings."}};
  const auto& [kind, doc] = kKinds[static_cast<size_t>(setting.kind)];
  AttrSpec spec{setting.name, kind, kNone, describe(doc, setting.opsets)};
  const std::string fallback(setting.fallback);
  if (!fallback.empty())
    spec.fallback = kind == AttrKind::Float ? AttrValue(std::stod(fallback))
                    : kind == AttrKind::Int ? AttrValue(std::stoll(fallback))
                                            : AttrValue(fallback);
  if (setting.isRequired && !setting.opsets.isLimited()) spec.fallback = kRequired;
  return spec;
}

OpDef bareRecord(std::string_view op, std::string_view doc) {
  const bool drawsNumbers = op.starts_with("Random") || isOneOf(op, {"Bernoulli", "Multinomial"});
  return {
      .name = lasting("{}{}", kDialectPrefix, op), .doc = doc, .stateful = drawsNumbers, .variadic = true};
}

OpDef recordOf(const Signature& signature) {
  std::vector<std::string_view> outputs;
  for (const Signature::Slot& slot : signature.outputs) outputs.push_back(slot.name);
  const char* limit =
      converters().contains(signature.op) ? "" : " Baton keeps such a node, but cannot check or run it.";
  OpDef op =
      bareRecord(signature.op, lasting("{} It gives `{}`, and exists from opset {} on.{}", signature.summary,
                                       join(outputs, "`, `"), signature.versions.front(), limit));
  for (const Signature::Slot& slot : signature.inputs) {
    const char* use = slot.repeats ? "Any number of inputs." : slot.isOptional ? kOptionalInput : "An input.";
    op.args.push_back({slot.name, describe(use, slot.opsets)});
  }
  for (const Signature::Setting& setting : signature.attributes) {
    if (setting.kind == Kind::Graph)
      op.args.push_back({setting.name, lasting("A `fn` with `role=\"{}\"`.", setting.name)});
    if (setting.kind != Kind::Graph) op.attrs.push_back(specOf(setting));
  }
  if (outputs.size() > 1 || signature.outputs.front().repeats)
    op.attrs.push_back(
        {kOutputCount, AttrKind::Int, 1, "How many outputs the node has. Several come as a tuple."});
  return op;
}

OpDef initializerRecord() {
  OpDef op = bareRecord(kInitializer,
                        "An initialiser of the graph that it stands in, named by its `let`. It is no node.");
  op.args = {{"data", "The weight, or with `dtype` its bytes. It is left out if there is a `value`."}};
  op.attrs = {{"value", AttrKind::Any, kNone, "A small tensor, such as `bool([1, 0])`."},
              {"dtype", AttrKind::DType, kNone, "An element type that weights cannot have, such as `int4`."},
              {"shape", AttrKind::Ints, kNone, "The shape that goes with `dtype`."}};
  return op;
}

std::string textOf(const Attrs& attrs, std::string_view name) {
  return attrs.find(name) ? attrs.find(name)->text() : "";
}

std::string qualified(const std::string& domain, std::string_view name) {
  return strFormat("{}{}{}", domain, domain.empty() ? "" : ".", name);
}

void identify(Node& node, const ExprNode& call, const Attrs& attrs, const Module& module) {
  if (const Function* function = localFunctionOf(call, module)) {
    node.domain = textOf(function->attrs, kFunctionDomain);
    std::tie(node.op, node.overload) = keyOfFunction(call.children().front()->as<Global>().name, *function);
    return;
  }
  const std::span<const Attr> fields =
      attrs.find(kIdentity) ? attrs.find(kIdentity)->fields() : std::span<const Attr>();
  const Attrs identity(std::vector(fields.begin(), fields.end()));
  node.op = call.as<Call>().op->name.substr(kDialectPrefix.size());
  node.overload = textOf(identity, "overload");
  if (identity.find("op_type")) {
    node.domain = textOf(identity, "domain");
    node.op = qualified(node.domain, textOf(identity, "op_type"));
  } else if (const size_t dot = node.op.rfind('.'); dot != std::string::npos) {
    node.domain = node.op.substr(0, dot);
  }
}

}  // namespace

const DialectOperators& operatorRecords() {
  static const DialectOperators kAll = [] {
    DialectOperators all;
    const auto add = [&](OpDef op) { all.try_emplace(op.name, std::move(op)); };
    for (const std::string_view name : operatorsWithSignatures()) add(recordOf(*findSignature(name)));
    add(initializerRecord());
    return all;
  }();
  return kAll;
}

bool isOptional(const ArgSpec& argument) { return argument.doc.starts_with(kOptionalInput); }

Model::FunctionKey keyOfFunction(Symbol name, const Function& function) {
  const std::string domain = textOf(function.attrs, kFunctionDomain),
                    overload = textOf(function.attrs, "overload");
  std::string_view own = name.str();
  if (own.starts_with(qualified(domain, ""))) own.remove_prefix(qualified(domain, "").size());
  if (!overload.empty() && own.ends_with("." + overload)) own.remove_suffix(overload.size() + 1);
  return {qualified(domain, own), overload};
}

std::span<const Expr> argumentsOf(const ExprNode& call) {
  return call.children().subspan(call.is<Apply>() ? 1 : 0);
}

bool holdsData(const ExprNode& call) {
  return isDialectCall(call) && call.children().size() == 1 &&
         isOneOf(call.as<Call>().op->name.substr(kDialectPrefix.size()), {kInitializer, "Constant"});
}

Node nodeOfCall(const ExprNode& call, const Module& module) {
  const Attrs& attrs = call.is<Call>() ? call.as<Call>().attrs : call.as<Apply>().attrs;
  Node node{.outputs = {""}, .source = &call};
  identify(node, call, attrs, module);
  const Signature* signature = call.is<Call>() ? findSignature(node.op) : nullptr;
  for (const auto& [written, value] : attrs) {
    std::string_view name = written.str();
    try {
      if (name == kOutputCount) {
        if (value.integer() < 0 || value.integer() > kMostOutputs)
          throw Refusal("a node has at most {}", kMostOutputs);
        node.outputs.resize(value.integer());
      }
      if (name == kOutputCount || name == kIdentity || value.isNone()) continue;
      if (name.starts_with(kAttributeEscape)) name.remove_prefix(kAttributeEscape.size());
      const Signature::Setting* setting = signature ? signature->findAttribute(name) : nullptr;
      Attribute attribute = attributeOf(value, setting ? setting->kind : Kind::Undefined);
      attribute.position = node.attributes.size();
      node.attributes[std::string(name)] = std::move(attribute);
    } catch (const Refusal& refusal) {
      throw ProgramError("invalid-attribute", strFormat("`{}`: {}", name, refusal.what()),
                         module.source ? module.source->attrValueRange(call, written.str()) : call.range());
    }
  }
  return node;
}

Opsets opsetsOf(const Module& module) {
  const Function* main = module.findFunction("main");
  const AttrValue* written = main ? main->attrs.find(kOpsets) : nullptr;
  return written ? opsetsIn(*written) : Opsets{{"", kDefaultOpset}};
}

}  // namespace baton::onnx
