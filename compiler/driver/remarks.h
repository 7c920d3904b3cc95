// Saying what each line of a program became, for `compile --remarks`.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/passes/manager/context.h"

namespace baton {

/// Watches the compiler's passes.
class RemarkCollector final : public Instrument {
 public:
  void beforePass(const Pass& pass, const Module& module) override;
  void afterPass(const Pass& pass, const Module& before, const Module& after) override;

  /// One `file:line: note: ...` a line, in the order of the source.
  std::string report() const;

 private:
  /// The latest module, and the lines on which it still has calls.
  Module module_;
  std::set<int64_t> lines_;
  /// For each other line that had a call, the pass that removed the last one.
  std::map<int64_t, std::string> removedBy_;
};

}  // namespace baton
