// What a program is compiled for, and how.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace baton {

enum class Device : uint8_t { Cpu, Cuda, OpenCl };

/// The type that float32 convolutions and matrix products multiply in. Sums stay in float32. `Int8` is only
/// for matrix products whose weights are integers already.
enum class Precision : uint8_t { Exact, BFloat16, TensorFloat32, Int8 };

/// All that schedules know of a processor. For a GPU target it describes the host.
struct CpuTarget {
  std::string triple;
  std::string name;
  /// LLVM's names for what the processor has, such as `avx512vnni`.
  std::vector<std::string> features;
  int vectorBytes = 16;
  int vectorRegisters = 16;
  /// For each core.
  int64_t l1Bytes = 32 << 10;
  int64_t l2Bytes = 512 << 10;

  bool has(const std::string& feature) const {
    return std::find(features.begin(), features.end(), feature) != features.end();
  }
  /// Whether it loads and stores vectors of 8-bit and 16-bit elements under a mask.
  bool masksBytes() const { return has("avx512bw"); }
};

struct CompileOptions {
  Device device = Device::Cpu;
  CpuTarget cpu;
  /// The CUDA compute capability, as in `sm_80`.
  int gpuArch = 80;
  /// 0 runs each call as a plain kernel of its own, 1 schedules those, 2 fuses, and 3 also changes layouts
  /// and algorithms.
  int optLevel = 3;
  Precision precision = Precision::Exact;
  bool fastMath = false;
};

}  // namespace baton
