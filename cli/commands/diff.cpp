// `baton diff`: compares two programs by structure.
#include "core/analysis/diff.h"

#include "cli/sources.h"
#include "formats/model_diff.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

int diff(const Arguments& arguments) {
  if (arguments.text("FILE") == "-" && arguments.text("OTHER") == "-")
    throw Error("only one of the two programs can come from standard input");
  const Program before = loadFile(arguments, "FILE", Faults::OfModels),
                after = loadFile(arguments, "OTHER", Faults::OfModels);
  const std::string changes = isModel(before) || isModel(after) ? diffModels(before, after)
                                                                : diffSources(before.module, after.module);
  writeStandardOutput(changes);
  return changes.empty() ? kSuccess : kFindings;
}

}  // namespace

Command diff_command() {
  return {"diff",
          "Compare two programs by structure, ignoring numbering, local names and comments; for models, also "
          "their shapes and weights.",
          fileOptions({{.names = "OTHER", .help = "The program to compare it with.", .required = true}}),
          diff};
}

}  // namespace baton::cli::commands
