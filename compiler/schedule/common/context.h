// What a schedule is told, and where it says what it decided.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/options.h"

namespace baton::schedule {

/// The faster schedules that may be tried. The pipeline sets these from the level and from `--disable`.
struct Techniques {
  bool tiledProduct = false;
  bool rowReduction = false;
  bool skipsPadding = false;
  bool pairedTerms = false;
  bool winograd = false;
  bool bands = false;
  bool manyThreads = false;
  bool attention = false;
};

/// One kernel's decisions, in the words that `--remarks` prints. Each note stands once.
class Remarks {
 public:
  /// `what` names the schedule and its tile, as in "tiled product, 6 rows by 64 columns".
  void chose(const std::string& what);
  /// For a faster schedule that came close to applying. Gives false, so that it can end that schedule's
  /// attempt.
  bool declined(std::string_view schedule, std::string_view reason);

  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void add(std::string note);

  std::vector<std::string> notes_;
};

class TiedWeights;

struct ScheduleContext {
  const CompileOptions& options;
  Techniques techniques;
  Remarks& remarks;
  TiedWeights& tiedWeights;
};

}  // namespace baton::schedule
