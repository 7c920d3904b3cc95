// `baton import`: converts an ONNX model to Relay text and weights.
#include "formats/onnx/import.h"

#include <cstdio>
#include <filesystem>

#include "cli/progress_line.h"
#include "cli/sources.h"

namespace baton::cli::commands {
namespace {

int run(const Arguments& arguments) {
  const std::string path = arguments.text("MODEL");
  const std::string output =
      arguments.text("--output", std::filesystem::path(path).replace_extension(".relay").string());
  ImportOptions options;
  for (const std::string& shape : arguments.all("--shape")) options.addShape(shape);
  try {
    ProgressLine progress;
    progress.show("converting");
    const ImportedModel model = importOnnx(path, options);
    progress.show("writing the weights");
    saveImported(model, output, outputsOf(arguments));
  } catch (const UnsupportedModel& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return kFindings;
  }
  return kSuccess;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .summary = "Convert an ONNX model to Relay text and weights",
      .options = {{.names = "MODEL", .help = "The .onnx file", .required = true},
                  {.names = "-o,--output",
                   .help = "The .relay file, beside which the weights go (default: beside the model)",
                   .value = "FILE"},
                  {.names = "--shape",
                   .help = "Fix an input's shape (input=1,3,?,224) or a named dimension (batch_size=8)",
                   .value = "NAME=EXTENTS",
                   .repeated = true},
                  forceOption()},
      .run = run,
  };
}

}  // namespace baton::cli::commands
