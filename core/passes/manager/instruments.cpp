#include "core/passes/manager/instruments.h"

#include "core/analysis/diff.h"
#include "core/analysis/well_formed.h"
#include "core/text/printer.h"

namespace baton {
namespace {

bool didWork(const Pass& pass, const Module& before, const Module& after) {
  return pass.kind() != PassKind::Sequential && !after.sameAs(before);
}

class ModulePrinter final : public Instrument {
 public:
  ModulePrinter(bool before, std::set<std::string> names, TextSink sink)
      : before_(before), names_(std::move(names)), sink_(std::move(sink)) {}

  void beforePass(const Pass& pass, const Module& module) override {
    if (before_) print("before", pass, module);
  }
  void afterPass(const Pass& pass, const Module& /*before*/, const Module& after) override {
    if (!before_) print("after", pass, after);
  }

 private:
  void print(std::string_view moment, const Pass& pass, const Module& module) const {
    if (names_.contains(pass.info().name) || (names_.contains("all") && pass.kind() != PassKind::Sequential))
      sink_(strFormat("// {} {}\n{}", moment, pass.info().name, printModule(module, {.metadata = false})));
  }

  bool before_;
  std::set<std::string> names_;
  TextSink sink_;
};

class ChangePrinter final : public Instrument {
 public:
  explicit ChangePrinter(TextSink sink) : sink_(std::move(sink)) {}

  void afterPass(const Pass& pass, const Module& before, const Module& after) override {
    if (!didWork(pass, before, after)) return;
    const std::string& name = pass.info().name;
    sink_(diffModules(before, after, "before " + name, "after " + name));
  }

 private:
  TextSink sink_;
};

class Verifier final : public Instrument {
 public:
  void afterPass(const Pass& pass, const Module& before, const Module& after) override {
    if (!didWork(pass, before, after)) return;
    Diagnostics faults = verifyModule(after);
    if (faults.empty()) return;
    for (Diagnostic& fault : faults)
      fault.message = strFormat("after {}: {}", pass.info().name, fault.message);
    throw ProgramError(std::move(faults));
  }
};

}  // namespace

void PassTimer::beforePass(const Pass& pass, const Module& /*module*/) {
  timings_.push_back({.name = pass.info().name, .depth = static_cast<int>(running_.size())});
  running_.emplace_back(timings_.size() - 1, std::chrono::steady_clock::now());
}

void PassTimer::afterPass(const Pass& pass, const Module& before, const Module& after) {
  // A pass that threw has no end.
  while (!running_.empty() && timings_[running_.back().first].name != pass.info().name) running_.pop_back();
  if (running_.empty()) return;
  const auto [position, start] = running_.back();
  running_.pop_back();
  timings_[position].seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  timings_[position].changed = !after.sameAs(before);
}

std::string PassTimer::report() const {
  double total = 0;
  for (const Timing& timing : timings_) total += timing.depth == 0 ? timing.seconds : 0;
  std::string text = "        ms   share  changed  pass\n";
  for (const Timing& timing : timings_) {
    text += strFormat("{:10.3f}  {:5.1f}%  {:7}  {}{}\n", 1000 * timing.seconds,
                      total > 0 ? 100 * timing.seconds / total : 0.0, timing.changed ? "yes" : "",
                      std::string(2 * timing.depth, ' '), timing.name);
  }
  return text;
}

std::shared_ptr<Instrument> printBefore(std::set<std::string> names, TextSink sink) {
  return std::make_shared<ModulePrinter>(/*before=*/true, std::move(names), std::move(sink));
}

std::shared_ptr<Instrument> printAfter(std::set<std::string> names, TextSink sink) {
  return std::make_shared<ModulePrinter>(/*before=*/false, std::move(names), std::move(sink));
}

std::shared_ptr<Instrument> printChanged(TextSink sink) {
  return std::make_shared<ChangePrinter>(std::move(sink));
}

std::shared_ptr<Instrument> verifyEach() { return std::make_shared<Verifier>(); }

}  // namespace baton
