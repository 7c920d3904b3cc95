// What schedules and code generation know of a GPU.
#pragma once

#include "compiler/options.h"

namespace baton::gpu {

struct Target {
  /// The CUDA compute capability, as in `sm_80`; 0 for OpenCL.
  int architecture = 0;
  Precision precision = Precision::Exact;
  /// How many blocks can run without sharing a processor, on a typical device.
  int64_t processors = 0;
  /// What a block can have on every device that runs the code.
  int64_t sharedBytes = 0;
  int mostThreads = 256;

  static Target of(const CompileOptions& options);

  bool isCuda() const { return architecture > 0; }
  bool copiesAsync() const { return architecture >= 80; }
  /// Whether blocks can read each other's shared memory, and a launch can start before the last has ended.
  bool hasClusters() const { return architecture >= 90; }
};

inline Target Target::of(const CompileOptions& options) {
  if (options.device != Device::Cuda) return {0, Precision::Exact, 24, 32 << 10};
  const int architecture = options.gpuArch;
  if (architecture >= 90) return {architecture, options.precision, 132, 227 << 10};
  if (architecture >= 80) return {architecture, options.precision, architecture == 80 ? 108 : 72, 99 << 10};
  return {architecture, Precision::Exact, 40, 64 << 10};
}

}  // namespace baton::gpu
