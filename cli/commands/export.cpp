// `baton export`: saves a program, or a part of it, as an ONNX model or as Relay text.
#include "formats/export/export.h"

#include "cli/sources.h"

namespace baton::cli::commands {
namespace {

int run(const Arguments& arguments) {
  ExportRequest request{.weightsPath = arguments.text("--params"),
                        .from = arguments.list("--from"),
                        .to = arguments.list("--to"),
                        .output = arguments.text("--output")};
  const Program program = loadFile(arguments);
  request.sourcePath = program.file->name();
  request.config = program.config;

  const ExportReport report = exportModule(program.module, request, outputsOf(arguments));
  printDiagnostics(report.warnings, program.file);
  warnOfUnusedKeys(report.unusedWeights, "weight");
  return kSuccess;
}

}  // namespace

Command export_command() {
  return {
      .name = "export",
      .summary = "Save a program, or a part of it, as an ONNX model or as Relay text.",
      .options = fileOptions({
          {.names = "-o,--output",
           .help = "The .onnx or .relay file to write.",
           .value = "OUT",
           .required = true},
          {"--params", "The weights: .npz, .safetensors or .params (default: FILE's .safetensors).", "PATH"},
          {.names = "--from",
           .help = "Cut the program so that these tensors, bindings or layers are its inputs.",
           .value = "NAMES",
           .repeated = true},
          {.names = "--to",
           .help = "Cut the program so that these tensors, bindings or layers are its results.",
           .value = "NAMES",
           .repeated = true},
          forceOption(),
      }),
      .run = run,
  };
}

}  // namespace baton::cli::commands
