// `baton explain`: describes diagnostics.
#include "cli/command.h"
#include "linter/manual.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

int explain(const Arguments& arguments) {
  writeStandardOutput(arguments.has("CODE")    ? describeCode(arguments.text("CODE"))
                      : arguments.has("--all") ? diagnosticsManual()
                                               : listDiagnostics());
  return kSuccess;
}

}  // namespace

Command explain_command() {
  return {"explain",
          "Describe a diagnostic, or list them.",
          {{"CODE", "The code in an error's brackets, such as shape-mismatch."},
           {"--all", "Describe every diagnostic, in Markdown."}},
          explain};
}

}  // namespace baton::cli::commands
