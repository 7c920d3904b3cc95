// What `baton run` can find out about intermediate values: saving them, summing them up, and stopping at a
// NaN.
#pragma once

#include <string>
#include <vector>

#include "compiler/inspect/probes.h"
#include "core/analysis/value_summary.h"

namespace baton {

struct InspectOptions {
  bool dump = false;
  /// The bindings to dump, without their `%`; all if empty.
  std::vector<std::string> only;
  bool checkNan = false;
  bool summarize = false;

  bool any() const { return dump || checkNan || summarize; }
};

/// "2 NaNs and 1 infinity".
std::string describeNonFinite(const ValueSummary& summary);

class Inspection {
 public:
  /// The module is typed, and has its weights bound. Throws `Error` if `only` names no binding.
  Inspection(const Module& module, InspectOptions options);

  /// The module to compile and run in place of the original.
  const Module& probed() const { return probed_; }
  /// Calls `run`, which runs that module. Throws a located `ProgramError` if the check for NaNs fails.
  void watch(FunctionRef<void()> run);

  /// A key is a binding's name, after `FUNCTION/` outside `@main`. `@2`, `@3`, ... tell apart bindings of one
  /// name, and `#2`, `#3`, ... the later times that one was computed.
  const NamedTensors& dumped() const { return dumped_; }
  const std::vector<ProbeSite>& sites() const { return sites_; }
  /// One for each site.
  const std::vector<ValueSummary>& summaries() const { return summaries_; }
  /// The site that held a NaN before any other did.
  std::optional<size_t> firstNan() const { return firstNan_; }
  /// A table of the summaries of the values that were computed.
  std::string summaryTable(const SourceFile& file) const;

 private:
  void chooseKeys();
  void observe(size_t site, const Tensor& value);
  [[noreturn]] void reportNonFinite(size_t site, const Tensor& value) const;

  InspectOptions options_;
  std::vector<ProbeSite> sites_;
  /// Empty for a site that is not dumped.
  std::vector<std::string> keys_;
  std::vector<ValueSummary> summaries_;
  std::optional<size_t> firstNan_;
  NamedTensors dumped_;
  Module probed_;
};

}  // namespace baton
