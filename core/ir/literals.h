// Reading and spelling numbers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/ir/attrs.h"

namespace baton {

struct Literal {
  enum class Fault : uint8_t { None, Malformed, OutOfRange };
  Fault fault = Fault::None;
  bool isFloat = false;
  /// The suffix's type, or `kVoid`.
  DType dtype;
  /// A magnitude beyond int64 keeps its bits.
  int64_t integer = 0;
  bool exceedsInt64 = false;
  /// With all the digits that were written, except that a float32 is rounded if `readLiteral` is asked to.
  double real = 0;

  /// The type of the literal as a scalar: the suffix's, else float64, int32 or int64.
  DType scalarType() const;
};

/// Reads `7`, `-7i64`, `1e-05f`, `nanf16`, and the `7i8`, `7u8` and `7bf16` of PrimFuncs. A value (unlike an
/// attribute) must fit its type.
Literal readLiteral(std::string_view text, bool isValue);

/// `i64`, `f`, `u8` and so on.
std::string suffixOf(DType dtype);
/// The shortest digits that read back as the value of that type, with its suffix.
std::string spellReal(double value, DType dtype);
/// The shortest digits that read back as the same double, with the suffix of `dtype`.
std::string spellDouble(double value, DType dtype);
/// The literal for a scalar, if Relay has one for its type.
std::optional<std::string> spellScalar(const Tensor& scalar);

/// The parts of `meta[KEY][INDEX]`.
struct MetaName {
  std::string_view key;
  size_t index = 0;

  static std::optional<MetaName> parse(std::string_view text);
  std::string str() const;
};

inline constexpr std::string_view kConstantKey = "relay.Constant";
/// The name under which a call keeps `meta[relay.attrs.X][0]` when the metadata is missing.
inline constexpr const char* kOpaqueAttrsName = "__attrs__";
/// What the names of the standard library start with.
inline constexpr std::string_view kLibraryPrefix = "std.";

}  // namespace baton
