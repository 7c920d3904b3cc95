// `baton lsp`: the language server.
#include "baton_parts.h"
#include "baton_version.h"
#include "cli/command.h"
#include "core/support/system/process.h"
#include "lsp/server/server.h"

namespace baton::cli::commands {
namespace {

int runServer(const Arguments& /*arguments*/) {
  return lsp::serve({.program = BATON_HAS_COMPILER ? kOwnProgram : "", .version = BATON_VERSION});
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
