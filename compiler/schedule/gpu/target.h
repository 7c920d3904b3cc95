// What schedules and code generation know of a GPU. They use CUDA's words for OpenCL's devices too: an SM
// (streaming multiprocessor) is a compute unit, and a thread block is a work-group.
#pragma once

#include "compiler/options.h"

namespace baton::gpu {

struct Target {
  /// The CUDA compute capability, as in `sm_80`; 0 for OpenCL.
  int architecture = 0;
  Precision precision = Precision::Exact;
  /// That of a typical device. Code runs on any number.
  int64_t smCount = 0;
  /// What a thread block can have on every device that runs the code.
  int64_t sharedBytes = 0;
  int mostThreads = 256;

  static Target of(const CompileOptions& options);

  bool isCuda() const { return architecture > 0; }
  bool copiesAsync() const { return architecture >= 80; }
  /// Whether blocks can read each other's shared memory, and a launch can start before the last has ended.
  bool hasClusters() const { return architecture >= 90; }
};

inline Target Target::of(const CompileOptions& options) {
  // The SMs are those of an H100, an A100, an A10 and a T4. 32 KiB is the least that OpenCL 1.2 allows.
  if (options.device != Device::Cuda) return {.smCount = 24, .sharedBytes = 32 << 10};
  Target target{.architecture = options.gpuArch, .precision = options.precision};
  if (target.architecture >= 90) {
    target.smCount = 132;
    target.sharedBytes = 227 << 10;
  } else if (target.architecture >= 80) {
    target.smCount = target.architecture == 80 ? 108 : 72;
    target.sharedBytes = 99 << 10;
  } else {
    target.smCount = 40;
    target.sharedBytes = 64 << 10;
    target.precision = Precision::Exact;
  }
  return target;
}

}  // namespace baton::gpu
