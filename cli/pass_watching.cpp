#include "cli/pass_watching.h"

#include <algorithm>
#include <cstdio>

#include "core/passes/manager/registry.h"

namespace baton::cli {

Option passListOption(std::string name, std::string help) {
  return {.names = std::move(name), .help = std::move(help), .value = "A,B", .repeated = true};
}

std::vector<Option> withPassOptions(std::vector<Option> options) {
  for (Option& option : options) option.required = false;
  options.insert(options.end(),
                 {
                     {"--list-passes", "List the passes."},
                     passListOption("--disable", "Passes to skip."),
                     passListOption("--print-before", "Print the module before these passes, or `all`."),
                     passListOption("--print-after", "Print the module after these passes, or `all`."),
                     {"--print-changed", "Print what each pass changed, as a diff."},
                     {"--time-passes", "Print the time that each pass took."},
                     {"--verify-each", "Check types and scopes after each pass."},
                 });
  return options;
}

void requireFile(const Arguments& arguments, std::string_view command) {
  if (!arguments.has("FILE")) throw Error("{} needs a FILE, or `-` for standard input", command);
}

std::string describePasses(const std::vector<PassInfo>& passes) {
  std::string text = strFormat("{:28}{:7}{}\n", "Pass", "Level", "What it does");
  for (const PassInfo& pass : passes)
    text += strFormat("{:28}{:<7}{}\n", pass.name, pass.optLevel, pass.summary);
  return text;
}

PassWatcher::PassWatcher(const Arguments& arguments, const std::vector<PassInfo>& others) {
  const auto namedBy = [&](const std::string& option) {
    std::set<std::string> names;
    for (const std::string& name : arguments.list(option)) {
      const bool isAll = name == "all" && option != "--disable";
      const bool isOther = std::ranges::find(others, name, &PassInfo::name) != others.end();
      names.insert(isAll || isOther ? name : findPass(name).info().name);
    }
    return names;
  };
  disabled = namedBy("--disable");
  instruments = {printBefore(namedBy("--print-before"), writeStandardError),
                 printAfter(namedBy("--print-after"), writeStandardError)};
  if (arguments.has("--print-changed")) instruments.push_back(printChanged(writeStandardError));
  if (arguments.has("--verify-each")) instruments.push_back(verifyEach());
  if (arguments.has("--time-passes")) instruments.push_back(timer_ = std::make_shared<PassTimer>());
}

void PassWatcher::finish() const {
  if (timer_) writeStandardError(timer_->report());
}

void writeStandardError(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace baton::cli
