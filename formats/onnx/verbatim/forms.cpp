#include "formats/onnx/verbatim/forms.h"

#include <algorithm>
#include <cmath>

#include "core/ir/literals.h"
#include "core/ir/type_extents.h"
#include "core/syntax/lexical.h"
#include "core/types/limits.h"
#include "formats/onnx/builder/sequences.h"
#include "formats/onnx/write/encode.h"

namespace baton::onnx {
namespace {

using Kind = Attribute::Kind;
using ValueKind = AttrValue::Kind;

/// Past this, a tensor in an attribute goes into the metadata section.
constexpr int64_t kMostSpelledElements = 1024;
/// What the text calls each kind, where the value does not show it.
constexpr std::string_view kKindNames[] = {"undefined", "float",  "int",  "string", "tensor",
                                           "graph",     "floats", "ints", "strings"};

std::string kindName(Kind kind) {
  return kind <= Kind::Texts ? quote(kKindNames[static_cast<size_t>(kind)])
                             : std::to_string(static_cast<int>(kind));
}

Kind kindNamed(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  return found == std::end(kKindNames) ? Kind::Undefined : static_cast<Kind>(found - std::begin(kKindNames));
}

template <class Range, class Spell>
std::string spellList(const Range& items, Spell spell) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + spell(item);
  return "[" + text + "]";
}

/// A NaN's bits have no spelling, and a bool's byte is spelled as 0 or 1.
bool hasExactSpelling(const Tensor& tensor) {
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.dtype().isFloat() ? std::isnan(tensor.real(i))
                                 : tensor.dtype().isBool() && tensor.data<uint8_t>()[i] > 1)
      return false;
  }
  return true;
}

std::vector<std::string> spellElements(const Tensor& tensor, bool withSuffixes) {
  const DType dtype = tensor.dtype();
  std::vector<std::string> elements;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const std::string suffix = (withSuffixes && dtype != kInt32) || dtype == kUInt64 ? suffixOf(dtype) : "";
    elements.push_back(dtype.isFloat()    ? spellReal(tensor.real(i), dtype)
                       : dtype == kUInt64 ? std::to_string(static_cast<uint64_t>(tensor.integer(i))) + suffix
                                          : std::to_string(tensor.integer(i)) + suffix);
  }
  return elements;
}

std::optional<std::string> spellTensor(const StoredTensor& stored,
                                       FunctionRef<std::string(const Tensor&)> store) {
  const std::optional<Tensor> tensor = stored.type.isComputable() ? stored.value() : std::nullopt;
  if (!tensor) return std::nullopt;
  if (tensor->size() > kMostSpelledElements) return store(*tensor);
  if (!hasExactSpelling(*tensor)) return std::nullopt;
  const std::string elements = join(spellElements(*tensor, false));
  if (tensor->rank() == 0) return strFormat("{}({})", tensor->dtype(), elements);
  return strFormat("{}([{}]{})", tensor->dtype(), elements,
                   tensor->rank() == 1 ? "" : strFormat(", shape=[{}]", join(tensor->shape())));
}

const AttrValue& fieldOf(const AttrValue& record, std::string_view name) {
  const auto found = std::ranges::find(record.fields(), name,
                                       [](const Attr& field) { return std::string_view(field.name.str()); });
  return found == record.fields().end() ? kNone : found->value;
}

Tensor tensorIn(const AttrValue& record, DType dtype) {
  const AttrValue &elements = fieldOf(record, ""), &stated = fieldOf(record, "shape");
  const bool isList = elements.kind() == ValueKind::List;
  const Shape shape = !stated.isNone() ? stated.integers()
                      : isList         ? Shape{std::ssize(elements.items())}
                                       : Shape();
  if (isList ? !std::ranges::all_of(elements.items(), &AttrValue::isNumber) : !elements.isNumber())
    throw Refusal("a tensor holds a number, or one flat list of numbers");
  if (shapePastLimit(shape) || elementCount(shape) != std::ssize(elements.reals()))
    throw Refusal("{} do not fill the shape {}", counted(elements.reals().size(), "number"),
                  shapeText(shape));
  return dtype.isFloat() ? Tensor::ofReals(dtype, shape, elements.reals())
                         : Tensor::ofIntegers(dtype, shape, elements.integers());
}

Attribute attributeOfRecord(const AttrValue& record, Kind wanted) {
  const std::string& name = record.text();
  if (name == "attribute") {
    const AttrValue& kind = fieldOf(record, "type");
    return {.reference = fieldOf(record, "").text(),
            .kind = kind.isNone()     ? wanted
                    : kind.isNumber() ? static_cast<Kind>(kind.integer())
                                      : kindNamed(kind.text())};
  }
  if (name == "encoded") {
    try {
      return parseAttribute(fieldOf(record, "").text());
    } catch (const Error& error) {
      throw Refusal("{}", error.what());
    }
  }
  if (record.fields().empty() && kindNamed(name) >= Kind::Reals) return {.kind = kindNamed(name)};
  const std::optional<DType> dtype = DType::parse(name);
  if (!dtype || !dtype->isComputable()) throw Refusal("`{}` is no value that ONNX has", record);
  return {.tensor = StoredTensor::of("", tensorIn(record, *dtype)), .kind = Kind::Tensor};
}

}  // namespace

Type typeOfPort(const Port& port, FunctionRef<Extent(size_t axis)> extentOf) {
  if (!port.hasTensors || !port.shape || port.type.number == 0) return {};
  Shape shape;
  for (const Port::Extent& extent : *port.shape)
    shape.push_back(extent.size >= 0 ? extent.size : extentOf(shape.size()).dim());
  if (shapePastLimit(shape)) return {};
  Type type = Type::tensor(std::move(shape), port.type.spelling());
  for (auto container = port.containers.rbegin(); container != port.containers.rend(); ++container) {
    if (*container == Port::Container::Sequence) {
      type = Type::data(kListType, {type});
    } else if (!type.isTensor()) {
      type = Type::tuple({type});
    }
  }
  return type;
}

Port portOf(std::string name, Type type) {
  if ((type.isTuple() && !type.parts().empty()) || isList(type)) {
    Port port = portOf(std::move(name), type.parts().front());
    port.containers.insert(port.containers.begin(), Port::Container::Sequence);
    if (std::ranges::count(type.parts(), type.parts().front()) != std::ssize(type.parts()))
      port.shape.reset();
    return port;
  }
  Port port{.name = std::move(name), .type = ElementType::spelled(type.isTensor() ? type.dtype() : kVoid)};
  port.hasTensors = port.type.number != 0;
  if (!port.hasTensors) return port;
  std::vector<Port::Extent>& shape = port.shape.emplace();
  for (int axis = 0; axis < type.rank(); ++axis) {
    const Extent extent = extentAt(type, axis);
    const bool hasName = !extent.isConstant() && !extent.isUnknown() && !extent.hasFreshName();
    shape.push_back({extent.isConstant() ? extent.constant() : -1, hasName ? extent.str() : ""});
  }
  return port;
}

std::optional<std::string> spellLiteral(const Tensor& tensor) {
  if (tensor.rank() > 1 || tensor.size() == 0 || !hasExactSpelling(tensor)) return std::nullopt;
  if (tensor.dtype().isBool()) return spellScalar(tensor);
  const std::string elements = join(spellElements(tensor, true));
  return tensor.rank() == 0 ? elements : "[" + elements + "]";
}

std::string spellAttribute(const Attribute& attribute, bool isKindKnown,
                           FunctionRef<std::string(const Tensor&)> stored) {
  if (!attribute.reference.empty())
    return strFormat("attribute({}, type={})", quote(attribute.reference), kindName(attribute.kind));
  const bool isEmptyList = attribute.kind >= Kind::Reals && attribute.kind <= Kind::Texts &&
                           attribute.reals.empty() && attribute.integers.empty() && attribute.texts.empty();
  if (isEmptyList)
    return isKindKnown ? "[]" : strFormat("{}()", kKindNames[static_cast<size_t>(attribute.kind)]);
  const auto spellFloat = [](double real) { return spellReal(real, kFloat32); };
  switch (attribute.kind) {
    // Some writers leave out a field that holds 0 or no text.
    case Kind::Real:
      return spellFloat(attribute.reals.empty() ? 0 : attribute.reals.back());
    case Kind::Integer:
      return std::to_string(attribute.integers.empty() ? 0 : attribute.integers.back());
    case Kind::Text:
      return quote(attribute.texts.empty() ? "" : attribute.texts.back());
    case Kind::Reals:
      return spellList(attribute.reals, spellFloat);
    case Kind::Integers:
      return "[" + join(attribute.integers) + "]";
    case Kind::Texts:
      return spellList(attribute.texts, quote);
    default:
      break;
  }
  const bool isTensor = attribute.kind == Kind::Tensor && attribute.tensor;
  const std::optional<std::string> text = isTensor ? spellTensor(*attribute.tensor, stored) : std::nullopt;
  return text ? *text : strFormat("encoded({})", quote(encodeAttribute(attribute)));
}

Attribute attributeOf(const AttrValue& value, Kind wanted) {
  if (value.kind() == ValueKind::Record) return attributeOfRecord(value, wanted);
  if (value.kind() == ValueKind::Tensor)
    return {.tensor = StoredTensor::of("", value.tensor()), .kind = Kind::Tensor};
  const std::span<const AttrValue> items =
      value.kind() == ValueKind::List ? value.items() : std::span(&value, 1);
  const bool wantsList = wanted >= Kind::Reals && wanted <= Kind::Texts,
             isList = value.kind() == ValueKind::List || wantsList;
  if (items.empty()) return {.kind = wantsList ? wanted : Kind::Integers};
  if (std::ranges::all_of(items, [](const AttrValue& item) { return item.kind() == ValueKind::String; })) {
    Attribute attribute{.kind = isList ? Kind::Texts : Kind::Text};
    for (const AttrValue& item : items) attribute.texts.push_back(item.text());
    return attribute;
  }
  if (!std::ranges::all_of(items, &AttrValue::isNumber))
    throw Refusal("`{}` is no value that ONNX has", value);
  // A whole float passes for an integer wherever Relay wants one.
  const bool wantsIntegers = wanted == Kind::Integer || wanted == Kind::Integers;
  const auto isReal = [&](const AttrValue& item) {
    return item.kind() == ValueKind::Float && (!wantsIntegers || item != AttrValue(item.integer()));
  };
  if (wanted == Kind::Real || wanted == Kind::Reals || std::ranges::any_of(items, isReal))
    return {.reals = value.reals(), .kind = isList ? Kind::Reals : Kind::Real};
  return {.integers = value.integers(), .kind = isList ? Kind::Integers : Kind::Integer};
}

std::string spellOpsets(const Opsets& opsets) {
  std::vector<std::string> entries;
  for (const auto& [domain, version] : opsets)
    entries.push_back(strFormat("{}={}", quote(domain.empty() ? kStandardDomain : domain), version));
  return "{" + join(entries) + "}";
}

Opsets opsetsIn(const AttrValue& value) {
  Opsets opsets;
  for (const Attr& entry : value.fields())
    opsets[entry.name == kStandardDomain ? "" : entry.name.str()] = entry.value.integer();
  return opsets;
}

}  // namespace baton::onnx
