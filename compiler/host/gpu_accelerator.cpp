#include "compiler/host/gpu_accelerator.h"

#include <algorithm>

#include "compiler/codegen/llvm/ptx.h"
#include "compiler/codegen/opencl/opencl_source.h"
#include "compiler/host/image_writer.h"
#include "compiler/runtime/gpu/drivers.h"
#include "compiler/schedule/common/nest.h"
#include "compiler/schedule/gpu/target.h"
#include "core/support/characters.h"
#include "core/support/error.h"

namespace baton {
namespace {

using gpu::Buffer;
using gpu::Stmt;

bool isStatic(const Stmt& stmt) { return stmt.kind != Stmt::Kind::Allocate || stmt.buffer.isStatic(); }

bool hasLaunches(const Stmt& stmt) { return !gpu::launchesIn(stmt).empty(); }

/// Decides where each of a kernel's buffers and extents is found among a launch's addresses and extents.
class Layout {
 public:
  explicit Layout(const loop::Kernel& kernel) {
    std::vector<Buffer> results = kernel.results, scratch;
    for (const Stmt& stmt : kernel.body) {
      if (stmt.kind != Stmt::Kind::Allocate ||
          std::count(kernel.results.begin(), kernel.results.end(), stmt.buffer))
        continue;
      (isStatic(stmt) ? scratch : results).push_back(stmt.buffer);
    }
    int64_t addresses = 0;
    for (const Buffer& param : kernel.params) {
      sources_[param.node()] = {kBatonAddressArgument, addresses++, 0};
      for (const gpu::Scalar& extent : param.shape()) {
        if (!extent.node() || sources_.contains(extent.node())) continue;
        sources_[extent.node()] = {kBatonExtentArgument, std::ssize(extents), 0};
        extents.push_back(extent);
      }
    }
    for (const Buffer& result : results) sources_[result.node()] = {kBatonAddressArgument, addresses++, 0};
    for (const Buffer& buffer : scratch) {
      constexpr int64_t kAlignment = 256;
      sources_[buffer.node()] = {kBatonAddressArgument, addresses, described.scratchBytes};
      described.scratchBytes +=
          schedule::ceilingOf(buffer.size().integer() * buffer.dtype().bytes(), kAlignment) * kAlignment;
    }
    const auto isSettled = [](const Stmt& stmt) {
      return isStatic(stmt) && stmt.kind != Stmt::Kind::Evaluate && stmt.kind != Stmt::Kind::Let;
    };
    if (!extents.empty() || !std::all_of(kernel.body.begin(), kernel.body.end(), isSettled))
      makePrologue(kernel, std::move(results));
  }

  std::vector<BatonImageArgument> argumentsOf(const gpu::Entry& entry) const {
    std::vector<BatonImageArgument> arguments;
    for (const Buffer& buffer : entry.buffers) {
      const BatonImageArgument* source = sources_.find(buffer.node());
      arguments.push_back(source ? *source : BatonImageArgument{kBatonStatusArgument, 0, 0});
    }
    for (const gpu::Scalar& extent : entry.extents) {
      BATON_CHECK(sources_.contains(extent.node()), "a launch's free variables are its kernel's extents");
      arguments.push_back(sources_.get(extent.node()));
    }
    return arguments;
  }

  DeviceKernel described;
  /// The parameters' variables, in order of first appearance.
  gpu::Index extents;

 private:
  void makePrologue(const loop::Kernel& kernel, std::vector<Buffer> results) {
    loop::Kernel prologue{kernel.params, std::move(results)};
    prologue.returnsTuple = prologue.results.size() != 1 || kernel.returnsTuple;
    std::copy_if(
        kernel.body.begin(), kernel.body.end(), std::back_inserter(prologue.body), [&](const Stmt& stmt) {
          return stmt.buffer ? std::count(prologue.results.begin(), prologue.results.end(), stmt.buffer) > 0
                             : !hasLaunches(stmt);
        });
    described.prologue = std::move(prologue);
  }

  PointerMap<BatonImageArgument> sources_;
};

/// A name for profilers, with nothing in it that could be taken for code.
std::string entryName(const std::string& kernelName, size_t number) {
  constexpr size_t kLongest = 48;
  return asIdentifier(strFormat("k{}_{}", number, kernelName.substr(0, kLongest)));
}

class GpuAccelerator final : public Accelerator {
 public:
  explicit GpuAccelerator(const CompileOptions& options) : target_(gpu::Target::of(options)) {}

  std::optional<DeviceKernel> add(const PrimFunc& function, const std::string& name) override {
    const loop::Kernel& kernel = *function.kernel;
    if (std::none_of(kernel.body.begin(), kernel.body.end(), hasLaunches)) return std::nullopt;
    Layout layout(kernel);
    gpu::CheckTable table;
    gpu::FormulaWriter formulas = image_.formulasIn(layout.extents);
    for (const Stmt& stmt : kernel.body) {
      for (const gpu::Launch& launch : gpu::launchesIn(stmt)) {
        const std::optional<int64_t> blocks = formulas.write(launch.blocks);
        if (!blocks) {
          throw ProgramError("cannot-compile",
                             "a launch's condition and its number of blocks must be whole-number arithmetic "
                             "on the kernel's extents",
                             function.range());
        }
        entries_.push_back(gpu::makeEntry(*launch.grid, kernel, entryName(name, entries_.size()), table));
        image_.addStep(entries_.back(), *blocks, layout.argumentsOf(entries_.back()));
      }
    }
    layout.described.id = image_.closeKernel(table);
    layout.described.checks = std::move(table.checks);
    return std::move(layout.described);
  }

  std::string finish() override {
    if (!target_.isCuda()) return image_.finish({text()}, 0);
    return image_.finish(codegen::compilePtx(entries_, target_.architecture, entries_.size()),
                         target_.architecture);
  }

  std::string text() override {
    return target_.isCuda() ? codegen::compilePtx(entries_, target_.architecture, 1).front()
                            : gpu::writeOpenCl(entries_);
  }

  const BatonDevice& driver() const override {
    return target_.isCuda() ? baton_cuda_device : baton_opencl_device;
  }
  std::string driverSymbol() const override { return strFormat("baton_{}_device", driverObject()); }
  std::string driverObject() const override { return target_.isCuda() ? "cuda" : "opencl"; }

 private:
  const gpu::Target target_;
  std::vector<gpu::Entry> entries_;
  gpu::ImageWriter image_;
};

}  // namespace

std::unique_ptr<Accelerator> makeAccelerator(const CompileOptions& options) {
  return std::make_unique<GpuAccelerator>(options);
}

int defaultGpuArchitecture() {
  // Later devices run the code for sm_89, but not that for sm_90.
  constexpr int kOldest = 75, kCommon = 80, kPortable = 89, kNewest = 90;
  const int present = baton_cuda_architecture();
  return present == 0 ? kCommon : present > kNewest ? kPortable : std::max(present, kOldest);
}

}  // namespace baton
