// How a subcommand describes itself. `commands/NAME.cpp` defines `Command commands::NAME_command()`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace baton::cli {

enum ExitCode : int { kSuccess = 0, kFindings = 1, kFailure = 2 };

struct Option {
  /// `--name`, `-o,--output`, or a word in capitals for a positional argument.
  std::string names;
  std::string help;
  /// What the value is called in the help. An option that has none is a flag.
  std::string value;
  std::vector<std::string> choices;
  bool required = false;
  /// The option may be given several times; a positional argument takes all that are left.
  bool repeated = false;
};

/// What the user gave, looked up by an option's last name (`--output`, `FILE`).
struct Arguments {
  std::map<std::string, std::vector<std::string>> values;

  bool has(const std::string& name) const { return values.contains(name); }
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  std::vector<std::string> all(const std::string& name) const;
  /// Every value, split at commas.
  std::vector<std::string> list(const std::string& name) const;
  /// Throws `Error` unless the value is a whole number from `least` to `most`.
  int64_t integer(const std::string& name, int64_t otherwise, int64_t least, int64_t most) const;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  /// Returns the exit code, or throws `Error` or `ProgramError`.
  int (*run)(const Arguments&);
};

std::vector<Command> allCommands();

/// Parses the command line, runs the command and reports what it throws.
int runProgram(int argc, const char* const* argv);

}  // namespace baton::cli
