#include "core/text/read/attr_reader.h"

#include <algorithm>

#include "core/syntax/lexical.h"

namespace baton {
namespace {

bool isNamed(SyntaxNode node) { return node.is(SyntaxKind::Attribute) || node.is(SyntaxKind::Entry); }

}  // namespace

Symbol attributeName(SyntaxNode attribute) {
  const SyntaxNode name = attribute.child(0);
  return name.is(SyntaxKind::String) ? Symbol(unquote(name.text())) : Symbol(name.text());
}

Attrs AttrTextReader::read(SyntaxNode::Iterator from, SyntaxNode::Iterator to) {
  while (from != to && !isNamed(*from)) ++from;
  if (from == to) return {};
  SourceRange range = (*from).range();
  for (SyntaxNode::Iterator at = from; at != to; ++at) range.end = (*at).range().end;
  const std::string_view spelling = (*from).tree().text(range);
  if (const auto known = lists_.find(spelling); known != lists_.end()) return known->second;

  const size_t errorsBefore = context_.errorCount;
  std::vector<Attr> entries;
  std::unordered_map<Symbol, size_t> positions;
  for (; from != to; ++from) {
    if (!isNamed(*from)) continue;
    const auto [position, added] = positions.try_emplace(attributeName(*from), entries.size());
    if (added) entries.push_back({position->first, {}});
    entries[position->second].value = readValue((*from).child(1));
  }
  const Attrs attrs(std::move(entries));
  if (context_.errorCount == errorsBefore) lists_.emplace(spelling, attrs);
  return attrs;
}

Attrs AttrTextReader::readStored(SyntaxNode meta, const OpDef* op) {
  const std::optional<AttrValue> object = context_.lookUp(meta, &Metadata::value);
  if (!object) return {{kOpaqueAttrsName, AttrValue::opaque(std::string(meta.text()))}};
  return writtenAttrs(*object, op);
}

AttrValue AttrTextReader::readValue(SyntaxNode node) {
  const std::string_view text = node.text();
  switch (node.kind()) {
    case SyntaxKind::Number:
      return readNumber(node);
    case SyntaxKind::String:
      return unquote(text);
    case SyntaxKind::Any:
      return AttrValue::anyDim();
    case SyntaxKind::Meta:
      return context_.lookUp(node, &Metadata::value).value_or(AttrValue::opaque(std::string(text)));
    case SyntaxKind::Dictionary:
    case SyntaxKind::Record:
      return readRecord(node);
    case SyntaxKind::ValueTuple:
      if (isGrouping(node)) return readValue(node.child(0));
      [[fallthrough]];
    case SyntaxKind::Array: {
      std::vector<AttrValue> items;
      for (const SyntaxNode item : node) items.push_back(readValue(item));
      return AttrValue::list(std::move(items));
    }
    default:
      if (text == "True" || text == "False") return text == "True";
      return text == "None" || text == "nullptr" ? AttrValue() : AttrValue::opaque(std::string(text));
  }
}

AttrValue AttrTextReader::readNumber(SyntaxNode node) {
  const std::optional<Literal> number =
      node.text().starts_with('(') ? std::nullopt : context_.literal(node, /*isValue=*/false);
  if (!number) return AttrValue::opaque(std::string(node.text()));
  if (number->isFloat) return {number->real, number->dtype};
  return {number->integer, number->exceedsInt64 ? kUInt64 : number->dtype};
}

AttrValue AttrTextReader::readRecord(SyntaxNode node) {
  SyntaxNode::Iterator at = node.begin();
  std::string name;
  if (node.is(SyntaxKind::Record)) {
    name = (*at).text();
    ++at;
  }
  std::vector<Attr> fields;
  for (; at != node.end(); ++at) {
    const Symbol key = isNamed(*at) ? attributeName(*at) : Symbol();
    const SyntaxNode value = isNamed(*at) ? (*at).child(1) : *at;
    // TVM's debug forms print addresses, and all that follows one, in hexadecimal.
    const bool isHexadecimal =
        value.is(SyntaxKind::Number) && (name.starts_with("runtime.Box") || (key == "id" && !name.empty()));
    fields.push_back({key, isHexadecimal ? AttrValue::opaque(std::string(value.text())) : readValue(value)});
  }
  return AttrValue::record(std::move(name), std::move(fields));
}

}  // namespace baton
