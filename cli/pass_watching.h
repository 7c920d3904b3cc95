// The options by which `opt` and `compile` show what their passes do.
#pragma once

#include <set>

#include "cli/command.h"
#include "core/passes/manager/instruments.h"

namespace baton::cli {

/// An option that takes names of passes.
Option passListOption(std::string name, std::string help);

/// Adds `--list-passes`, `--disable`, `--print-after` and the like. The command's FILE becomes optional,
/// since a list needs none, so the command must call `requireFile` otherwise.
std::vector<Option> withPassOptions(std::vector<Option> options);
void requireFile(const Arguments& arguments, std::string_view command);

/// A table of passes and their levels, for `--list-passes`.
std::string describePasses(const std::vector<PassInfo>& passes);

class PassWatcher {
 public:
  /// Throws `Error` if an option names a pass that is neither registered nor among `others`.
  explicit PassWatcher(const Arguments& arguments, const std::vector<PassInfo>& others = {});

  /// Prints the times, if they were asked for.
  void finish() const;

  std::set<std::string> disabled;
  std::vector<std::shared_ptr<Instrument>> instruments;

 private:
  std::shared_ptr<PassTimer> timer_;
};

void writeStandardError(const std::string& text);

}  // namespace baton::cli
