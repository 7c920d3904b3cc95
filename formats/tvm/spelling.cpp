#include "formats/tvm/spelling.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/analysis/calls.h"
#include "core/ir/literals.h"
#include "core/support/characters.h"

namespace baton::tvm {
namespace {

bool isNameCharacter(char c) { return isWordCharacter(c) || c == '/'; }

bool startsBadly(std::string_view name, bool isType) {
  const bool readsAsBuiltInType = name == "Tensor" || name.starts_with("int") || name.starts_with("uint") ||
                                  name.starts_with("float") || name.starts_with("bool");
  return name.empty() || !isWordStart(name.front()) || name.starts_with("inff") ||
         (isType && readsAsBuiltInType) ||
         isOneOf(name, {"def", "fn", "let", "if", "else", "match", "type", "extern", "free_var", "ref",
                        "ref_read", "ref_write", "True", "False", "_"});
}

std::optional<std::string> readableFloat(std::string_view text, const Literal& literal, bool isValue) {
  const std::string sign = literal.real < 0 ? "-" : "";
  if (std::isnan(literal.real) || (isValue && literal.dtype == kBFloat16)) return std::nullopt;
  if (std::isinf(literal.real))
    return isValue && literal.dtype != kFloat32 ? std::nullopt : std::optional(sign + "inff");
  // TVM checks the range before it rounds, and the usual digits of the largest float32 lie just past it.
  const bool isTooLarge =
      literal.dtype == kFloat32 && std::abs(literal.real) > std::numeric_limits<float>::max();
  if (isTooLarge && isValue) return sign + "3.4028234e+38f";
  if (!isTooLarge && literal.dtype.code == DType::Float) return std::string(text);
  return std::string(text.substr(0, text.find_first_of("bf"))) + "f64";
}

std::optional<std::string> readableInteger(std::string_view text, const Literal& literal, bool isValue) {
  constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
  const bool hasSuffix = literal.dtype.isVoid() || (literal.dtype.isSigned() && literal.dtype.bits >= 16);
  if (hasSuffix && !literal.exceedsInt64 && literal.integer != kLeast) return std::string(text);
  if (isValue || literal.exceedsInt64) return std::nullopt;
  // An attribute holds the least int64 only as a slice's open end, for which its neighbour does as well.
  return std::to_string(std::max(literal.integer, kLeast + 1));
}

}  // namespace

std::string readableName(std::string name, bool isType) {
  std::ranges::replace_if(name, std::not_fn(isNameCharacter), '_');
  return startsBadly(name, isType) ? "v" + name : name;
}

std::optional<std::string> readableNumber(std::string_view text, bool isValue) {
  const Literal literal = readLiteral(text, /*isValue=*/false);
  // `True` and the hexadecimal numbers of debug forms are not judged here.
  if (literal.fault != Literal::Fault::None) return std::string(text);
  return literal.isFloat ? readableFloat(text, literal, isValue) : readableInteger(text, literal, isValue);
}

}  // namespace baton::tvm
