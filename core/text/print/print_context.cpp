#include "core/text/print/print_context.h"

#include "core/ir/literals.h"
#include "core/syntax/lexical.h"

namespace baton {
namespace {

/// A name of the standard library without its prefix; empty for any other name.
Symbol withoutPrefix(Symbol name) {
  return name.str().starts_with(kLibraryPrefix) ? Symbol(name.str().substr(kLibraryPrefix.size())) : Symbol();
}

}  // namespace

void PrintContext::typeParams(const std::vector<Symbol>& names) {
  if (!names.empty()) text += "[" + join(names) + "]";
}

void PrintContext::type(Type type) {
  const auto parts = [&](std::span<const Type> types) { list(types, [&](Type part) { this->type(part); }); };
  if (!type || !type.contains(TypeKind::Data)) {
    text += type.str();
  } else if (type.is(TypeKind::Data)) {
    const Symbol bare = module.library ? withoutPrefix(type.name()) : Symbol();
    text += (bare.empty() || module.findDataType(bare) ? type.name() : bare).str() + "[";
    parts(type.parts());
    text += ']';
  } else if (type.is(TypeKind::Function)) {
    text += "fn ";
    typeParams(type.typeParams());
    text += '(';
    parts(type.params());
    text += ") -> ";
    this->type(type.result());
  } else {
    text += type.isTuple() ? "(" : "ref(";
    parts(type.parts());
    text += type.isTuple() && type.parts().size() == 1 ? ",)" : ")";
  }
}

void PrintContext::global(Symbol name) {
  const Symbol bare =
      module.library && module.library->find(name) == module.find(name) ? withoutPrefix(name) : Symbol();
  text += spellName('@', (bare.empty() || module.find(bare) ? name : bare).str());
}

void PrintContext::value(const AttrValue& value) {
  const DType dtype = value.literalType();
  switch (value.kind()) {
    case AttrValue::Kind::Int:
      text += value.str();
      if (dtype == kInt64 || dtype == kInt16) text += suffixOf(dtype);
      return;
    case AttrValue::Kind::Float:
      text += spellDouble(value.real(), dtype == kFloat64 || dtype == kFloat16 ? dtype : kFloat32);
      return;
    case AttrValue::Kind::String:
      text += quote(value.text());
      return;
    case AttrValue::Kind::List:
      text += '[';
      list(value.items(), [&](const AttrValue& item) { this->value(item); });
      text += ']';
      return;
    case AttrValue::Kind::Record:
      text += value.text().empty() ? "{" : value.text() + "(";
      list(value.fields(), [&](const Attr& field) { attr(field, value.text().empty()); });
      text += value.text().empty() ? '}' : ')';
      return;
    case AttrValue::Kind::Tensor:
      text += metadata.add(&value, [tensor = value.tensor()] { return tensor; });
      return;
    default:
      text += value.str();
  }
}

void PrintContext::attr(const Attr& attr, bool quoted) {
  if (!attr.name.empty() && attr.name != kOpaqueAttrsName) {
    text += !quoted && isIdentifier(attr.name.str()) ? attr.name.str() : quote(attr.name.str());
    text += '=';
  }
  value(attr.value);
}

void PrintContext::attrs(const Attrs& attrs) {
  if (!attrs.empty() && !text.ends_with('(') && !text.ends_with('{')) text += ", ";
  list(attrs, [&](const Attr& entry) { attr(entry, /*quoted=*/false); });
}

const std::string& LocalNames::bind(const void* variable, std::string_view name) {
  uint32_t& position = positions_[variable];
  if (position != 0) return scope_[position - 1].token->key;
  if (name.empty()) name = "v";
  Token& wanted = tokens_.entry(spellName('%', name));
  Bound bound{variable, &wanted, &wanted, wanted.value.lastSuffix};
  while (bound.token->value.taken)
    bound.token = &tokens_.entry(spellName('%', strFormat("{}_{}", name, ++wanted.value.lastSuffix)));
  bound.token->value.taken = true;
  scope_.push_back(bound);
  position = scope_.size();
  return bound.token->key;
}

void LocalNames::leave(size_t depth) {
  for (; scope_.size() > depth; scope_.pop_back()) {
    const Bound& last = scope_.back();
    positions_[last.variable] = 0;
    last.token->value.taken = false;
    last.wanted->value.lastSuffix = last.suffixBefore;
  }
}

std::string printType(Type type, const Module* module) {
  const Module empty;
  PrintContext context(module ? *module : empty, {});
  context.type(type);
  return std::move(context.text);
}

std::string printAttrValue(const AttrValue& value) {
  const Module empty;
  PrintContext context(empty, {});
  context.value(value);
  return std::move(context.text);
}

}  // namespace baton
