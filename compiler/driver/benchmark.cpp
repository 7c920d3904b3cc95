#include "compiler/driver/benchmark.h"

#include "compiler/codegen/llvm/jit.h"
#include "compiler/runtime/inspect.h"
#include "compiler/runtime/kernel_abi.h"
#include "compiler/runtime/system.h"
#include "compiler/runtime/weights.h"
#include "core/loop/builder.h"

namespace baton {
namespace {

constexpr double kWarmUpMilliseconds = 100, kDefaultMilliseconds = 1000;
constexpr int64_t kLeastDefaultRuns = 5, kMostDefaultRuns = 100000;

double millisecondsOf(FunctionRef<void()> work) {
  const int64_t began = baton_nanoseconds();
  work();
  return static_cast<double>(baton_nanoseconds() - began) / 1e6;
}

/// Independent chains of multiply-adds, enough of them to hide each one's latency.
loop::Kernel peakKernel(int lanes, int chains, int rounds) {
  using loop::Scalar;
  const loop::Buffer seed("seed", kFloat32, {chains * lanes});
  loop::Kernel kernel{.params = {seed}};
  loop::Builder builder(kernel.body);
  const loop::Buffer out = kernel.results.emplace_back(builder.allocate(seed.shape(), kFloat32));
  const loop::Buffer sums = builder.allocate(seed.shape(), kFloat32, "sums", loop::Scope::Local);
  const auto forEachChain = [&](const loop::Buffer& to, const loop::Buffer& from,
                                FunctionRef<Scalar(const Scalar&)> step) {
    builder.loop(
        chains,
        [&](const Scalar& i) {
          builder.store(to, {i * lanes}, step(from.load({i * lanes}, lanes, /*predicate=*/true)));
        },
        loop::LoopKind::Unrolled);
  };
  const auto keep = [](const Scalar& value) { return value; };
  const Scalar factor = builder.let(seed.load({0}, lanes, /*predicate=*/true));
  forEachChain(sums, seed, keep);
  builder.loop(rounds, [&](const Scalar&) {
    forEachChain(sums, sums, [&](const Scalar& sum) { return fma(sum, factor, factor); });
  });
  forEachChain(out, sums, keep);
  return kernel;
}

}  // namespace

Benchmark::Benchmark(Caller& caller, const Signature& function, std::span<const Tensor> inputs)
    : caller_(caller), function_(function.number), inputs_(toDlpack(inputs)), outputs_(function, inputs_) {
  for (std::vector<DLTensor>* tensors : {&inputs_, &outputs_.views}) {
    for (DLTensor& tensor : *tensors) {
      BatonError error;
      if (!baton_move_to_device(caller.context(), &tensor, &error)) caller.executable().raise(error);
    }
  }
  timeOneCall();
  baton_await_weights(&caller.executable().module());
  for (double spent = 0; spent < kWarmUpMilliseconds; spent += std::max(warmMilliseconds_, 1e-3))
    warmMilliseconds_ = timeOneCall();
}

double Benchmark::timeOneCall() {
  views_ = outputs_.views;
  // The inputs suit only the first call of a function that has state.
  baton_reset_state(caller_.context());
  return millisecondsOf([&] { caller_.call(function_, inputs_, views_); });
}

std::vector<double> Benchmark::time(int64_t runs) {
  const auto fitting = static_cast<int64_t>(kDefaultMilliseconds / std::max(warmMilliseconds_, 1e-6));
  std::vector<double> times(runs ? runs : std::clamp(fitting, kLeastDefaultRuns, kMostDefaultRuns));
  for (double& time : times) time = timeOneCall();
  std::sort(times.begin(), times.end());
  return times;
}

std::vector<KernelTime> Benchmark::profile(int64_t runs) {
  return profileCalls(caller_, [&] { return time(runs).size(); }).kernels;
}

Profile profileCalls(Caller& caller, FunctionRef<size_t()> work) {
  const BatonProgram* program = &caller.executable().program();
  std::vector<BatonSiteTime> spent(program->sites.count);
  const auto stop = [](BatonContext* context) { baton_set_profile(context, nullptr); };
  const std::unique_ptr<BatonContext, decltype(stop)> profiling(caller.context(), stop);
  baton_set_profile(caller.context(), spent.data());
  double calls = 0;
  const double milliseconds = millisecondsOf([&] { calls = static_cast<double>(work()); });

  std::vector<KernelTime> kernels;
  for (size_t i = 0; i < spent.size(); ++i) {
    if (spent[i].runs == 0) continue;
    const BatonSite& site = BATON_ITEMS(BatonSite, program, program->sites)[i];
    const BatonKernel& kernel = BATON_ITEMS(BatonKernel, program, program->kernels)[site.kernel];
    const uint32_t* lines = BATON_ITEMS(uint32_t, program, site.lines);
    kernels.push_back({BATON_TEXT(program, kernel.name),
                       {lines, lines + site.lines.count},
                       kernel.device_id >= 0,
                       static_cast<double>(spent[i].nanoseconds) / 1e6 / calls,
                       kernel.operations * static_cast<double>(spent[i].runs) / calls});
  }
  return {std::move(kernels), milliseconds / calls};
}

double measurePeakOperations() {
  constexpr int kRounds = 100000, kTries = 20;
  const CpuTarget cpu = codegen::resolveCpu();
  const int lanes = cpu.vectorBytes / 4, chains = cpu.vectorRegisters * 3 / 4;
  const loop::Kernel kernel = peakKernel(lanes, chains, kRounds);
  const codegen::NamedKernel named{"peak", &kernel};
  const codegen::LoadedCode code = codegen::loadObjects(
      codegen::compileKernels({&named, 1}, cpu, codegen::CodeForm::Object).pieces, {&named.symbol, 1});
  std::vector<float> seed(static_cast<size_t>(lanes) * chains, 0.5F), out(seed.size());
  void* const operands[] = {seed.data(), out.data(), nullptr};
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < kTries; ++i)
    best = std::min(best, millisecondsOf([&] {
                      reinterpret_cast<BatonKernelFunction>(code.functions[0])(nullptr, operands, nullptr);
                    }));
  return 2.0 * lanes * chains * kRounds / best * 1e3;
}

}  // namespace baton
