#include "compiler/import/import.h"

#include <cstdio>
#include <filesystem>

#include "cli/command.h"
#include "core/support/error.h"

namespace baton::cli::commands {
namespace {

int run(const Arguments& arguments) {
  const std::string path = arguments.text("MODEL");
  const std::string output =
      arguments.text("--output", std::filesystem::path(path).replace_extension(".relay").string());
  if (std::error_code fault; std::filesystem::equivalent(path, output, fault)) {
    throw Error("`{}` is the model itself; name another output", output);
  }
  ImportOptions options;
  for (const std::string& shape : arguments.all("--shape")) options.addShape(shape);
  try {
    saveImported(importOnnx(path, options), output);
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
                   .repeated = true}},
      .run = run,
  };
}

}  // namespace baton::cli::commands
