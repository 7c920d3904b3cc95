// Writing diagnostics for people and for programs.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/support/diagnostic.h"

namespace baton {

enum class ReportFormat : uint8_t { Text, Json, GitHub, Sarif };

struct FileReport {
  /// May be null, and then the diagnostics have no place.
  std::shared_ptr<const SourceFile> file;
  Diagnostics diagnostics;
};

/// Keeps the file's text only if there is something to show in it.
FileReport reportOn(std::shared_ptr<const SourceFile> file, Diagnostics diagnostics);

std::string_view severityName(Severity severity);

/// One diagnostic with excerpts of its source. `file` may be null.
std::string renderDiagnostic(const Diagnostic& diagnostic, const SourceFile* file, bool color = false);

/// A whole document in the format. Only text has colour.
std::string renderReports(std::span<const FileReport> reports, ReportFormat format, bool color = false);

/// Whether the descriptor is a terminal, unless `NO_COLOR` or `FORCE_COLOR` decides.
bool wantsColor(int descriptor);

/// Writes the diagnostics as text to standard error.
void printDiagnostics(const Diagnostics& diagnostics, const std::shared_ptr<const SourceFile>& file);

}  // namespace baton
