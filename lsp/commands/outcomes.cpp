#include "lsp/commands/outcomes.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "core/analysis/cost.h"
#include "core/support/characters.h"
#include "core/support/strings.h"
#include "lsp/features/describe.h"
#include "project/load.h"

namespace baton::lsp {
namespace {

constexpr size_t kMaxNamesShown = 4;
constexpr size_t kMaxRows = 200;

/// Reads a place as the command line gives it: counted from 1, in code points.
uint32_t offsetOf(const SourceFile& source, const Json& line, const Json& column) {
  const SourceRange range = source.line(std::clamp(line.index(), 1U, source.lineCount()));
  return range.begin + offsetOfColumn(source.text(range), column.index());
}

/// `line 3: %1 = sqrt(%0);`, for a line counted from 0.
std::string quoteLine(const SourceFile& source, uint32_t line) {
  constexpr size_t kMaxColumn = 80;
  std::string_view text = source.text(source.line(std::min(line + 1, source.lineCount())));
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  text = text.substr(0, text.find(" /* "));
  const size_t end = offsetOfColumn(text, kMaxColumn);
  return strFormat("line {}: {}{}", line + 1, text.substr(0, end), end < text.size() ? "…" : "");
}

/// The file that an error names; null if it names none that can be read.
std::shared_ptr<const SourceFile> fileOf(const Invocation& invocation, const Json& error) {
  if (!error["file"].isString() || !error["line"].isNumber()) return nullptr;
  const std::string& name = error["file"].string();
  if (name == invocation.source->name()) return invocation.source;
  try {
    return readSource(std::filesystem::absolute(name));
  } catch (const Error&) {
    return nullptr;
  }
}

std::vector<ErrorElsewhere> reportedErrors(const Invocation& invocation, const Json& report) {
  std::vector<ErrorElsewhere> errors;
  std::shared_ptr<const SourceFile> file;
  for (const Json& item : report.isArray() ? report.items() : std::vector<Json>()) {
    if (item["severity"].string() != "error") continue;
    const bool isSameFile =
        file && item["line"].isNumber() && item["file"].isString() && item["file"].string() == file->name();
    if (!isSameFile) file = fileOf(invocation, item);
    SourceRange range;
    if (file)
      range = {offsetOf(*file, item["line"], item["column"]),
               offsetOf(*file, item["end_line"], item["end_column"])};
    errors.push_back({range.known() ? file : invocation.source,
                      {.code = item["code"].string(),
                       .message = item["message"].string(),
                       .range = range.known() ? range : invocation.functionRange}});
  }
  return errors;
}

/// The child's last complaint.
std::string causeOf(const ChildOutcome& child) {
  if (!child.ending.signal.empty()) return "the process was ended by " + child.ending.signal;
  std::string_view text = child.errors;
  if (const size_t last = ('\n' + child.errors).rfind("\nerror: "); last != std::string::npos)
    text.remove_prefix(last + 7);
  return std::string(text.substr(0, text.find_last_not_of('\n') + 1));
}

template <class Describe>
std::string someOf(const std::vector<Json>& items, const Describe& describe) {
  std::vector<std::string> shown;
  for (const Json& item : std::span(items).first(std::min(items.size(), kMaxNamesShown)))
    shown.push_back(describe(item));
  return join(shown) +
         (items.size() > shown.size() ? strFormat(" and {} more", items.size() - shown.size()) : "");
}

std::string noteOnRandomValues(const Json& report) {
  const std::vector<Json> names = report["random"].items();
  if (names.empty()) return "";
  return strFormat(" Random values were made up for {}; name real ones under [run] in baton.toml.",
                   someOf(names, [](const Json& name) { return '%' + name.string(); }));
}

/// JSON has no NaN, so null stands for it.
double realIn(const Json& value) { return value.isNumber() ? value.number() : NAN; }

ValueRange rangeIn(const Json& value) {
  return {realIn(value["min"]), realIn(value["max"]), realIn(value["mean"]), value["nan_count"].integer(),
          value["infinity_count"].integer()};
}

std::string describeOutput(const Json& output) {
  const ValueRange values = rangeIn(output);
  const std::string& type = output["type"].string();
  const std::string nonFinite = describeNonFinite(values);
  if (std::isnan(values.mean))
    return strFormat("{} with {}", type, nonFinite.empty() ? "no elements" : "only " + nonFinite);
  if (nonFinite.empty()) return strFormat("{} from {}", type, describeExtremes(values));
  return strFormat("{} with {}, and the rest from {}", type, nonFinite, describeExtremes(values));
}

/// A NaN that reaches no output may be meant, as under a mask, so only the details tell of that one.
void leadToFirstNan(const Invocation& invocation, const Json& value, const std::vector<Json>& outputs,
                    Outcome& outcome) {
  const SourceFile& source = *invocation.source;
  const uint32_t begin = offsetOf(source, value["line"], value["column"]);
  const uint32_t line = source.lineOf(begin);
  const std::string count = describeNonFinite(rangeIn(value));
  outcome.details.push_back({"First NaN", {{quoteLine(source, line - 1), count, line - 1}}});
  const auto hasNan = [](const Json& output) { return output["nan_count"].integer() > 0; };
  if (std::none_of(outputs.begin(), outputs.end(), hasNan)) return;
  outcome.message += strFormat(" The first NaN is on line {}.", line);
  const size_t wordEnd = std::min(source.text().find_first_of("(:,; \r\n", begin + 1), source.text().size());
  outcome.measurements.errors.push_back(
      {.severity = Severity::Warning,
       .code = "non-finite-value",
       .message = strFormat("the last run's first NaN is here: this value has {}", count),
       .range = {begin, static_cast<uint32_t>(wordEnd)}});
}

void addKernels(const Invocation& invocation, const std::vector<Json>& kernels, Measurements& measurements) {
  const auto workOf = [&](uint32_t line) {
    const auto found = invocation.workByLine.find(line);
    return found == invocation.workByLine.end() ? 0 : found->second;
  };
  double total = 0;
  for (const Json& kernel : kernels) total += kernel["ms"].number();
  for (const Json& kernel : kernels) {
    std::set<uint32_t> lines;
    for (const Json& line : kernel["lines"].items()) lines.insert(line.index() - 1);
    const double time = kernel["ms"].number();
    const auto mainLine = std::max_element(lines.begin(), lines.end(),
                                           [&](uint32_t a, uint32_t b) { return workOf(a) < workOf(b); });
    for (const uint32_t line : lines) {
      measurements.kernels.emplace(
          line, KernelTime{kernel["name"].string(), time, total > 0 ? time / total : 0, *mainLine});
    }
  }
}

}  // namespace

Outcome failure(const Invocation& invocation, const ChildOutcome& child, const Json& report) {
  std::vector<ErrorElsewhere> errors = reportedErrors(invocation, report);
  const std::optional<ErrorElsewhere>& mistake = invocation.configMistake;
  if (errors.empty() && mistake && child.errors.find(mistake->diagnostic.message) != std::string::npos)
    errors = {*mistake};
  if (errors.empty()) {
    errors.push_back(
        {invocation.source,
         {.code = "command-failed", .message = causeOf(child), .range = invocation.functionRange}});
  }
  return failure(invocation, errors);
}

Outcome failure(const Invocation& invocation, const std::vector<ErrorElsewhere>& errors) {
  Outcome outcome;
  DetailList rows{"Errors"};
  for (const ErrorElsewhere& error : errors) {
    const bool isHere = error.file == invocation.source;
    const uint32_t line = error.file->lineOf(error.diagnostic.range.begin);
    const std::string place =
        strFormat("{}:{}", std::filesystem::path(error.file->name()).filename().string(), line);
    if (rows.items.empty()) {
      outcome.message = strFormat("{} failed{}: {}", invocation.command->action(),
                                  isHere ? "" : " at " + place, error.diagnostic.message);
    }
    if (rows.items.size() < kMaxRows)
      rows.items.push_back({error.diagnostic.message, place, line - 1, isHere ? "" : error.file->name()});
    if (isHere) {
      outcome.measurements.errors.push_back(error.diagnostic);
    } else {
      outcome.measurements.errorsElsewhere.push_back(error);
    }
  }
  outcome.details = {std::move(rows)};
  return outcome;
}

Outcome runOutcome(const Invocation& invocation, const Json& report) {
  const std::vector<Json> outputs = report["outputs"].items();
  Outcome outcome{.succeeded = true,
                  .message = strFormat("@{} gave {}.", invocation.function,
                                       outputs.empty() ? "()" : someOf(outputs, describeOutput))};
  outcome.measurements.valuesAreFromRandomInputs = !report["random"].items().empty();
  for (const Json& value : report["values"].items()) {
    const uint32_t offset = offsetOf(*invocation.source, value["line"], value["column"]);
    outcome.measurements.values[offset].push_back(rangeIn(value));
    if (value["first_nan"].flag()) leadToFirstNan(invocation, value, outputs, outcome);
  }
  DetailList rows{"Outputs"};
  for (const Json& output : std::span(outputs).first(std::min(outputs.size(), kMaxRows))) {
    rows.items.push_back({strFormat("{}: {}", output["name"].string(), output["type"].string()),
                          describeValues(rangeIn(output))});
  }
  outcome.details.push_back(std::move(rows));
  outcome.message += noteOnRandomValues(report);
  return outcome;
}

Outcome benchmarkOutcome(const Invocation& invocation, const Json& report) {
  const std::vector<Json> kernels = report["kernels"].items();
  Outcome outcome{.succeeded = true,
                  .message = strFormat("@{} takes {} (median), in {}.", invocation.function,
                                       describeDuration(report["median_ms"].number()),
                                       counted(kernels.size(), "kernel"))};
  addKernels(invocation, kernels, outcome.measurements);
  DetailList rows{"Slowest lines"};
  for (const LineTime& time : outcome.measurements.lineTimes()) {
    const std::string spent = describeTime(time.milliseconds, time.share);
    if (rows.items.empty())
      outcome.message += strFormat(" The slowest is line {}, with {}.", time.line + 1, spent);
    if (rows.items.size() == kMaxRows) break;
    rows.items.push_back({strFormat("{} on {}", spent, quoteLine(*invocation.source, time.line)),
                          join(time.kernels), time.line});
  }
  if (!rows.items.empty()) outcome.details.push_back(std::move(rows));
  outcome.message += noteOnRandomValues(report);
  return outcome;
}

Outcome compileOutcome(const Invocation& invocation, const Json& report) {
  const auto size = [&](std::string_view key) { return quantityText(report[key].number(), "B"); };
  const std::string sizes = strFormat("code {}, weights {}, workspace {}", size("code_bytes"),
                                      size("weight_bytes"), size("workspace_bytes"));
  const std::string& header = report["header"].string();
  return {.succeeded = true,
          .message = strFormat("Wrote {}.", invocation.output),
          .details = {{"Written", {{invocation.output, sizes}, {header, "its C header", 0, header}}}}};
}

}  // namespace baton::lsp
