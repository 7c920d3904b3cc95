// The names that TensorFlow Lite's documents give its numbered operators.
#pragma once

#include <cstdint>
#include <string>

namespace baton::tflite {

inline constexpr int64_t kCustomOperator = 32;

/// Such as `CONV_2D`, or `operator 250` for a number that has no name here.
std::string operatorName(int64_t number);

}  // namespace baton::tflite
