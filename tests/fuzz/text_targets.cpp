#include "core/text/printer.h"
#include "formats/tvm/write.h"
#include "formatter/formatter.h"
#include "linter/lint.h"
#include "project/report.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {

Program programOf(std::string_view text) {
  static const auto defaults = std::make_shared<const Config>();
  return checkProgram(std::make_shared<const SourceFile>("fuzz.relay", std::string(text)),
                      {.config = defaults, .indexNames = true});
}

void checkText(std::string_view text) {
  const Program program = programOf(text);
  const std::vector<FileReport> reports = {reportOn(program.file, program.diagnostics)};
  for (const ReportFormat format : {ReportFormat::Text, ReportFormat::Json}) renderReports(reports, format);
  if (!hasErrors(program.diagnostics)) printModule(program.module);
}

void lintText(std::string_view text) {
  const Program program = programOf(text);
  fixProgram(program, {.extendSelect = {"all"}}, Safety::Unsafe);
  formatText(text);
  formatWithoutTypes(program.file, program.config);
}

void exportForTvm(std::string_view text) {
  const Program program = requireSound(programOf(text));
  if (!program.module.findFunction("main")) return;
  const Program written = programOf(tvm::writeProgram(program.module, {}).text);
  BATON_CHECK(!written.syntax->hasErrors(), "the text for TVM parses");
}

}  // namespace baton::fuzz
