#include "compiler/schedule/cpu/designed_weights.h"

#include <algorithm>
#include <cmath>

namespace baton::schedule {

const char* objectionToCancelling(int64_t count, double typical, FunctionRef<float(int64_t)> weightAt) {
  // Small multiples of any power of two sum exactly, as whole numbers do. This many bits of a typical weight
  // count as small, which is fewer than bfloat16 keeps of trained ones.
  constexpr int kWholeNumberBits = 7;
  const auto holdsThroughout = [&](auto holds) {
    for (int64_t i = 0; i < count; ++i) {
      if (!holds(weightAt(i))) return false;
    }
    return true;
  };
  if (holdsThroughout([](float weight) { return weight >= 0; }) ||
      holdsThroughout([](float weight) { return weight <= 0; }))
    return "a filter's weights have one sign";
  const double unit = std::min(1.0, std::ldexp(1.0, std::ilogb(typical) - kWholeNumberBits));
  if (holdsThroughout([&](float weight) { return std::fmod(weight, unit) == 0; }))
    return "a filter's weights are whole numbers";
  return nullptr;
}

}  // namespace baton::schedule
