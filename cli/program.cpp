#include <cstdio>

#include "baton_parts.h"
#include "cli/command.h"
#include "cli/parse_arguments.h"
#include "cli/sources.h"
#include "core/support/system/descriptor.h"
#include "core/support/system/platform.h"
#include "core/support/system/signals.h"
#include "formats/formats.h"

namespace baton::cli {

int runProgram(int argc, const char* const* argv) {
  for (const std::string_view absent : std::initializer_list<std::string_view>{BATON_ABSENT_COMMANDS}) {
    if (argc < 2 || argv[1] != absent) continue;
    printDiagnostics({{.message = missingCompilerMessage(strFormat("`baton {}`", absent))}}, nullptr);
    return kFailure;
  }
  const std::vector<Command> commands = allCommands();
  const auto parsed = parseArguments(commands, argc, argv);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  const auto& invocation = std::get<Invocation>(parsed);
  handleSignals();
  installFormats();
  try {
    const int code = invocation.command->run(invocation.arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) failTo("write", "standard output");
    return code;
  } catch (const std::exception&) {
    return reportCurrentException(loadedFile());
  }
}

}  // namespace baton::cli
