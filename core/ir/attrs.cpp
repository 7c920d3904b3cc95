#include "core/ir/attrs.h"

#include <algorithm>
#include <bit>

#include "core/ir/type.h"
#include "core/support/pointer_map.h"
#include "core/support/strings.h"

namespace baton {

struct AttrValue::Payload {
  std::string text;
  std::vector<AttrValue> items;
  std::vector<Attr> fields;
  Tensor tensor;
};

AttrValue::AttrValue(Kind kind, Payload payload)
    : kind_(kind), payload_(std::make_shared<Payload>(std::move(payload))) {}
AttrValue::AttrValue(std::string text) : AttrValue(Kind::String, {.text = std::move(text)}) {}
AttrValue::AttrValue(const std::vector<int64_t>& values)
    : AttrValue(Kind::List, {.items = std::vector<AttrValue>(values.begin(), values.end())}) {}
AttrValue::AttrValue(Tensor tensor) : AttrValue(Kind::Tensor, {.tensor = std::move(tensor)}) {}
AttrValue AttrValue::list(std::vector<AttrValue> items) { return {Kind::List, {.items = std::move(items)}}; }
AttrValue AttrValue::record(std::string name, std::vector<Attr> fields) {
  return {Kind::Record, {.text = std::move(name), .fields = std::move(fields)}};
}
AttrValue AttrValue::anyDim() { return {Kind::AnyDim, Payload()}; }
AttrValue AttrValue::opaque(std::string text) { return {Kind::Opaque, {.text = std::move(text)}}; }

const AttrValue::Payload& AttrValue::payload() const {
  static const Payload kEmpty;
  return payload_ ? *payload_ : kEmpty;
}

int64_t AttrValue::integer() const {
  return kind_ == Kind::Float ? truncateTo(kInt64, real_) : kind_ == Kind::AnyDim ? kAnyDim : integer_;
}
double AttrValue::real() const {
  if (kind_ == Kind::Float) return real_;
  return dtype_ == kUInt64 ? static_cast<double>(static_cast<uint64_t>(integer_))
                           : static_cast<double>(integer());
}
const std::string& AttrValue::text() const { return payload().text; }
std::span<const AttrValue> AttrValue::items() const { return payload().items; }
std::span<const Attr> AttrValue::fields() const { return payload().fields; }
const Tensor& AttrValue::tensor() const { return payload().tensor; }

std::vector<int64_t> AttrValue::integers() const {
  if (isNumber()) return {integer()};
  std::vector<int64_t> values;
  values.reserve(items().size());
  for (const AttrValue& item : items()) values.push_back(item.integer());
  return values;
}

std::vector<double> AttrValue::reals() const {
  if (isNumber()) return {real()};
  std::vector<double> values;
  for (const AttrValue& item : items()) values.push_back(item.real());
  return values;
}

bool AttrValue::operator==(const AttrValue& other) const {
  if (isNumber() && other.isNumber()) {
    return integer() == other.integer() &&
           std::bit_cast<uint64_t>(real()) == std::bit_cast<uint64_t>(other.real());
  }
  if (kind_ != other.kind_) return false;
  const Payload &a = payload(), &b = other.payload();
  return &a == &b ||
         (a.text == b.text && a.items == b.items && a.fields == b.fields && a.tensor.sameContents(b.tensor));
}

size_t AttrValue::hash() const {
  if (isNumber()) return hashCombine(1, std::bit_cast<uint64_t>(real()));
  size_t result = hashCombine(static_cast<size_t>(kind_), std::hash<std::string>()(text()));
  for (const AttrValue& item : items()) result = hashCombine(result, item.hash());
  for (const Attr& field : fields()) result = hashCombine(result, field.value.hash());
  return result;
}

std::string AttrValue::str() const {
  switch (kind_) {
    case Kind::None:
      return "None";
    case Kind::Bool:
      return integer_ ? "True" : "False";
    case Kind::Int:
      return dtype_ == kUInt64 ? std::to_string(static_cast<uint64_t>(integer_)) : std::to_string(integer_);
    case Kind::Float:
      return strFormat("{}f", real_);
    case Kind::String:
      return '"' + text() + '"';
    case Kind::List:
      return "[" + join(items()) + "]";
    case Kind::Tensor:
      return "a constant " + Type::of(tensor()).str();
    case Kind::AnyDim:
      return "?";
    case Kind::Opaque:
      return text();
    case Kind::Record:
      break;
  }
  std::vector<std::string> parts;
  for (const Attr& field : fields()) parts.push_back(strFormat("{}={}", field.name, field.value));
  return text().empty() ? "{" + join(parts) + "}" : text() + "(" + join(parts) + ")";
}

Attrs::Attrs(std::vector<Attr> entries) {
  if (!entries.empty()) entries_ = std::make_shared<std::vector<Attr>>(std::move(entries));
}

const AttrValue* Attrs::find(std::string_view name) const {
  const Attr* found = std::find_if(begin(), end(), [&](const Attr& attr) { return attr.name.str() == name; });
  return found == end() ? nullptr : &found->value;
}

bool Attrs::isSet(std::string_view name) const {
  const AttrValue* value = find(name);
  return value && !value->isNone() && (!value->isNumber() || value->real() != 0);
}

Attrs Attrs::with(Symbol name, AttrValue value) const {
  std::vector<Attr> entries(begin(), end());
  auto found =
      std::find_if(entries.begin(), entries.end(), [&](const Attr& attr) { return attr.name == name; });
  if (found == entries.end()) found = entries.insert(found, {name, {}});
  found->value = std::move(value);
  return Attrs(std::move(entries));
}

Attrs Attrs::without(Symbol name) const {
  std::vector<Attr> entries(begin(), end());
  std::erase_if(entries, [&](const Attr& attr) { return attr.name == name; });
  return Attrs(std::move(entries));
}

bool Attrs::operator==(const Attrs& other) const {
  return entries_ == other.entries_ || std::is_permutation(begin(), end(), other.begin(), other.end());
}

size_t Attrs::hash() const {
  size_t result = 0;
  for (const Attr& attr : *this)
    result += hashCombine(std::hash<std::string>()(attr.name.str()), attr.value.hash());
  return result;
}

}  // namespace baton
