#include <algorithm>
#include <cmath>

#include "compiler/inspect/reports.h"
#include "project/report.h"

namespace baton {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>baton compare</title>
<style>
:root { color-scheme: light dark; --line: #2f6fde; --alarm: #d92d20; --faint: #8884; }
body { font: 14px system-ui, sans-serif; max-width: 74rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
pre { white-space: pre-wrap; padding: 1rem; border: 1px solid var(--faint); }
svg { width: 100%; font-size: 12px; fill: currentColor; }
.grid { stroke: var(--faint); }
.limit { stroke: var(--alarm); stroke-dasharray: 5 4; }
polyline { fill: none; stroke: var(--line); stroke-width: 1.5; }
circle { fill: var(--line); }
circle.parting { fill: var(--alarm); }
table { border-spacing: 0; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 8px; text-align: left; border-bottom: 1px solid var(--faint); }
th { position: sticky; top: 0; background: Canvas; }
th, td:nth-child(n + 3) { overflow-wrap: normal; }
.number { text-align: right; white-space: nowrap; }
tr { scroll-margin-top: 3rem; }
tr.parting { color: var(--alarm); font-weight: bold; }
tr:target { background: var(--faint); }
</style>
)";

std::string escapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += std::string_view("&<>\"'").find(c) == std::string_view::npos ? std::string(1, c)
                                                                            : strFormat("&#{};", int{c});
  return escaped;
}

/// The error on a scale of powers of ten, against the row's position.
class Plot {
 public:
  explicit Plot(const ComparisonReport& report) : report_(report) {
    for (const ComparisonReport::Row& row : report.rows) cover(row.difference.relativeError());
    // The limit stays clear of the lowest level, where the smallest errors gather.
    cover(report.tolerance);
    cover(report.tolerance / 10);
  }

  std::string svg() const {
    std::string text = strFormat(
        R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Relative error by depth">)", kWidth, kHeight);
    for (int power = lowest_; power <= highest_; ++power) {
      const double level = y(std::pow(10, power));
      text += rule("grid", level) + strFormat(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}1e{}</text>)",
                                              kMargin - 8, level + 4, power == lowest_ ? "≤" : "", power);
    }
    text += rule("grid", y(0)) +
            strFormat(R"(<text x="{}" y="{:.1f}" text-anchor="end">0</text>)", kMargin - 8, y(0) + 4);
    text += rule("limit", y(report_.tolerance));
    text += strFormat(R"(<text x="{}" y="{}" text-anchor="middle">depth: the rows below, in order</text>)",
                      kWidth / 2, kHeight - 12);
    std::string points, dots;
    for (size_t i = 0; i < report_.rows.size(); ++i) {
      const ComparisonReport::Row& row = report_.rows[i];
      const double error = row.difference.relativeError();
      const bool parts = report_.parting == i;
      points += strFormat("{:.1f},{:.1f} ", x(i), y(error));
      dots += strFormat(
          R"(<a href="#row{}"><circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}, line {}: {:.3g}</title></circle></a>)",
          i, parts ? "parting" : "", x(i), y(error), parts ? 6 : 3, escapeHtml(row.b.label), row.b.start.line,
          error);
      dots += '\n';
    }
    return strFormat("{}\n<polyline points=\"{}\"/>\n{}</svg>\n", text, points, dots);
  }

 private:
  static constexpr int kWidth = 960, kHeight = 340, kMargin = 56, kTop = 12, kZeroGap = 22, kLeastPower = -9,
                       kGreatestPower = 6;

  void cover(double error) {
    if (!(error > 0) || std::isinf(error)) return;
    const double power = std::clamp<double>(std::log10(error), kLeastPower, kGreatestPower);
    lowest_ = std::min(lowest_, static_cast<int>(std::floor(power)));
    highest_ = std::max(highest_, static_cast<int>(std::ceil(power)));
  }
  double x(size_t row) const {
    return kMargin +
           (static_cast<double>(row) + 0.5) * (kWidth - kMargin) / static_cast<double>(report_.rows.size());
  }
  /// An error of 0 has a level of its own below the scale, and an infinite one lies on the upper edge.
  double y(double error) const {
    if (error == 0) return kHeight - kMargin + kZeroGap;
    const double power = std::clamp<double>(std::log10(error), lowest_, highest_);
    return kTop + (highest_ - power) / (highest_ - lowest_) * (kHeight - kMargin - kTop);
  }
  static std::string rule(std::string_view kind, double level) {
    return strFormat(R"(<line class="{0}" x1="{1}" x2="{2}" y1="{3:.1f}" y2="{3:.1f}"/>)", kind, kMargin,
                     kWidth, level);
  }

  const ComparisonReport& report_;
  int lowest_ = -3;
  int highest_ = 0;
};

std::string tableHtml(const ComparisonReport& report) {
  const TableRows table = comparisonTable(report);
  std::string text = "<table>\n";
  for (size_t i = 0; i < table.size(); ++i) {
    text += i == 0
                ? "<tr>"
                : strFormat(R"(<tr id="row{}" class="{}">)", i - 1, report.parting == i - 1 ? "parting" : "");
    for (size_t column = 0; column < table[i].size(); ++column) {
      text += strFormat("<{0}{1}>{2}</{0}>", i == 0 ? "th" : "td",
                        column < kComparisonTextColumns ? "" : R"( class="number")",
                        escapeHtml(table[i][column]));
    }
    text += "</tr>\n";
  }
  return text + "</table>\n";
}

}  // namespace

std::string comparisonHtml(const ComparisonReport& report) {
  std::string page = strFormat(
      "{}<h1>Relative error by depth</h1>\n<p>A: {}<br>B: {}</p>\n<p>{} The dashed line is that "
      "limit.</p>\n{}",
      kHead, escapeHtml(report.a.title), escapeHtml(report.b.title), escapeHtml(comparisonVerdict(report)),
      Plot(report).svg());
  if (report.parting)
    page +=
        strFormat("<pre>{}</pre>\n", escapeHtml(renderDiagnostic(report.explanation, report.b.file.get())));
  return page + tableHtml(report) + "</html>\n";
}

}  // namespace baton
