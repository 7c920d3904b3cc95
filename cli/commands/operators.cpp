// `baton operators`: lists and describes the operators.
#include "cli/command.h"
#include "core/text/operator_manual.h"
#include "project/config.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

const OpDef& operatorNamed(const OperatorSet& operators, const std::string& name) {
  if (const OpDef* found = operators.find(name)) return *found;
  std::vector<std::string> names;
  for (const OpDef* op : operators.all()) names.emplace_back(op->name);
  const std::optional<std::string> close = closestMatch(name, names);
  throw Error("there is no operator `{}`{}", name, close ? strFormat("; did you mean `{}`?", *close) : "");
}

int run(const Arguments& arguments) {
  const OperatorSet& operators = *ConfigFinder(arguments.text("--config")).forFile("baton.toml")->operators;
  writeStandardOutput(arguments.has("NAME")
                          ? explainOperator(operatorNamed(operators, arguments.text("NAME")))
                      : arguments.has("--markdown") ? operatorManual(operators)
                                                    : listOperators(operators));
  return kSuccess;
}

}  // namespace

Command operators_command() {
  return {
      .name = "operators",
      .summary = "List the operators, or describe one.",
      .options = {{.names = "NAME", .help = "The operator to describe."},
                  {.names = "--markdown", .help = "Write the list as Markdown tables."},
                  {.names = "--config",
                   .help = "The baton.toml whose declared operators to include.",
                   .value = "FILE"}},
      .run = run,
  };
}

}  // namespace baton::cli::commands
