#include "core/ir/dtype.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <mutex>
#include <vector>

namespace baton {
namespace {

struct Family {
  std::string_view name;
  DType::Code code;
  int defaultBits;
};
constexpr Family kFamilies[] = {{"int", DType::Int, 32},
                                {"uint", DType::UInt, 32},
                                {"float", DType::Float, 32},
                                {"bfloat", DType::BFloat, 16},
                                {"e4m3_float", DType::E4M3Float, 8},
                                {"e5m2_float", DType::E5M2Float, 8},
                                {"handle", DType::Handle, 64},
                                {"bool", DType::Bool, 8}};

std::mutex customMutex;
std::vector<std::string> customNames;

std::optional<uint8_t> customCode(std::string_view name) {
  const std::lock_guard lock(customMutex);
  const size_t index = std::find(customNames.begin(), customNames.end(), name) - customNames.begin();
  if (DType::FirstCustom + index > 255) return std::nullopt;
  if (index == customNames.size()) customNames.emplace_back(name);
  return DType::FirstCustom + index;
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Takes a leading number; gives 0 if it is too large, and `otherwise` if there is none.
int consumeNumber(std::string_view& text, int otherwise) {
  uint16_t value = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  if (end == text.data()) return otherwise;
  text.remove_prefix(end - text.data());
  return value;
}

}  // namespace

std::optional<DType> DType::parse(std::string_view text) {
  if (text.empty() || text == "void") return kVoid;
  DType result;
  int bits = 32;
  if (consume(text, "custom[")) {
    const size_t close = text.find(']');
    const auto code = close == std::string_view::npos ? std::nullopt : customCode(text.substr(0, close));
    if (!code) return std::nullopt;
    result.code = *code;
    text.remove_prefix(close + 1);
  } else {
    const auto* family = std::find_if(std::begin(kFamilies), std::end(kFamilies),
                                      [&](const Family& candidate) { return consume(text, candidate.name); });
    if (family == std::end(kFamilies)) return std::nullopt;
    result.code = family->code;
    bits = family->defaultBits;
  }
  if (!result.isBool()) bits = consumeNumber(text, bits);
  int lanes = 1;
  if (consume(text, "xvscalex")) {
    lanes = -consumeNumber(text, 0);
  } else if (consume(text, "x")) {
    lanes = consumeNumber(text, 0);
  }
  if (!text.empty() || bits < 1 || bits > 255 || lanes == 0 || std::abs(lanes) > 32767) return std::nullopt;
  // TVM's bool is an unsigned integer of one bit.
  if (result.isUnsigned() && bits == 1) return kBool.withLanes(lanes);
  result.bits = bits;
  return result.withLanes(lanes);
}

std::string DType::str() const {
  if (isVoid()) return "void";
  std::string text;
  if (code >= FirstCustom) {
    const std::lock_guard lock(customMutex);
    const size_t index = code - FirstCustom;
    text = "custom[" + (index < customNames.size() ? customNames[index] : std::to_string(code)) + "]";
  }
  for (const Family& family : kFamilies) {
    if (family.code == code) text = family.name;
  }
  if (!isBool() && (code != Handle || bits != 64)) text += std::to_string(bits);
  if (lanes < 0) text += "xvscalex" + std::to_string(-lanes);
  if (lanes > 1) text += "x" + std::to_string(lanes);
  return text;
}

float float16ToFloat(uint16_t bits) {
  const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16, rest = (bits & 0x7FFF) << 13;
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | 0x7F800000 | rest);
  // Scaling moves the exponent's bias, and normalises subnormal values.
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(std::bit_cast<float>(rest) * 0x1p112F));
}

uint16_t floatToFloat16(double value) {
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7E00;
  if (magnitude >= 65520) return sign | 0x7C00;
  const int exponent = std::max(static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023, -14);
  // Adding 2^42 times the binade leaves, rounded, the count of its 1024 steps in the low bits.
  const double shifter = std::bit_cast<double>(static_cast<uint64_t>(exponent + 42 + 1023) << 52);
  const auto steps = static_cast<uint16_t>(std::bit_cast<uint64_t>(magnitude + shifter));
  return sign | (((exponent + 14) << 10) + steps);
}

float bfloat16ToFloat(uint16_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

uint16_t floatToBFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) return (bits >> 16) | 0x40;
  return (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

double roundTo(DType dtype, double value) {
  if (dtype.code == DType::BFloat) return bfloat16ToFloat(floatToBFloat16(static_cast<float>(value)));
  if (dtype.bits == 16) return float16ToFloat(floatToFloat16(value));
  return dtype.bits == 32 ? static_cast<float>(value) : value;
}

int64_t wrapTo(DType dtype, int64_t value) {
  if (dtype.isBool()) return value != 0;
  if (dtype.bits >= 64) return value;
  const int spare = 64 - dtype.bits;
  const uint64_t shifted = static_cast<uint64_t>(value) << spare;
  return dtype.isSigned() ? static_cast<int64_t>(shifted) >> spare : static_cast<int64_t>(shifted >> spare);
}

int64_t truncateTo(DType dtype, double value) {
  if (dtype.isBool()) return value != 0;
  if (std::isnan(value)) return 0;
  if (dtype.element() == kUInt64) {
    return value <= 0 ? 0 : value >= 0x1p64 ? -1 : static_cast<int64_t>(static_cast<uint64_t>(value));
  }
  using Limits = std::numeric_limits<int64_t>;
  return wrapTo(dtype, value >= 0x1p63    ? Limits::max()
                       : value <= -0x1p63 ? Limits::min()
                                          : static_cast<int64_t>(value));
}

}  // namespace baton
