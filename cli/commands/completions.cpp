// `baton completions`: prints a shell's completions, or the manual page.
#include "cli/self_description.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

int print(const Arguments& arguments) {
  const std::string kind = arguments.text("KIND");
  const auto describe = kind == "bash"   ? bashCompletions
                        : kind == "zsh"  ? zshCompletions
                        : kind == "fish" ? fishCompletions
                                         : manualPage;
  writeStandardOutput(describe(allCommands()));
  return kSuccess;
}

}  // namespace

Command completions_command() {
  return {"completions",
          "Print a shell's completions, or the manual page.",
          {{.names = "KIND",
            .help = "What to print.",
            .choices = {"bash", "zsh", "fish", "man"},
            .required = true}},
          print};
}

}  // namespace baton::cli::commands
