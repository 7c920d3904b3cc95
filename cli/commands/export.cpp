// `baton export`: saves a program, or a part of it, as an ONNX model or as Relay text.
#include "formats/export/export.h"

#include "cli/sources.h"

namespace baton::cli::commands {
namespace {

int run(const Arguments& arguments) {
  ExportRequest request{.weightsPath = arguments.text("--params"),
                        .from = arguments.list("--from"),
                        .to = arguments.list("--to"),
                        .output = arguments.text("--output"),
                        .forTvm = arguments.has("--for")};
  if (arguments.has("--opset")) request.opset = arguments.integer("--opset", 0, 0, INT32_MAX);
  for (const std::string& shape : arguments.all("--shape"))
    addGivenSize(request.shapes, shape, SizeNames::Allowed);
  const Program program = loadFile(arguments, "FILE", Faults::Any);

  const ExportReport report = exportProgram(program, std::move(request), outputsOf(arguments));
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
          {.names = "--shape",
           .help = "Change an input's shape (image=4,3,224,224), or open it (image=batch,3,?,?).",
           .value = "NAME=EXTENTS",
           .repeated = true},
          {"--opset", "The version of ONNX's operators, from 11 (default: the model's own, or 21).", "N"},
          {"--for", "Write Relay that TVM 0.19 builds, with the weights in OUT.params.", "READER", {"tvm"}},
          forceOption(),
      }),
      .run = run,
  };
}

}  // namespace baton::cli::commands
