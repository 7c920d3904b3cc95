// `baton import`: converts a model to Relay text and weights.
#include <cstdio>
#include <filesystem>

#include "cli/progress_line.h"
#include "cli/sources.h"
#include "formats/formats.h"

namespace baton::cli::commands {
namespace {

int run(const Arguments& arguments) {
  const std::string path = arguments.text("MODEL");
  const std::string output =
      arguments.text("--output", std::filesystem::path(path).replace_extension(".relay").string());
  ImportOptions options{.verbatim = arguments.has("--verbatim")};
  for (const std::string& shape : arguments.all("--shape")) options.addShape(shape);
  std::shared_ptr<const SourceFile> written;
  try {
    ProgressLine progress;
    progress.show("converting");
    const ImportedModel model = importModel(path, options);
    progress.show("writing the weights");
    saveImported(model, output, outputsOf(arguments));
    if (options.verbatim) written = std::make_shared<SourceFile>(output, model.text);
    progress.show("");
    if (!model.warning.empty())
      printDiagnostics({{.severity = Severity::Warning, .message = model.warning}}, nullptr);
  } catch (const UnsupportedModel& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return kFindings;
  }
  if (!written) return kSuccess;
  const Diagnostics diagnostics = checkProgram(written).diagnostics;
  printDiagnostics(diagnostics, written);
  return hasErrors(diagnostics) ? kFindings : kSuccess;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .summary = "Convert a model to Relay text and weights.",
      .options =
          {{.names = "MODEL", .help = "The .onnx or .tflite file, or TVM's .json or .tar.", .required = true},
           {.names = "-o,--output",
            .help = "The .relay file to write, with the weights beside it (default: beside MODEL).",
            .value = "FILE"},
           {.names = "--shape",
            .help = "Fix an input's shape (input=1,3,?,224) or a named dimension (batch_size=8).",
            .value = "NAME=EXTENTS",
            .repeated = true},
           {"--verbatim", "Keep each node as one `onnx.` call, so that `export` gives the model back."},
           forceOption()},
      .run = run,
  };
}

}  // namespace baton::cli::commands
