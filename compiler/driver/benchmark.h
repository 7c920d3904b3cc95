// Timing a compiled function, as a whole and kernel by kernel.
#pragma once

#include "compiler/driver/executable.h"

namespace baton {

struct KernelTime {
  std::string name;
  std::vector<uint32_t> lines;
  bool onDevice = false;
  /// In one call of the function, on average.
  double milliseconds = 0;
  /// Likewise; 0 if unknown.
  double operations = 0;
};

struct Profile {
  /// One entry for each place that calls a kernel and was reached, in the program's order.
  std::vector<KernelTime> kernels;
  /// All of one call, on average.
  double milliseconds = 0;
};

/// Times the kernels that `work` runs through the caller. It gives the number of calls that it made.
Profile profileCalls(Caller& caller, FunctionRef<size_t()> work);

/// Calls one function again and again on the same memory, which is on the device for a GPU target.
class Benchmark {
 public:
  /// Warms up. The arguments must outlive this.
  Benchmark(Caller& caller, const Signature& function, std::span<const Tensor> inputs);

  /// The milliseconds of each call, in order of length. 0 runs means as many as take about a second.
  std::vector<double> time(int64_t runs);
  std::vector<KernelTime> profile(int64_t runs);

 private:
  double timeOneCall();

  Caller& caller_;
  int32_t function_;
  std::vector<DLTensor> inputs_;
  OutputMemory outputs_;
  std::vector<DLTensor> views_;
  double warmMilliseconds_ = 0;
};

/// The float32 operations that one of the host's processors does in a second at best, by measurement.
double measurePeakOperations();

}  // namespace baton
