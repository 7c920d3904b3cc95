#include <cstdio>

#include "baton_parts.h"
#include "cli/command.h"
#include "cli/parse_arguments.h"
#include "cli/sources.h"
#include "core/support/strings.h"
#include "core/support/system/descriptor.h"
#include "core/support/system/platform.h"
#include "core/support/system/signals.h"
#include "formats/formats.h"

namespace baton::cli {
namespace {

/// Says why `word` is none of the commands, or gives nothing if it is one of them or an option.
std::optional<std::string> whyNoCommand(std::string_view word, const std::vector<Command>& commands) {
  if (word.starts_with('-')) return std::nullopt;
  for (const std::string_view absent : std::initializer_list<std::string_view>{BATON_ABSENT_COMMANDS}) {
    if (word == absent) return missingCompilerMessage(strFormat("`baton {}`", absent));
  }
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (word == command.name) return std::nullopt;
    names.emplace_back(command.name);
  }
  const std::optional<std::string> close = closestMatch(word, names);
  return strFormat("there is no command `{}`; {}", word,
                   close ? strFormat("did you mean `{}`?", *close) : "`baton --help` lists the commands");
}

}  // namespace

int runProgram(int argc, const char* const* argv) {
  const std::vector<Command> commands = allCommands();
  if (const auto message = argc > 1 ? whyNoCommand(argv[1], commands) : std::nullopt) {
    printDiagnostics({{.message = *message}}, nullptr);
    return kFailure;
  }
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
