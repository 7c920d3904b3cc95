// Ready-made instruments for watching and debugging a pipeline.
#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>

#include "core/passes/manager/pass.h"

namespace baton {

class PassTimer final : public Instrument {
 public:
  struct Timing {
    std::string name;
    /// How many passes were running around it.
    int depth = 0;
    /// With the passes within it, and the type inference after it.
    double seconds = 0;
    bool changed = false;
  };

  /// In the order in which the passes began.
  const std::vector<Timing>& timings() const { return timings_; }
  /// An indented table.
  std::string report() const;

  void enterContext() override { running_.clear(); }
  void beforePass(const Pass& pass, const Module& module) override;
  void afterPass(const Pass& pass, const Module& before, const Module& after) override;

 private:
  std::vector<Timing> timings_;
  std::vector<std::pair<size_t, std::chrono::steady_clock::time_point>> running_;
};

using TextSink = std::function<void(const std::string&)>;

/// Print the module around the named passes; the name `all` stands for every pass but the sequential ones.
std::shared_ptr<Instrument> printBefore(std::set<std::string> names, TextSink sink);
std::shared_ptr<Instrument> printAfter(std::set<std::string> names, TextSink sink);
/// Prints what each pass changed, as `diffModules` does, and nothing for a pass that changed nothing.
std::shared_ptr<Instrument> printChanged(TextSink sink);
/// After each pass that changed the module, checks that it is well formed and infers all its types afresh.
/// Throws a `ProgramError` that names the pass.
std::shared_ptr<Instrument> verifyEach();

}  // namespace baton
