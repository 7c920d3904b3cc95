// The text that `baton explain` and `baton rule` print, from which two pages of the manual are made.
#pragma once

#include <string>
#include <string_view>

namespace baton {

/// The section on a diagnostic or a rule. Throws `Error`, with a suggestion, if there is none of that name.
std::string describeCode(std::string_view code);

/// One line for each.
std::string listDiagnostics();
std::string listRules();

std::string diagnosticsManual();
std::string rulesManual();

}  // namespace baton
