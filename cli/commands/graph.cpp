// `baton graph`: writes the graph view as one page.
#include "cli/sources.h"
#include "lsp/graph/graph_page.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

int writeGraph(const Arguments& arguments) {
  const Program program = loadFile(arguments, "FILE", Faults::OfModels);
  const std::optional<std::string> path = claimTextOutput(arguments, outputsOf(arguments), FileFormat::Page);
  const std::string page = lsp::graphPage(program);
  path ? writeFile(*path, page) : writeStandardOutput(page);
  return kSuccess;
}

}  // namespace

Command graph_command() {
  return {.name = "graph",
          .summary = "Draw a program's data flow as one HTML page.",
          .options = fileOptions({{.names = "-o,--output",
                                   .help = "Where to write the page; standard output by default.",
                                   .value = "FILE"},
                                  forceOption()}),
          .run = writeGraph};
}

}  // namespace baton::cli::commands
