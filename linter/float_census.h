// Counting NaNs and infinities. An editor lints after each key while the weights stay the same, so each
// thread remembers its answers.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/ir/constant_data.h"

namespace baton {

struct FloatCensus {
  int64_t nans = 0;
  int64_t positiveInfinities = 0;
  int64_t negativeInfinities = 0;

  bool allFinite() const { return nans + positiveInfinities + negativeInfinities == 0; }
};

/// The constant must have a value. One that is stored does not stay decoded.
FloatCensus censusOf(const std::shared_ptr<const ConstantData>& constant);

/// By key. Empty if the file is missing or damaged, which is for the commands that need it to report.
std::map<std::string, FloatCensus> nonFiniteTensorsIn(const std::string& path);

}  // namespace baton
