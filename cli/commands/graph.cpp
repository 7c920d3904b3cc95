// `baton graph`: writes the graph view as one page.
#include "cli/sources.h"
#include "lsp/graph/graph_page.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

int writeGraph(const Arguments& arguments) {
  const std::string page = lsp::graphPage(loadFile(arguments));
  arguments.has("--output") ? writeFile(arguments.text("--output"), page) : writeStandardOutput(page);
  return kSuccess;
}

}  // namespace

Command graph_command() {
  return {.name = "graph",
          .summary = "Draw a program's data flow as one HTML page.",
          .options = fileOptions({{.names = "-o,--output",
                                   .help = "Where to write the page; standard output by default.",
                                   .value = "FILE"}}),
          .run = writeGraph};
}

}  // namespace baton::cli::commands
