#include "lsp/commands/exporting.h"

#include <algorithm>
#include <filesystem>

#include "core/analysis/cost.h"
#include "formats/export/export.h"
#include "formats/onnx/expand/versions.h"
#include "formats/onnx/lower/lower.h"

namespace baton::lsp {

std::vector<std::string> writableOpsets() {
  std::vector<std::string> opsets;
  for (int64_t opset = onnx::newestOpsets().at(""); opset >= onnx::kOldestWrittenOpset; --opset)
    opsets.push_back(std::to_string(opset));
  return opsets;
}

Outcome exportAt(Document& document, const Invocation& invocation, const std::string& opset) {
  const std::vector<std::string> known = writableOpsets();
  if (std::ranges::count(known, opset) == 0)
    throw Error("the opset must be from {} to {}, not `{}`", known.back(), known.front(), opset);
  // If this fails, writing says why.
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(invocation.output).parent_path(), ignored);
  Outputs outputs;
  outputs.advice = "move it away";
  const ExportReport report = exportProgram(
      document.checked(),
      {.weightsPath = document.weightsPath(), .opset = std::stoi(opset), .output = invocation.output},
      std::move(outputs));

  const std::string size = quantityText(static_cast<double>(stampOf(invocation.output).bytes), "B");
  Outcome outcome{.succeeded = true,
                  .message = strFormat("Wrote {}.", invocation.output),
                  .details = {{"Written", {{invocation.output, strFormat("opset {}, {}", opset, size)}}}}};
  DetailList warnings{"Warnings"};
  for (const Diagnostic& warning : report.warnings) {
    warnings.items.push_back({warning.message});
    if (warning.range.known())
      warnings.items.back().line = invocation.source->lineOf(warning.range.begin) - 1;
  }
  if (!warnings.items.empty()) outcome.details.push_back(std::move(warnings));
  return outcome;
}

}  // namespace baton::lsp
