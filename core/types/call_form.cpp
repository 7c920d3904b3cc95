#include "core/types/call_form.h"

#include <algorithm>

#include "core/ir/literals.h"
#include "core/support/strings.h"
#include "core/syntax/lexical.h"

namespace baton {
namespace {

using Kind = AttrValue::Kind;

/// Attributes compare by value, so `1f` must pass wherever `1` does.
bool isInteger(const AttrValue& value) {
  return value.kind() == Kind::AnyDim || (value.isNumber() && value == AttrValue(value.integer()));
}

bool isListOf(const AttrValue& value, AttrKind item) {
  return value.kind() == Kind::List &&
         std::all_of(value.items().begin(), value.items().end(),
                     [&](const AttrValue& element) { return fitsAttrKind(element, item); });
}

/// Free-form attributes mostly hold devices and targets, which no type depends on; only numbers matter there.
bool isNotInFile(const AttrValue& value, AttrKind kind) {
  if (value.kind() != Kind::Opaque) {
    return std::any_of(value.items().begin(), value.items().end(),
                       [&](const AttrValue& item) { return isNotInFile(item, kind); });
  }
  const auto startsWith = [&](std::string_view prefix) { return value.text().starts_with(prefix); };
  // The reader keeps a malformed number as text, and has reported it.
  if (kind != AttrKind::Any) return startsWith("meta[") || value.text().find_first_of("-0123456789") == 0;
  return startsWith("meta[runtime.Box") || startsWith("meta[relay.Constant") ||
         startsWith("meta[relay.attrs") || startsWith("meta[tir.") || startsWith("meta[IntImm");
}

FormFault wrongCount(const OpDef& op, size_t given) {
  std::vector<std::string_view> names;
  for (const ArgSpec& arg : op.args) names.push_back(arg.name);
  std::string help = strFormat("it is called as `{}({})`", op.name, join(names));
  if (given > op.args.size() && !op.attrs.empty())
    help += strFormat("; attributes are given by name, as in `{}=...`", op.attrs.front().name);
  if (given > 1 && op.args.size() == 1 &&
      (op.name == "concatenate" || op.name == "stack" || op.name == "einsum"))
    help = strFormat("put the tensors in a tuple: `{}((%a, %b))`", op.name);
  return {.kind = FormFault::Kind::ArgumentCount,
          .message = strFormat("`{}` takes {}, but is given {}", op.name, counted(op.args.size(), "argument"),
                               given),
          .help = std::move(help)};
}

FormFault unknownAttribute(const OpDef& op, const Attrs& attrs, const std::string& name) {
  if (name == "attrs_type_key") {
    return {FormFault::Kind::UnknownAttribute, name,
            strFormat("`{}` does not take attributes of the class {}", op.name, *attrs.find(name)),
            "leave out `attrs_type_key` to use the operator's own attributes"};
  }
  std::vector<std::string> all, unused;
  for (const AttrSpec& spec : op.attrs) {
    all.emplace_back(spec.name);
    if (!attrs.find(spec.name)) unused.emplace_back(spec.name);
  }
  FormFault fault{FormFault::Kind::UnknownAttribute, name,
                  strFormat("`{}` has no attribute `{}`", op.name, name)};
  fault.replacement = closestMatch(name, unused).value_or("");
  fault.help = !fault.replacement.empty() ? strFormat("did you mean `{}`?", fault.replacement)
               : all.empty()              ? "it takes no attributes"
                                          : strFormat("its attributes are `{}`", join(all, "`, `"));
  return fault;
}

std::string likelyMeaning(const AttrSpec& spec, const AttrValue& value,
                          std::span<const std::string> spellings) {
  const bool isBareWord = value.kind() == Kind::Opaque && isIdentifier(value.text());
  if (isBareWord && spec.kind == AttrKind::Bool)
    return value.text() == "true" ? "True" : value.text() == "false" ? "False" : "";
  if (isBareWord && (spec.kind == AttrKind::String || spec.kind == AttrKind::DType))
    return quote(value.text());
  const auto close = value.kind() == Kind::String ? closestMatch(value.text(), spellings) : std::nullopt;
  return close ? quote(*close) : "";
}

FormFault invalidValue(const OpDef& op, const AttrSpec& spec, const AttrValue& value, std::string_view wanted,
                       std::span<const std::string> spellings) {
  FormFault fault{FormFault::Kind::InvalidAttribute, std::string(spec.name),
                  strFormat("`{}`: `{}` must be {}, but is `{}`", op.name, spec.name, wanted, value)};
  fault.replacement = likelyMeaning(spec, value, spellings);
  if (!fault.replacement.empty()) fault.help = strFormat("did you mean `{}`?", fault.replacement);
  return fault;
}

std::optional<FormFault> checkValue(const OpDef& op, const AttrSpec& spec, const AttrValue& value) {
  if (value.isNone() && (spec.kind == AttrKind::Any || (spec.fallback && spec.fallback->isNone())))
    return std::nullopt;
  if (isNotInFile(value, spec.kind)) return FormFault{FormFault::Kind::ValueNotInFile};
  if (!fitsAttrKind(value, spec.kind)) {
    const auto dtypes = spec.kind == AttrKind::DType ? commonDTypes() : std::vector<std::string>();
    return invalidValue(op, spec, value, describeAttrKind(spec.kind), dtypes);
  }
  if (spec.choices.empty() ||
      std::find(spec.choices.begin(), spec.choices.end(), value.text()) != spec.choices.end())
    return std::nullopt;
  const std::vector<std::string> choices(spec.choices.begin(), spec.choices.end());
  return invalidValue(op, spec, value, strFormat("one of \"{}\"", join(choices, "\", \"")), choices);
}

}  // namespace

std::vector<std::string> commonDTypes() {
  return {"float32", "float16", "float64", "bfloat16", "int32",  "int8", "int16",
          "int64",   "uint8",   "uint16",  "uint32",   "uint64", "bool"};
}

std::string_view describeAttrKind(AttrKind kind) {
  constexpr std::string_view kWords[] = {"`True` or `False`",
                                         "an integer",
                                         "a number",
                                         "a string",
                                         "a dtype in quotes",
                                         "a list of integers",
                                         "a list of numbers",
                                         "a list of lists of integers",
                                         "a value"};
  return kWords[static_cast<size_t>(kind)];
}

bool fitsAttrKind(const AttrValue& value, AttrKind kind) {
  switch (kind) {
    case AttrKind::Bool:
    case AttrKind::Int:
      return isInteger(value);
    case AttrKind::Float:
      return value.isNumber();
    case AttrKind::String:
      return value.kind() == Kind::String;
    case AttrKind::DType:
      return value.kind() == Kind::String && DType::parse(value.text());
    case AttrKind::Ints:
      return isInteger(value) || isListOf(value, AttrKind::Int);
    case AttrKind::Floats:
      return value.isNumber() || isListOf(value, AttrKind::Float);
    case AttrKind::IntLists:
      return isListOf(value, AttrKind::Ints);
    case AttrKind::Any:
      break;
  }
  return true;
}

std::optional<FormFault> checkCallForm(const OpDef& op, size_t argCount, const Attrs& attrs) {
  if (!op.variadic && argCount != op.args.size()) return wrongCount(op, argCount);
  for (const Attr& attr : attrs) {
    const AttrSpec* spec = op.findAttr(attr.name.str());
    if (!spec && attr.name == kOpaqueAttrsName) return FormFault{FormFault::Kind::ValueNotInFile};
    if (!spec) return unknownAttribute(op, attrs, attr.name.str());
    if (auto fault = checkValue(op, *spec, attr.value)) return fault;
  }
  for (const AttrSpec& spec : op.attrs) {
    if (spec.fallback || attrs.find(spec.name)) continue;
    return FormFault{FormFault::Kind::MissingAttribute, std::string(spec.name),
                     strFormat("`{}` needs the attribute `{}`", op.name, spec.name),
                     strFormat("add `{}=` with {}", spec.name, describeAttrKind(spec.kind))};
  }
  return std::nullopt;
}

}  // namespace baton
