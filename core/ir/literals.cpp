#include "core/ir/literals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/support/from_chars.h"
#include "core/support/strings.h"

namespace baton {
namespace {

constexpr std::pair<std::string_view, DType> kSuffixes[] = {
    {"", kVoid},      {"f", kFloat32},  {"i64", kInt64},     {"f16", kFloat16}, {"f64", kFloat64},
    {"i32", kInt32},  {"i16", kInt16},  {"i8", kInt8},       {"u8", kUInt8},    {"u16", kUInt16},
    {"u32", kUInt32}, {"u64", kUInt64}, {"bf16", kBFloat16}, {"f32", kFloat32}, {"i", kInt32}};

size_t digitsLength(std::string_view text) {
  if (text.starts_with("inf") || text.starts_with("nan")) return 3;
  size_t length = std::min(text.find_first_not_of("0123456789."), text.size());
  if (length + 1 < text.size() && (text[length] == 'e' || text[length] == 'E')) {
    length = std::min(text.find_first_not_of("0123456789", length + 2), text.size());
  }
  return length;
}

void readReal(Literal& literal, std::string_view digits, bool isValue) {
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = fromChars(digits.data(), end, literal.real);
  if (stop != end) {
    literal.fault = Literal::Fault::Malformed;
  } else if (error != std::errc() && digits.find('-') == std::string_view::npos) {
    literal.fault = Literal::Fault::OutOfRange;
  } else if (isValue && std::isfinite(literal.real)) {
    // Going through a double would round twice.
    float narrow = 0;
    const bool direct = literal.dtype == kFloat32 && fromChars(digits.data(), end, narrow).ec == std::errc();
    literal.real = direct ? narrow : roundTo(literal.scalarType(), literal.real);
    if (std::isinf(literal.real)) literal.fault = Literal::Fault::OutOfRange;
  }
}

void readInteger(Literal& literal, std::string_view digits, bool negative, bool isValue) {
  uint64_t magnitude = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), magnitude);
  constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();
  literal.integer = static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
  literal.exceedsInt64 = magnitude > kLargest + negative;
  const DType dtype = literal.scalarType();
  const bool fits = dtype == kUInt64
                        ? !negative
                        : !literal.exceedsInt64 && wrapTo(dtype, literal.integer) == literal.integer;
  if (stop != digits.data() + digits.size()) {
    literal.fault = Literal::Fault::Malformed;
  } else if (error != std::errc() || (negative && literal.exceedsInt64) ||
             (!fits && (isValue || !literal.dtype.isVoid()))) {
    literal.fault = Literal::Fault::OutOfRange;
  }
}

template <class Real>
std::string shortest(Real value, DType dtype) {
  if (std::isnan(value)) return (std::signbit(value) ? "-nan" : "nan") + suffixOf(dtype);
  char digits[32];
  return std::string(digits, std::to_chars(digits, std::end(digits), value).ptr) + suffixOf(dtype);
}

}  // namespace

DType Literal::scalarType() const {
  if (!dtype.isVoid()) return dtype;
  return isFloat ? kFloat64 : wrapTo(kInt32, integer) == integer ? kInt32 : kInt64;
}

Literal readLiteral(std::string_view text, bool isValue) {
  const size_t signs = std::min(text.find_first_not_of('-'), text.size());
  const std::string_view digits = text.substr(signs, digitsLength(text.substr(signs)));
  const std::string_view suffix = text.substr(signs + digits.size());
  const auto* known = std::find_if(std::begin(kSuffixes), std::end(kSuffixes),
                                   [&](const auto& row) { return row.first == suffix; });
  if (digits.empty() || known == std::end(kSuffixes)) return {.fault = Literal::Fault::Malformed};
  Literal literal{.dtype = known->second};
  literal.isFloat =
      literal.dtype.isFloat() || (suffix.empty() && digits.find_first_of(".eE") != std::string_view::npos);
  if (literal.isFloat) {
    readReal(literal, digits, isValue);
    if (signs % 2 == 1) literal.real = -literal.real;
  } else {
    readInteger(literal, digits, signs % 2 == 1, isValue);
  }
  return literal;
}

std::string suffixOf(DType dtype) {
  const auto* known = std::find_if(std::begin(kSuffixes), std::end(kSuffixes),
                                   [&](const auto& row) { return row.second == dtype; });
  return known == std::end(kSuffixes) ? "" : std::string(known->first);
}

std::string spellDouble(double value, DType dtype) { return shortest(value, dtype); }

std::string spellReal(double value, DType dtype) {
  if (dtype == kFloat64) return shortest(value, dtype);
  for (int precision = 1; dtype.bits == 16 && std::isfinite(value) && precision <= 5; ++precision) {
    char digits[32];
    double rounded = 0;
    fromChars(digits,
              std::to_chars(digits, std::end(digits), value, std::chars_format::general, precision).ptr,
              rounded);
    if (roundTo(dtype, rounded) == value) return shortest(rounded, dtype);
  }
  return shortest(static_cast<float>(value), dtype);
}

std::optional<std::string> spellScalar(const Tensor& scalar) {
  const DType dtype = scalar.dtype();
  if (scalar.rank() != 0 || !dtype.isComputable()) return std::nullopt;
  if (dtype.isBool()) return scalar.integer(0) ? "True" : "False";
  if (dtype.code == DType::Float) return spellReal(scalar.real(0), dtype);
  if (!dtype.isSigned() || dtype == kInt8) return std::nullopt;
  return std::to_string(scalar.integer(0)) + (dtype == kInt32 ? "" : suffixOf(dtype));
}

std::optional<MetaName> MetaName::parse(std::string_view text) {
  const size_t keyEnd = text.find("][");
  if (!text.starts_with("meta[") || keyEnd == std::string_view::npos) return std::nullopt;
  MetaName name{.key = text.substr(5, keyEnd - 5), .index = std::numeric_limits<size_t>::max()};
  std::from_chars(text.data() + keyEnd + 2, text.data() + text.size(), name.index);
  return name;
}

std::string MetaName::str() const { return strFormat("meta[{}][{}]", key, index); }

}  // namespace baton
