// How a GPU back end takes kernels off the host's hands.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/codegen/common/checks.h"
#include "compiler/options.h"
#include "core/loop/kernel.h"

struct BatonDevice;

namespace baton {

struct DeviceKernel {
  /// The driver's number for the kernel, which may be several launches there.
  int32_t id = 0;
  /// Device memory for temporaries, which is the kernel's own while it runs.
  int64_t scratchBytes = 0;
  std::vector<KernelCheck> checks;
  /// Needed unless every parameter and result is static. It runs on the host first, has the kernel's
  /// parameters, and declares its results without writing them. Further results are temporaries on the
  /// device. Only parameters that it loads are copied to the host, and if it loads none it runs once for each
  /// set of sizes.
  std::optional<loop::Kernel> prologue;
};

class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// Called once for each PrimFunc in use. Gives nothing for one that stays on the host.
  virtual std::optional<DeviceKernel> add(const PrimFunc& function, const std::string& name) = 0;
  /// All that was added, as `BatonDevice::open` wants it.
  virtual std::string finish() = 0;
  /// The same as PTX or OpenCL C, for `--emit`. Called instead of `finish`.
  virtual std::string text() = 0;

  /// The driver within this program.
  virtual const BatonDevice& driver() const = 0;
  /// For libraries: the name of that variable in C, and the name that `baton_embed_object` gave its object.
  virtual std::string driverSymbol() const = 0;
  virtual std::string driverObject() const = 0;
};

}  // namespace baton
