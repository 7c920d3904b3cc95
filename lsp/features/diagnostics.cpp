#include "lsp/features/diagnostics.h"

#include <algorithm>

namespace baton::lsp {

bool isSameFault(const Diagnostic& a, const Diagnostic& b) {
  return a.severity == b.severity && a.code == b.code && a.range.begin == b.range.begin;
}

Diagnostics diagnosticsOf(Document& document, bool lint) {
  std::vector<const Diagnostic*> all;
  for (const Diagnostic& diagnostic : document.diagnostics(lint)) all.push_back(&diagnostic);
  for (const Diagnostic& error : document.measurements.errors) {
    const auto same = [&](const Diagnostic* known) { return isSameFault(*known, error); };
    if (std::none_of(all.begin(), all.end(), same)) all.push_back(&error);
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Diagnostic* a, const Diagnostic* b) { return a->severity < b->severity; });

  Diagnostics shown;
  for (const Diagnostic* diagnostic : std::span(all).first(std::min(all.size(), kMaxDiagnostics)))
    shown.push_back(*diagnostic);
  if (all.size() > kMaxDiagnostics) {
    shown.push_back({.severity = Severity::Info,
                     .code = "too-many-diagnostics",
                     .message = strFormat("{} more are not shown", all.size() - kMaxDiagnostics),
                     .range = all[kMaxDiagnostics]->range,
                     .help = "`baton lint` lists them all"});
  }
  return shown;
}

}  // namespace baton::lsp
