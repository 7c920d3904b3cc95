#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "cli/command.h"
#include "cli/parse_arguments.h"
#include "cli/sources.h"
#include "project/files.h"

namespace baton::cli {
namespace {

/// Dying of the signal, rather than exiting, is what tells a shell to stop its script too.
void endCleanly(int signal) {
  removeTemporaryFiles();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handleSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(signal, endCleanly) == SIG_IGN && signal != SIGPIPE) std::signal(signal, SIG_IGN);
  }
  // A limit on the size of files then shows as a write that fails.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

int runProgram(int argc, const char* const* argv) {
  const std::vector<Command> commands = allCommands();
  const auto parsed = parseArguments(commands, argc, argv);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  const auto& invocation = std::get<Invocation>(parsed);
  handleSignals();
  try {
    const int code = invocation.command->run(invocation.arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout))
      throw Error("cannot write standard output: {}", std::generic_category().message(errno));
    return code;
  } catch (const std::exception&) {
    return reportCurrentException(loadedFile());
  }
}

}  // namespace baton::cli
