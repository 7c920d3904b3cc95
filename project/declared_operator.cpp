#include "project/declared_operator.h"

#include <algorithm>

#include "core/ops/dialect_operators.h"
#include "core/syntax/lexical.h"
#include "core/types/call_form.h"
#include "core/types/limits.h"

namespace baton {
namespace {

/// An operator's definition views its text for the life of the process.
std::string_view kept(const std::string& text) { return Symbol(text).str(); }

AttrValue attrValueOf(const TomlValue& value) {
  if (value.kind == TomlValue::Kind::Scalar) return value.scalar;
  std::vector<AttrValue> items;
  for (const TomlValue& item : value.items()) items.push_back(attrValueOf(item));
  return AttrValue::list(std::move(items));
}

AttrSpec readAttribute(const TomlValue& table) {
  table.withKeys({"type", "default", "optional", "choices", "doc"});
  const size_t kind = table.required("type").choice(
      {"bool", "int", "float", "string", "dtype", "ints", "floats", "int-lists", "any"});
  AttrSpec spec{kept(table.key), static_cast<AttrKind>(kind), kRequired, kept(table.textOf("doc"))};
  if (const TomlValue* optional = table.find("optional")) {
    if (optional->scalar.kind() != AttrValue::Kind::Bool) optional->mustBe("`true` or `false`");
    if (optional->scalar.integer()) spec.fallback = kNone;
  }
  if (const TomlValue* fallback = table.find("default")) {
    spec.fallback = attrValueOf(*fallback);
    if (!fitsAttrKind(*spec.fallback, spec.kind)) fallback->mustBe(describeAttrKind(spec.kind));
  }
  if (const TomlValue* choices = table.find("choices")) {
    if (spec.kind != AttrKind::String && spec.kind != AttrKind::DType)
      choices->mustBe("left out, unless the type is `string` or `dtype`");
    for (const TomlValue& choice : choices->items()) spec.choices.push_back(kept(choice.text()));
  }
  return spec;
}

void readArgument(const TomlValue& value, OpDef& op, DeclaredRelation& relation) {
  relation.ranks.emplace_back();
  if (value.kind == TomlValue::Kind::Scalar) return op.args.push_back({kept(value.text()), ""});
  value.withKeys({"name", "rank", "doc"});
  op.args.push_back({kept(value.required("name").text()), kept(value.textOf("doc"))});
  if (const TomlValue* rank = value.find("rank")) relation.ranks.back() = rank->integer(0, kMaxRank);
}

/// A list of extents may also be a TOML array, of numbers and formulas.
std::string formulaText(const TomlValue& value) {
  if (value.scalar.kind() == AttrValue::Kind::Int) return value.scalar.str();
  if (value.kind != TomlValue::Kind::Array) return value.text();
  std::vector<std::string> items;
  for (const TomlValue& item : value.items()) items.push_back(formulaText(item));
  return "[" + join(items) + "]";
}

Formula readFormula(const TomlValue& value, const OpDef& op) {
  try {
    return parseFormula(formulaText(value), op);
  } catch (const FormulaError& error) {
    throw TomlFault{value.range, strFormat("in `{}` of `{}`: {}", value.key, op.name, error.message)};
  }
}

DeclaredRelation::Result readResult(const TomlValue& table, const OpDef& op) {
  return {readFormula(table.required("shape"), op), readFormula(table.required("dtype"), op)};
}

}  // namespace

DeclaredRelation::Requirement readRequirement(const TomlValue& value, const OpDef& op) {
  if (value.kind == TomlValue::Kind::Scalar) return {readFormula(value, op), ""};
  value.withKeys({"that", "message"});
  return {readFormula(value.required("that"), op), value.textOf("message")};
}

OpDef readDeclaredOperator(const std::string& name, const TomlValue& table) {
  table.withKeys({"doc", "args", "attrs", "require", "shape", "dtype", "results", "function", "file"});
  if (!isIdentifier(name))
    throw TomlFault{table.keyRange, strFormat("`{}` cannot be an operator's name", name),
                    "use letters, digits, `_` and `.`"};
  OpDef op{.name = kept(name), .doc = kept(table.textOf("doc"))};
  DeclaredRelation relation;
  for (const TomlValue& arg : table.required("args").items()) readArgument(arg, op, relation);
  if (const TomlValue* attrs = table.find("attrs")) {
    for (const TomlValue& attr : attrs->entries()) op.attrs.push_back(readAttribute(attr));
  }
  if (name.starts_with(kDialectPrefix))
    op.attrs.push_back({kOutputCount, AttrKind::Int, 1, "How many outputs the node has."});
  if (const TomlValue* requirements = table.find("require")) {
    for (const TomlValue& requirement : requirements->items())
      relation.requirements.push_back(readRequirement(requirement, op));
  }
  if (const TomlValue* results = table.find("results")) {
    if (table.find("shape") || table.find("dtype"))
      results->mustBe("given in place of `shape` and `dtype`, not beside them");
    relation.returnsTuple = true;
    for (const TomlValue& result : results->items())
      relation.results.push_back(readResult(result.withKeys({"shape", "dtype"}), op));
  } else {
    relation.results.push_back(readResult(table, op));
  }
  op.relate = std::move(relation);
  return op;
}

}  // namespace baton
