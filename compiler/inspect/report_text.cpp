#include "compiler/inspect/reports.h"
#include "project/report.h"

namespace baton {
namespace {

std::vector<std::string> withMeasures(std::vector<std::string> cells, const Difference& difference) {
  const double share = difference.saturatedShare();
  cells.insert(cells.end(),
               {difference.hasMismatch() ? "mismatch" : strFormat("{:.3g}", difference.relativeError()),
                strFormat("{:.3g}", difference.greatestError()), strFormat("{:.6f}", difference.cosine()),
                share > 0 ? strFormat("{:.2f}%", 100 * share) : "-"});
  return cells;
}

/// Imported layers have long paths for names, which differ at both ends.
std::string shortened(const std::string& name) {
  constexpr size_t kEnd = 18;
  const bool isAscii = std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; });
  return name.size() <= 2 * kEnd + 2 || !isAscii
             ? name
             : name.substr(0, kEnd) + ".." + name.substr(name.size() - kEnd);
}

}  // namespace

TableRows comparisonTable(const ComparisonReport& report) {
  TableRows table{{"A", "B", "operator in B", "paired by", "line A", "line B", "error", "greatest", "cosine",
                   "saturated"}};
  for (const ComparisonReport::Row& row : report.rows) {
    table.push_back(withMeasures(
        {row.a.label, row.b.label, row.b.op, std::string(row.pairedBy),
         row.a.start.line == 0 ? "" : std::to_string(row.a.start.line), std::to_string(row.b.start.line)},
        row.difference));
  }
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    const std::string& name = report.outputNames[i];
    table.push_back(withMeasures({name, name, "", "position", "", ""}, report.outputs[i]));
  }
  return table;
}

std::string comparisonVerdict(const ComparisonReport& report) {
  const std::string scope =
      strFormat("a relative error of {:.3g}, over {}", report.tolerance, counted(report.runs, "input"));
  if (report.outputs.empty() && !report.a.file)
    return strFormat(report.parting ? "The values differ by more than {}." : "The values agree within {}.",
                     scope);
  if (report.outputsAgree()) return strFormat("The outputs agree within {}.", scope);
  return strFormat("The outputs differ by more than {}.{}", scope,
                   report.parting
                       ? ""
                       : " No paired value does, so the cause lies in a value without a partner, or in an "
                         "optimisation that spans several values.");
}

std::string comparisonText(const ComparisonReport& report, bool color) {
  TableRows table = comparisonTable(report);
  for (auto& row : table) std::transform(row.begin(), row.end(), row.begin(), shortened);
  for (size_t i = 0; i < table.size(); ++i)
    table[i].insert(table[i].begin(), i > 0 && report.parting == i - 1 ? ">" : "");
  std::string text = strFormat("A: {}\nB: {}\n\n{}\n", report.a.title, report.b.title,
                               alignedTable(table, kComparisonTextColumns + 1));
  if (report.parting) text += renderDiagnostic(report.explanation, report.b.file.get(), color) + "\n";
  return text + comparisonVerdict(report) + "\n";
}

}  // namespace baton
