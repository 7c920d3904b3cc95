#include "project/config.h"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "project/declared_operator.h"
#include "project/files.h"
#include "project/path_pattern.h"
#include "project/profile.h"
#include "project/toml.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

std::vector<Setting> settingsIn(const TomlValue& list) {
  std::vector<Setting> settings;
  for (const TomlValue& item : list.items()) settings.push_back({item.text(), item.range});
  return settings;
}

LintSettings readLint(const TomlValue& table) {
  table.withKeys({"select", "extend-select", "ignore", "severity", "per-file-ignores"});
  LintSettings lint;
  if (const TomlValue* select = table.find("select")) lint.select = settingsIn(*select);
  if (const TomlValue* more = table.find("extend-select")) lint.extendSelect = settingsIn(*more);
  if (const TomlValue* ignore = table.find("ignore")) lint.ignore = settingsIn(*ignore);
  if (const TomlValue* severities = table.find("severity")) {
    for (const TomlValue& entry : severities->entries()) {
      const auto severity = static_cast<Severity>(entry.choice({"error", "warning", "info"}));
      lint.severities.push_back({{entry.key, entry.keyRange}, severity});
    }
  }
  if (const TomlValue* perFile = table.find("per-file-ignores")) {
    for (const TomlValue& entry : perFile->entries())
      lint.perFileIgnores.push_back({entry.key, settingsIn(entry)});
  }
  return lint;
}

class ConfigReader {
 public:
  explicit ConfigReader(std::shared_ptr<const SourceFile> file) : config_{.file = std::move(file)} {}

  Config read() {
    const TomlValue root = parseToml(*config_.file);
    root.withKeys({"exclude", "format", "lint", "operators", "compilers", "profile", "run"});
    if (const TomlValue* exclude = root.find("exclude")) {
      for (const TomlValue& pattern : exclude->items()) config_.exclude.push_back(pattern.text());
    }
    if (const TomlValue* format = root.find("format")) {
      if (const TomlValue* width = format->withKeys({"width"}).find("width"))
        config_.lineWidth = static_cast<int>(width->integer(20, 100'000));
    }
    if (const TomlValue* lint = root.find("lint")) config_.lint = readLint(*lint);
    if (const TomlValue* run = root.find("run")) readRun(*run);
    if (const TomlValue* compilers = root.find("compilers")) {
      for (const TomlValue& entry : compilers->entries())
        config_.compilerBindings[entry.key] = bindingIn(entry.withKeys({"function", "file"}));
    }
    if (const TomlValue* declared = root.find("operators")) {
      OperatorSet operators = OperatorSet::builtin();
      for (const TomlValue& entry : declared->entries()) readOperators(entry.key, entry, operators);
      config_.operators = keptForGood(std::move(operators));
    }
    if (const TomlValue* profile = root.find("profile"))
      config_.profile = std::make_shared<Profile>(readProfile(*profile, *config_.operators));
    return std::move(config_);
  }

 private:
  static const OperatorSet* keptForGood(OperatorSet operators) {
    static auto* const kept = new std::deque<OperatorSet>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return &kept->emplace_back(std::move(operators));
  }

  std::string pathFrom(const std::string& relative) const {
    return relative.empty() ? "" : (fs::path(config_.file->name()).parent_path() / relative).string();
  }

  Binding bindingIn(const TomlValue& table) const {
    const std::string& function = table.required("function").text();
    return {function.substr(function.starts_with('@') ? 1 : 0), pathFrom(table.textOf("file"))};
  }

  void readRun(const TomlValue& table) {
    table.withKeys({"target", "inputs", "params", "link"});
    if (const TomlValue* target = table.find("target")) {
      target->choice({"cpu", "cuda", "opencl"});
      config_.target = target->text();
    }
    config_.inputs = pathFrom(table.textOf("inputs"));
    config_.params = pathFrom(table.textOf("params"));
    if (const TomlValue* link = table.find("link")) {
      for (const TomlValue& library : link->items()) config_.link.push_back(pathFrom(library.text()));
    }
  }

  /// TOML reads `[operators.acme.conv]` as nested tables, which name the operator `acme.conv` just as well.
  void readOperators(const std::string& name, const TomlValue& table, OperatorSet& operators) {
    const auto isTable = [](const TomlValue& entry) { return entry.kind == TomlValue::Kind::Table; };
    if (!table.entries().empty() && std::all_of(table.entries().begin(), table.entries().end(), isTable) &&
        !table.find("attrs")) {
      for (const TomlValue& entry : table.entries()) readOperators(name + "." + entry.key, entry, operators);
      return;
    }
    // Passes know the built-in operators by name, and would treat a stand-in as the real one.
    if (operators.find(name))
      throw TomlFault{table.keyRange, strFormat("there is already an operator `{}`", name),
                      "give this one a prefix of your own"};
    operators.add(readDeclaredOperator(name, table));
    if (table.find("function") || table.find("file")) config_.operatorBindings[name] = bindingIn(table);
  }

  Config config_;
};

bool covers(const Config& config, std::span<const std::string> lines, const std::string& path) {
  if (!config.file || lines.empty()) return false;
  PathPatterns patterns;
  for (const std::string& line : lines) patterns.add(line);
  const std::vector<std::string> parts = absolutePathParts(path);
  const std::vector<std::string> root = absolutePathParts(fs::path(config.file->name()).parent_path());
  const auto [rootEnd, below] = std::mismatch(root.begin(), root.end(), parts.begin(), parts.end());
  return rootEnd == root.end() && patterns.covers({below, parts.end()}, path.ends_with('/'));
}

std::string placeOf(const Diagnostic& diagnostic, const SourceFile& file) {
  const LineColumn place = file.locate(diagnostic.range.begin);
  return strFormat("{}:{}:{}", file.name(), place.line, place.column);
}

std::shared_ptr<Config> readConfig(const std::string& path) {
  return std::make_shared<Config>(
      parseConfig(std::make_shared<SourceFile>(fs::absolute(path), readFile(path))));
}

/// Anyone can leave a `baton.toml` in a shared folder such as /tmp, and must not get code run by that.
std::shared_ptr<Config> readFoundConfig(const std::string& path) {
  std::shared_ptr<Config> config = readConfig(path);
  if (!config->link.empty() && isAnotherUsersFile(path)) config->link.clear();
  return config;
}

}  // namespace

bool Config::matches(const std::string& pattern, const std::string& path) const {
  return covers(*this, {&pattern, 1}, path);
}
bool Config::excludes(const std::string& path) const { return covers(*this, exclude, path); }

ConfigError::ConfigError(Diagnostic found, std::shared_ptr<const SourceFile> where)
    : Error("{}: {}{}{}", placeOf(found, *where), found.message, found.help.empty() ? "" : "; ", found.help),
      diagnostic(std::move(found)),
      file(std::move(where)) {}

Config parseConfig(std::shared_ptr<const SourceFile> file) {
  try {
    return ConfigReader(file).read();
  } catch (const TomlFault& fault) {
    throw ConfigError(
        {.code = "invalid-configuration", .message = fault.message, .range = fault.range, .help = fault.help},
        std::move(file));
  }
}

std::shared_ptr<const Config> ConfigFinder::forFile(const std::string& path) {
  const std::string folder =
      forcedPath_.empty() ? fs::absolute(path.empty() ? "-" : path).lexically_normal().parent_path() : "";
  const std::lock_guard lock(mutex_);
  return forFolder(folder);
}

std::shared_ptr<const Config> ConfigFinder::forFolder(const std::string& folder) {
  if (const auto known = byFolder_.find(folder); known != byFolder_.end()) return known->second;
  const fs::path candidate = fs::path(folder) / "baton.toml", parent = fs::path(folder).parent_path();
  std::error_code unreadable;
  std::shared_ptr<const Config> config = !forcedPath_.empty()                ? readConfig(forcedPath_)
                                         : fs::exists(candidate, unreadable) ? readFoundConfig(candidate)
                                         : parent == folder                  ? std::make_shared<Config>()
                                                                             : forFolder(parent);
  return byFolder_[folder] = std::move(config);
}

}  // namespace baton
