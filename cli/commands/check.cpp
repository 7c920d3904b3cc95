// `baton check`: parses and type-checks files.
#include <algorithm>

#include "cli/sources.h"
#include "project/directives.h"

namespace baton::cli::commands {
namespace {

int check(const Arguments& arguments) {
  Sources sources(arguments);
  std::vector<FileReport> reports(sources.size());
  const bool allRead = sources.forEach([&](size_t index, const Source& source) {
    Program program = checkProgram(source.file, {.config = source.config});
    applyExpectations(program, program.diagnostics);
    reports[index] = reportOn(source.file, std::move(program.diagnostics));
  });
  printReports(reports, reportFormat(arguments));
  const auto failed = [](const FileReport& report) { return hasErrors(report.diagnostics); };
  return !allRead ? kFailure : std::any_of(reports.begin(), reports.end(), failed) ? kFindings : kSuccess;
}

}  // namespace

Command check_command() {
  return {"check", "Parse and type-check files.", pathOptions({reportFormatOption()}), check};
}

}  // namespace baton::cli::commands
