// `baton rule`: describes lint rules.
#include "cli/command.h"
#include "linter/manual.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

int rule(const Arguments& arguments) {
  writeStandardOutput(arguments.has("NAME")    ? describeCode(arguments.text("NAME"))
                      : arguments.has("--all") ? rulesManual()
                                               : listRules());
  return kSuccess;
}

}  // namespace

Command rule_command() {
  return {"rule",
          "Describe a lint rule, or list them.",
          {{"NAME", "A rule's name, such as unused-let."}, {"--all", "Describe every rule, in Markdown."}},
          rule};
}

}  // namespace baton::cli::commands
