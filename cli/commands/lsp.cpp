// `baton lsp`: the language server.
#include <unistd.h>

#include "baton_version.h"
#include "cli/command.h"
#include "lsp/server/server.h"

namespace baton::cli::commands {
namespace {

int runServer(const Arguments& /*arguments*/) {
  // This path stays good for child processes even after an upgrade has replaced the program's file.
  return lsp::serve({.input = STDIN_FILENO,
                     .output = STDOUT_FILENO,
                     .program = "/proc/self/exe",
                     .version = BATON_VERSION});
}

}  // namespace

Command lsp_command() {
  return {.name = "lsp",
          .summary = "Run the language server on standard input and output.",
          .options = {{.names = "--stdio",
                       .help = "Accepted because some editors pass it; it is the only transport."}},
          .run = runServer};
}

}  // namespace baton::cli::commands
