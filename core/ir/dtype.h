// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace baton {

struct DType {
  /// DLPack's codes where it has one. Each `custom[name]` gets a code from `FirstCustom` on.
  enum Code : uint8_t {
    Int = 0,
    UInt = 1,
    Float = 2,
    Handle = 3,
    BFloat = 4,
    Bool = 6,
    E4M3Float = 7,
    E5M2Float = 8,
    Void = 9,
    FirstCustom = 129,
  };

  uint8_t code = Void;
  /// A bool has 8, the space that it takes in memory.
  uint8_t bits = 0;
  /// Negative for a multiple of the hardware's vector length (`xvscalex4` is -4).
  int16_t lanes = 1;

  /// Reads TVM's spelling. The empty text and `void` give `kVoid`.
  static std::optional<DType> parse(std::string_view text);
  std::string str() const;

  constexpr bool isVoid() const { return code == Void; }
  constexpr bool isBool() const { return code == Bool; }
  constexpr bool isSigned() const { return code == Int; }
  constexpr bool isUnsigned() const { return code == UInt; }
  constexpr bool isInteger() const { return code == Int || code == UInt; }
  constexpr bool isFloat() const {
    return code == Float || code == BFloat || code == E4M3Float || code == E5M2Float;
  }
  /// Whether Baton can hold and compute values of this type; the others are only type-checked.
  constexpr bool isComputable() const {
    const bool wide = bits == 16 || bits == 32 || bits == 64;
    return lanes == 1 && (isBool() || (isInteger() && (wide || bits == 8)) || (code == Float && wide) ||
                          (code == BFloat && bits == 16));
  }
  constexpr int64_t bytes() const { return int64_t{(bits + 7) / 8} * (lanes < 0 ? -lanes : lanes); }
  constexpr DType withLanes(int count) const { return {code, bits, static_cast<int16_t>(count)}; }
  constexpr DType element() const { return withLanes(1); }
  constexpr uint32_t key() const { return code | bits << 8 | static_cast<uint32_t>(lanes) << 16; }
  bool operator==(const DType&) const = default;
};

inline constexpr DType kVoid{}, kBool{DType::Bool, 8};
inline constexpr DType kInt8{DType::Int, 8}, kInt16{DType::Int, 16}, kInt32{DType::Int, 32},
    kInt64{DType::Int, 64};
inline constexpr DType kUInt8{DType::UInt, 8}, kUInt16{DType::UInt, 16}, kUInt32{DType::UInt, 32},
    kUInt64{DType::UInt, 64};
inline constexpr DType kFloat16{DType::Float, 16}, kFloat32{DType::Float, 32}, kFloat64{DType::Float, 64},
    kBFloat16{DType::BFloat, 16};

/// Conversions to and from the bits of the 16-bit formats; they round to nearest, ties to even.
float float16ToFloat(uint16_t bits);
uint16_t floatToFloat16(double value);
float bfloat16ToFloat(uint16_t bits);
uint16_t floatToBFloat16(float value);

/// The nearest value that the floating-point type can hold.
double roundTo(DType dtype, double value);
/// The value after wrapping into an integer type; any non-zero value gives a bool 1.
int64_t wrapTo(DType dtype, int64_t value);
/// A float as a cast makes it an integer: truncated, held to the range of int64 (uint64 for that type)
/// with NaN as 0, then wrapped.
int64_t truncateTo(DType dtype, double value);

}  // namespace baton
