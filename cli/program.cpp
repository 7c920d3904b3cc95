#include <cstdio>

#include "cli/command.h"
#include "cli/parse_arguments.h"
#include "cli/sources.h"
#include "core/support/system/descriptor.h"
#include "core/support/system/signals.h"

namespace baton::cli {

int runProgram(int argc, const char* const* argv) {
  const std::vector<Command> commands = allCommands();
  const auto parsed = parseArguments(commands, argc, argv);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  const auto& invocation = std::get<Invocation>(parsed);
  handleSignals();
  try {
    const int code = invocation.command->run(invocation.arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) failTo("write", "standard output");
    return code;
  } catch (const std::exception&) {
    return reportCurrentException(loadedFile());
  }
}

}  // namespace baton::cli
