// The settings that passes run under, and the hooks that watch them.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/ir/module.h"
#include "core/passes/manager/analysis_cache.h"
#include "core/support/function_ref.h"

namespace baton {

class Pass;
struct PassInfo;

/// Override what you need. The hooks are called for a `sequential` as well as for its members.
class Instrument {
 public:
  virtual ~Instrument() = default;
  virtual void enterContext() {}
  virtual void exitContext() {}
  /// One refusal skips the pass, unless the context requires it.
  virtual bool shouldRun(const Pass& /*pass*/, const Module& /*module*/) { return true; }
  virtual void beforePass(const Pass& /*pass*/, const Module& /*module*/) {}
  virtual void afterPass(const Pass& /*pass*/, const Module& /*before*/, const Module& /*after*/) {}
};

/// Serves one thread at a time.
class PassContext {
 public:
  int optLevel = 2;
  /// These run whatever their level, unless they are also disabled.
  std::set<std::string> requiredPasses;
  std::set<std::string> disabledPasses;
  std::vector<std::shared_ptr<Instrument>> instruments;

  AnalysisCache analyses;
  /// How often the pass manager has run type inference.
  int inferenceCount = 0;

  bool enables(const PassInfo& pass) const;

  /// These throw `Error` for a key that is not registered, or a value of another type than the option's.
  void setOption(const std::string& key, const AttrValue& value);
  /// Reads the value as it is written on a command line.
  void setOptionFromText(const std::string& key, const std::string& text);
  /// The value that was set, or else the option's default.
  AttrValue option(const std::string& key) const;
  const std::map<std::string, AttrValue>& options() const { return options_; }

  /// The innermost context that this thread has entered, or null.
  static PassContext* current();
  /// Makes the context the current one while `work` runs.
  void within(FunctionRef<void()> work);
  /// The two halves of `within`. If an instrument throws in either, the list of instruments is cleared.
  void enter();
  void exit();

 private:
  std::map<std::string, AttrValue> options_;
};

}  // namespace baton
