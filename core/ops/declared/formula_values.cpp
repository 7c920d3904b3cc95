#include "core/ops/declared/formula_values.h"

#include <algorithm>

namespace baton {
namespace {

template <class Kind>
const Kind& as(const FormulaValue& value, std::string_view wanted) {
  if (const Kind* held = std::get_if<Kind>(&value)) return *held;
  throw FormulaError{strFormat("{} is not {}", describe(value), wanted)};
}

int64_t asPosition(const FormulaValue& value) {
  if (const auto known = asInteger(value).known()) return *known;
  throw FormulaError{"a position in a list cannot depend on an unknown extent"};
}

Scalar checkedDivisor(OpContext& ctx, const FormulaValue& value) {
  ctx.require(asInteger(value) != 0, Fault::InvalidAttribute, onCall(),
              "working out the result divides by zero");
  return asInteger(value);
}

Scalar equal(const FormulaValue& a, const FormulaValue& b) {
  if (a.index() != b.index()) return false;
  if (const auto* text = std::get_if<std::string>(&a)) return *text == std::get<std::string>(b);
  if (const auto* number = std::get_if<Scalar>(&a)) return *number == std::get<Scalar>(b);
  if (std::holds_alternative<std::monostate>(a)) return true;
  Scalar all = asList(a).size() == asList(b).size();
  for (size_t i = 0; i < asList(a).size() && !all.is(0); ++i) all = all && asList(a)[i] == asList(b)[i];
  return all;
}

}  // namespace

const Scalar& asInteger(const FormulaValue& value) { return as<Scalar>(value, "an integer"); }
const Index& asList(const FormulaValue& value) { return as<Index>(value, "a list"); }

Scalar truthOf(const FormulaValue& value) {
  if (const auto* number = std::get_if<Scalar>(&value)) return cast(kBool, *number);
  if (const auto* list = std::get_if<Index>(&value)) return !list->empty();
  const auto* text = std::get_if<std::string>(&value);
  return text && !text->empty();
}

std::string describe(const FormulaValue& value) {
  if (const auto* number = std::get_if<Scalar>(&value)) return number->str();
  if (const auto* list = std::get_if<Index>(&value)) return shapeText(*list).str();
  const auto* text = std::get_if<std::string>(&value);
  return text ? '"' + *text + '"' : "None";
}

namespace formula {

FormulaValue fromAttribute(const AttrValue& value) {
  const auto extent = [](const AttrValue& item) {
    if (item.kind() == AttrValue::Kind::AnyDim) return Scalar::unknown();
    if (item.kind() == AttrValue::Kind::Int || item.kind() == AttrValue::Kind::Bool)
      return Scalar(item.integer());
    throw FormulaError{strFormat("`{}` is not an integer", item)};
  };
  if (value.isNone()) return {};
  if (value.kind() == AttrValue::Kind::String) return value.text();
  if (value.kind() != AttrValue::Kind::List) return extent(value);
  Index list;
  for (const AttrValue& item : value.items()) list.push_back(extent(item));
  return list;
}

FormulaValue applyOperator(OpContext& ctx, std::string_view symbol, const FormulaValue& a,
                           const FormulaValue& b) {
  if (symbol == "==") return equal(a, b);
  if (symbol == "!=") return !equal(a, b);
  if (symbol == "+" && std::holds_alternative<Index>(a)) {
    Index joined = asList(a);
    joined.insert(joined.end(), asList(b).begin(), asList(b).end());
    return joined;
  }
  const Scalar x = cast(kInt64, asInteger(a)), y = cast(kInt64, asInteger(b));
  if (symbol == "+") return x + y;
  if (symbol == "-") return x - y;
  if (symbol == "*") return x * y;
  if (symbol == "<") return x < y;
  if (symbol == "<=") return x <= y;
  if (symbol == ">") return x > y;
  if (symbol == ">=") return x >= y;
  return symbol == "%" ? floorMod(x, checkedDivisor(ctx, y)) : floorDiv(x, checkedDivisor(ctx, y));
}

FormulaValue choose(const Scalar& condition, const FormulaValue& a, const FormulaValue& b) {
  if (std::holds_alternative<Scalar>(a)) return select(condition, asInteger(a), asInteger(b));
  Index chosen = asList(a);
  if (chosen.size() != asList(b).size())
    throw FormulaError{"the length of a list cannot depend on an unknown extent"};
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = select(condition, chosen[i], asList(b)[i]);
  return chosen;
}

FormulaValue element(const FormulaValue& list, const FormulaValue& position) {
  const int64_t size = std::ssize(asList(list)), at = asPosition(position);
  if (at < -size || at >= size) throw FormulaError{strFormat("{} has no position {}", describe(list), at)};
  return asList(list)[at < 0 ? at + size : at];
}

FormulaValue slice(const FormulaValue& list, const FormulaValue& begin, const FormulaValue& end) {
  const Index& items = asList(list);
  const auto bound = [&](const FormulaValue& value, int64_t otherwise) {
    const int64_t at = std::holds_alternative<std::monostate>(value) ? otherwise : asPosition(value);
    return std::clamp<int64_t>(at < 0 ? at + std::ssize(items) : at, 0, std::ssize(items));
  };
  const int64_t first = bound(begin, 0);
  return Index(items.begin() + first, items.begin() + std::max(first, bound(end, std::ssize(items))));
}

std::span<const Builtin> builtins() {
  using Values = std::span<const FormulaValue>;
  static constexpr Builtin kBuiltins[] = {
      {"len", 1, [](OpContext&, Values v) -> FormulaValue { return Scalar(std::ssize(asList(v[0]))); }},
      {"product", 1, [](OpContext&, Values v) -> FormulaValue { return product(asList(v[0])); }},
      {"min", 2, [](OpContext&, Values v) -> FormulaValue { return min(asInteger(v[0]), asInteger(v[1])); }},
      {"max", 2, [](OpContext&, Values v) -> FormulaValue { return max(asInteger(v[0]), asInteger(v[1])); }},
      {"ceil_div", 2,
       [](OpContext& ctx, Values v) -> FormulaValue {
         return -floorDiv(-asInteger(v[0]), checkedDivisor(ctx, v[1]));
       }},
      {"broadcast", 2,
       [](OpContext& ctx, Values v) -> FormulaValue { return ctx.broadcast(asList(v[0]), asList(v[1])); }},
  };
  return kBuiltins;
}

}  // namespace formula
}  // namespace baton
