#include "lsp/features/describe.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/value_summary.h"
#include "core/support/strings.h"
#include "core/text/printer.h"

namespace baton::lsp {
namespace {

/// More backticks than the text has in a row.
std::string fenceFor(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

}  // namespace

std::string codeSpan(std::string_view text) {
  std::string line(text);
  std::replace_if(
      line.begin(), line.end(), [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  const std::string fence = fenceFor(line, 1);
  return strFormat("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", line);
}

std::string codeBlock(std::string_view text) {
  return strFormat("{0}relay\n{1}\n{0}", fenceFor(text, 3), text);
}

std::string plainText(std::string_view markdown) {
  std::string text;
  while (true) {
    const size_t open = markdown.find('`');
    const size_t begin = markdown.find_first_not_of('`', open);
    if (begin == std::string_view::npos) break;
    const std::string_view fence = markdown.substr(open, begin - open);
    const size_t close = markdown.find(fence, begin);
    if (close == std::string_view::npos) break;
    std::string_view code = markdown.substr(begin, close - begin);
    if (code.starts_with("relay\n")) code.remove_prefix(code.find('\n'));
    // A longer fence is set off by a space or a line break on each side.
    if (fence.size() > 1 && code.size() > 1) code = code.substr(1, code.size() - 2);
    text.append(markdown.substr(0, open)).append(code);
    markdown.remove_prefix(close + fence.size());
  }
  return text.append(markdown);
}

std::string describeAttribute(const AttrSpec& attribute) {
  return strFormat("{}={}", attribute.name, attribute.fallback ? printAttrValue(*attribute.fallback) : "…");
}

std::string describeOperator(const OpDef& op) {
  std::vector<std::string> parts;
  for (const ArgSpec& argument : op.args) parts.emplace_back(argument.name);
  for (const AttrSpec& attribute : op.attrs) parts.push_back(describeAttribute(attribute));
  return strFormat("{}({})", op.name, join(parts));
}

std::string describeNonFinite(const ValueRange& values) {
  std::vector<std::string> counts;
  if (values.nanCount > 0) counts.push_back(strFormat("{} NaN", values.nanCount));
  if (values.infinityCount > 0) counts.push_back(strFormat("{} infinite", values.infinityCount));
  return join(counts);
}

std::string describeExtremes(const ValueRange& values) {
  return std::isnan(values.mean) ? "no finite value" : strFormat("{:.4g} to {:.4g}", values.min, values.max);
}

std::string describeValues(const ValueRange& values) {
  std::string text = describeExtremes(values);
  if (!std::isnan(values.mean)) text += strFormat(", mean {:.4g}", values.mean);
  const std::string others = describeNonFinite(values);
  return others.empty() ? text : text + ", " + others;
}

std::string describeValues(const Tensor& tensor) {
  ValueSummary summary;
  summary.add(tensor);
  return describeValues(
      ValueRange{summary.least, summary.greatest, summary.mean(), summary.nans, summary.infinities});
}

std::string describeValues(std::span<const ValueRange> fields) {
  constexpr size_t kMaxFields = 4;
  std::vector<std::string> parts;
  for (const ValueRange& field : fields.first(std::min(fields.size(), kMaxFields)))
    parts.push_back(describeValues(field));
  if (fields.size() > kMaxFields) parts.emplace_back("…");
  return join(parts, "; ");
}

std::string describeDuration(double milliseconds) {
  return milliseconds < 1 ? strFormat("{:.1f} µs", 1000 * milliseconds)
                          : strFormat("{:.2f} ms", milliseconds);
}

std::string describeTime(double milliseconds, double share) {
  return strFormat("{} ({:.0f}%)", describeDuration(milliseconds), 100 * share);
}

}  // namespace baton::lsp
