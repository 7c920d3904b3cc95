// Presenting a comparison, and the summaries of a run's values.
#pragma once

#include <string>

#include "compiler/inspect/comparison.h"
#include "compiler/inspect/inspection.h"
#include "core/support/table.h"

namespace baton {

/// A heading, a row for each pair of values, and one for each output.
TableRows comparisonTable(const ComparisonReport& report);
/// Its leading columns hold text, and the others numbers.
inline constexpr size_t kComparisonTextColumns = 4;
/// One sentence on whether the outputs agree.
std::string comparisonVerdict(const ComparisonReport& report);

std::string comparisonText(const ComparisonReport& report, bool color);
/// A number that is not finite is null.
std::string comparisonJson(const ComparisonReport& report);
/// A page that needs no other file, with a plot of the error by depth.
std::string comparisonHtml(const ComparisonReport& report);

/// Adds to a JSON object the array `values`, which has an entry for each value that was computed.
std::string withSummaries(const std::string& object, const Inspection& inspection, const SourceFile& file);

}  // namespace baton
