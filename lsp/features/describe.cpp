#include "lsp/features/describe.h"

#include <algorithm>
#include <cmath>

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

std::string describeAttribute(const AttrSpec& attribute) {
  return strFormat("{}={}", attribute.name, attribute.fallback ? printAttrValue(*attribute.fallback) : "…");
}

std::string describeOperator(const OpDef& op) {
  std::vector<std::string> parts;
  for (const ArgSpec& argument : op.args) parts.emplace_back(argument.name);
  for (const AttrSpec& attribute : op.attrs) parts.push_back(describeAttribute(attribute));
  return strFormat("{}({})", op.name, join(parts));
}

std::string describeValues(const ValueRange& values) {
  std::string text = std::isnan(values.mean)
                         ? "no finite value"
                         : strFormat("{:.4g} to {:.4g}, mean {:.4g}", values.min, values.max, values.mean);
  if (values.nanCount > 0) text += strFormat(", {} NaN", values.nanCount);
  if (values.infinityCount > 0) text += strFormat(", {} infinite", values.infinityCount);
  return text;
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

std::string describeTime(const KernelTime& kernel) {
  return strFormat("{} ({:.0f}%)", describeDuration(kernel.milliseconds), 100 * kernel.share);
}

}  // namespace baton::lsp
