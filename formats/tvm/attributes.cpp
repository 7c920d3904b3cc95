#include "formats/tvm/attributes.h"

#include <algorithm>

#include "core/analysis/calls.h"
#include "core/ir/literals.h"
#include "core/text/printer.h"
#include "formats/tvm/operator_table.h"
#include "formats/tvm/spelling.h"

namespace baton::tvm {
namespace {

using Kind = AttributeChange::Kind;
using ValueKind = AttrValue::Kind;

/// Baton takes `1f` for an integer, `0` for a float and a lone number for a list. TVM takes none of them.
AttrValue inKind(const AttrValue& value, AttrKind kind) {
  const bool isInteger = kind == AttrKind::Int || kind == AttrKind::Bool;
  if (isInteger && (value.kind() == ValueKind::Float || value.kind() == ValueKind::AnyDim))
    return value.integer();
  if (kind == AttrKind::Float && value.isNumber() && value.kind() != ValueKind::Float) return value.real();
  const bool isList = kind == AttrKind::Ints || kind == AttrKind::Floats || kind == AttrKind::IntLists;
  if (!isList || value.isNone()) return value;
  const AttrKind itemKind = kind == AttrKind::Ints     ? AttrKind::Int
                            : kind == AttrKind::Floats ? AttrKind::Float
                                                       : AttrKind::Ints;
  std::vector<AttrValue> items;
  for (const AttrValue& item : value.kind() == ValueKind::List ? value.items() : std::span(&value, 1))
    items.push_back(inKind(item, itemKind));
  return AttrValue::list(std::move(items));
}

/// The value that TVM needs for one that was written, or is Baton's default.
AttrValue valueFor(const Call& call, const AttrSpec& spec, bool isRequired) {
  const std::string_view op = call.op->name;
  const AttrValue& value = call.read().attr(spec.name);
  if (op == "arange" && spec.kind != AttrKind::DType) {
    // TVM takes the length from these, and leaves it open unless they are constants.
    const size_t position = spec.name == "start" ? 0 : spec.name == "stop" ? 1 : 2;
    if (value.kind() == ValueKind::Tensor) return value;
    return constantValue(call.arg(position)) ? AttrValue(*constantValue(call.arg(position))) : kNone;
  }
  if (spec.kind == AttrKind::DType && value.text().empty() && isRequired && call.type().isTensor())
    return call.type().dtype();
  if (spec.name == "roi" && value.items().empty() && !op.starts_with("dyn."))
    return AttrValue::list(std::vector<AttrValue>(2 * call.read().integers("size").size(), 0.0));
  // TVM's poolings spread a lone number over all sides, but its convolutions are built only from a full list.
  if (spec.name == "padding" && op.find("conv") != std::string_view::npos) {
    const AttrValue sides = inKind(value, spec.kind);
    const size_t rank = spec.fallback->items().size();
    if (sides.items().size() == 1 && rank > 1)
      return AttrValue::list(std::vector(2 * rank, sides.items()[0]));
  }
  if (spec.name == "indices_or_sections" || (spec.kind == AttrKind::Float && value.isNumber())) return value;
  return inKind(value, spec.kind);
}

/// Attributes compare by value, but `1` and `1f` differ to TVM.
bool isSpelledAlike(const AttrValue& a, const AttrValue& b) {
  return a.kind() == b.kind() && a == b && std::ranges::equal(a.items(), b.items(), isSpelledAlike);
}

std::optional<AttributeChange> changeOfOwn(const Call& call, const Attr& attr, const Operator& op) {
  const std::string name = attr.name.str();
  const AttrSpec* spec = call.op->findAttr(name);
  if (name == "rounding" && isOneOf(attr.value.text(), {"TOEVEN", "TFLITE"})) {
    return AttributeChange{Kind::RoundOtherwise,
                           name,
                           {},
                           strFormat("TVM has no `rounding={}` for `{}`", attr.value, call.op->name)};
  }
  if (op.has(name)) return std::nullopt;
  const bool changesNothing = spec && (spec->fallback == attr.value || call.op->identity);
  return AttributeChange{changesNothing ? Kind::Remove : Kind::Refuse,
                         name,
                         {},
                         strFormat("TVM's `{}` has no attribute `{}`", call.op->name, name)};
}

std::optional<AttributeChange> changeOfTvms(const Call& call, const Operator::Attribute& attribute) {
  const AttrSpec* spec = call.op->findAttr(attribute.name);
  const AttrValue* written = call.attrs.find(attribute.name);
  if (!spec || (!written && !spec->fallback)) return std::nullopt;
  const std::string name(attribute.name);
  const AttrValue wanted = valueFor(call, *spec, attribute.isRequired);
  if (written) {
    if (isSpelledAlike(*written, wanted)) return std::nullopt;
    return AttributeChange{Kind::Replace, name, wanted,
                           strFormat("TVM's `{}` does not take `{}={}`", call.op->name, name, *written)};
  }
  // TVM parses a resize without `roi`, and then cannot build it.
  if (!attribute.isRequired && (name != "roi" || wanted.isNone())) return std::nullopt;
  return AttributeChange{Kind::Add, name, wanted,
                         strFormat("TVM needs the attribute `{}` of `{}`", name, call.op->name)};
}

}  // namespace

std::vector<AttributeChange> attributeChanges(const Call& call) {
  const Operator* op = findOperator(call.op->name);
  if (!op) return {};
  std::vector<AttributeChange> changes;
  for (const Attr& attr : call.attrs) {
    if (auto change = changeOfOwn(call, attr, *op)) changes.push_back(std::move(*change));
  }
  for (const Operator::Attribute& attribute : op->attributes) {
    if (auto change = changeOfTvms(call, attribute)) changes.push_back(std::move(*change));
  }
  if (!op->classToName.empty()) {
    changes.push_back({Kind::Add, kClassKey, op->classToName,
                       strFormat("TVM needs `{}` to read the attributes of `{}`", kClassKey, call.op->name)});
  }
  return changes;
}

std::optional<AttrValue> readableValue(const AttrValue& value) {
  switch (value.kind()) {
    case ValueKind::Int:
    case ValueKind::Float: {
      const std::optional<std::string> text = readableNumber(printAttrValue(value), /*isValue=*/false);
      if (!text) return std::nullopt;
      const Literal literal = readLiteral(*text, /*isValue=*/false);
      return literal.isFloat ? AttrValue(literal.real, literal.dtype)
                             : AttrValue(literal.integer, literal.dtype);
    }
    case ValueKind::String:
      // TVM's strings have no escapes.
      return printAttrValue(value) == '"' + value.text() + '"' ? std::optional(value) : std::nullopt;
    case ValueKind::List: {
      std::vector<AttrValue> items;
      for (const AttrValue& item : value.items()) {
        std::optional<AttrValue> readable = readableValue(item);
        if (!readable) return std::nullopt;
        items.push_back(std::move(*readable));
      }
      return AttrValue::list(std::move(items));
    }
    case ValueKind::Record:
    case ValueKind::AnyDim:
    case ValueKind::Opaque:
      return std::nullopt;
    default:
      return value;
  }
}

}  // namespace baton::tvm
