// What a command found out about one version of a document.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/support/diagnostic.h"

namespace baton::lsp {

/// The first three describe the finite elements; the mean is NaN if there are none.
struct ValueRange {
  double min = 0;
  double max = 0;
  double mean = 0;
  int64_t nanCount = 0;
  int64_t infinityCount = 0;
};

struct KernelTime {
  std::string name;
  double milliseconds = 0;
  /// Of the time of all kernels, from 0 to 1.
  double share = 0;
  /// The first of its source lines, counted from 0.
  uint32_t firstLine = 0;
};

struct Measurements {
  Diagnostics errors;
  /// By the offset at which the value's expression starts; a tuple has a range for each field.
  std::map<uint32_t, std::vector<ValueRange>> values;
  bool valuesAreFromRandomInputs = false;
  /// By line, counted from 0.
  std::multimap<uint32_t, KernelTime> kernels;
};

}  // namespace baton::lsp
