// A project's settings, from `baton.toml`.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/ops/registry.h"
#include "core/support/diagnostic.h"

namespace baton {

struct Profile;

/// A word from the configuration, with its place there, for those who judge it later.
struct Setting {
  std::string text;
  SourceRange range;
};

struct LintSettings {
  struct PerFile {
    std::string pattern;
    std::vector<Setting> rules;
  };

  /// Rules or groups. Without `select`, the default rules run.
  std::optional<std::vector<Setting>> select;
  std::vector<Setting> extendSelect;
  std::vector<Setting> ignore;
  std::vector<std::pair<Setting, Severity>> severities;
  std::vector<PerFile> perFileIgnores;
};

/// What computes a declared operator or a `Compiler=` function.
struct Binding {
  /// The name, without `@`, of a PrimFunc, ExternFunc or Relay function in the module or in `file`.
  std::string function;
  /// The .relay file that defines it; empty if that is the program itself.
  std::string file;
};

/// Every path here is ready to open: those in the file are relative to its folder.
struct Config {
  /// `baton.toml`, named by its absolute path; null if there is none.
  std::shared_ptr<const SourceFile> file;
  /// Patterns as in .gitignore.
  std::vector<std::string> exclude;
  int lineWidth = 100;
  LintSettings lint;
  /// Null without a table `[profile]`.
  std::shared_ptr<const Profile> profile;

  /// The built-in operators and the declared ones. It lives as long as the process.
  const OperatorSet* operators = &OperatorSet::builtin();
  /// By operator name.
  std::map<std::string, Binding> operatorBindings;
  /// By the function's `global_symbol` or name, or else by the value of its `Compiler` attribute.
  std::map<std::string, Binding> compilerBindings;

  /// The table `[run]`: `cpu`, `cuda` or `opencl`; tensor files, or empty; libraries as for `--link`.
  std::string target = "cpu";
  std::string inputs;
  std::string params;
  std::vector<std::string> link;

  /// Whether a pattern as in .gitignore, relative to the configuration's folder, matches the path or a
  /// folder above it. The path of a folder ends in `/`.
  bool matches(const std::string& pattern, const std::string& path) const;
  bool excludes(const std::string& path) const;
};

/// Reads a configuration; the file's name gives its folder. Throws `ConfigError`.
Config parseConfig(std::shared_ptr<const SourceFile> file);

/// A fault in `baton.toml`. It is a failure of the environment, so the program exits with 2.
class ConfigError : public Error {
 public:
  ConfigError(Diagnostic found, std::shared_ptr<const SourceFile> where);

  Diagnostic diagnostic;
  std::shared_ptr<const SourceFile> file;
};

/// Finds the nearest `baton.toml` from a file upward, and reads each once. Safe to use from several threads.
class ConfigFinder {
 public:
  /// With a path, that file serves for everything.
  explicit ConfigFinder(std::string forcedPath = "") : forcedPath_(std::move(forcedPath)) {}

  /// The file need not exist. Gives the defaults if there is no configuration. Throws `Error`.
  std::shared_ptr<const Config> forFile(const std::string& path);

 private:
  std::shared_ptr<const Config> forFolder(const std::string& folder);

  std::string forcedPath_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Config>> byFolder_;
};

}  // namespace baton
