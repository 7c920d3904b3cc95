// What `compile`, `run` and `bench` print, for people or as JSON.
#pragma once

#include "cli/compiling.h"
#include "compiler/driver/benchmark.h"

namespace baton::cli {

std::string describeLibrary(const BatonProgram& program, const std::string& path, bool asJson);

/// The type, extremes and mean of each result; as text, a small one is written out.
std::string describeResults(std::span<const Tensor> results, const Runnable& runnable, bool asJson);

struct Timings {
  /// In order of length.
  std::vector<double> milliseconds;
  int threads = 1;
  /// Empty without `--profile`.
  std::vector<KernelTime> kernels;
  /// Of all the threads, in float32, for each second.
  double peakOperations = 0;
};

std::string describeTimings(const Timings& timings, const Inputs& inputs, bool asJson);

}  // namespace baton::cli
