#include "lsp/commands/invocation.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "core/support/characters.h"
#include "core/support/strings.h"
#include "core/text/printer.h"
#include "lsp/features/describe.h"
#include "lsp/protocol/json.h"
#include "project/files.h"
#include "project/load.h"
#include "project/outputs.h"

namespace baton::lsp {
namespace {

constexpr size_t kMaxNamesShown = 4;
constexpr size_t kMaxShownBytes = 8'000'000;

std::vector<std::string> argumentsOf(const Invocation& invocation) {
  const Command& command = *invocation.command;
  const bool runs = command.kind == CommandKind::Run || command.kind == CommandKind::Benchmark;
  const char* verb = !runs ? "compile" : command.kind == CommandKind::Run ? "run" : "bench";
  std::vector<std::string> arguments{invocation.program, verb, "-", "--output-format=json"};
  const auto add = [&](std::string_view option, std::string_view value) {
    if (!value.empty()) arguments.push_back(strFormat("--{}={}", option, value));
  };
  add("stdin-filename", invocation.source->name());
  add("target", command.target);
  add("emit", command.stage);
  add("output", invocation.output);
  if (!runs) return arguments;
  add("function", invocation.function);
  arguments.insert(arguments.end(),
                   {"--random-inputs", command.kind == CommandKind::Run ? "--stats" : "--profile"});
  return arguments;
}

/// Reads a place as the command line gives it: counted from 1, in code points.
uint32_t offsetOf(const SourceFile& source, const Json& line, const Json& column) {
  const SourceRange range = source.line(std::clamp(line.index(), 1U, source.lineCount()));
  return range.begin +
         offsetOfColumn(source.text().substr(range.begin, range.end - range.begin), column.index());
}

Diagnostics reportedErrors(const Invocation& invocation, const Json& report) {
  const SourceFile& source = *invocation.source;
  Diagnostics errors;
  for (const Json& item : report.isArray() ? report.items() : std::vector<Json>()) {
    if (item["severity"].string() != "error") continue;
    const bool isPlaced =
        item["file"].isString() && item["file"].string() == source.name() && item["line"].isNumber();
    SourceRange range;
    if (isPlaced)
      range = {offsetOf(source, item["line"], item["column"]),
               offsetOf(source, item["end_line"], item["end_column"])};
    errors.push_back({.code = item["code"].string(),
                      .message = item["message"].string(),
                      .range = range.known() ? range : invocation.functionRange});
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

Outcome failure(const Invocation& invocation, const ChildOutcome& child, const Json& report) {
  Diagnostics errors = reportedErrors(invocation, report);
  if (errors.empty())
    errors.push_back(
        {.code = "command-failed", .message = causeOf(child), .range = invocation.functionRange});
  return {.message = strFormat("{} failed: {}", invocation.command->title, errors.front().message),
          .measurements = {.errors = errors}};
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

Outcome runOutcome(const Invocation& invocation, const Json& report) {
  Outcome outcome{.succeeded = true};
  outcome.measurements.valuesAreFromRandomInputs = !report["random"].items().empty();
  for (const Json& value : report["values"].items()) {
    const ValueRange range{realIn(value["min"]), realIn(value["max"]), realIn(value["mean"]),
                           value["nan_count"].integer(), value["infinity_count"].integer()};
    outcome.measurements.values[offsetOf(*invocation.source, value["line"], value["column"])].push_back(
        range);
  }
  const std::string outputs = someOf(report["outputs"].items(), [](const Json& output) {
    return strFormat("{} from {:.4g} to {:.4g}", output["type"].string(), realIn(output["min"]),
                     realIn(output["max"]));
  });
  outcome.message = strFormat("@{} gave {}.{}", invocation.function, outputs.empty() ? "()" : outputs,
                              noteOnRandomValues(report));
  return outcome;
}

Outcome benchmarkOutcome(const Invocation& invocation, const Json& report) {
  const std::vector<Json> kernels = report["kernels"].items();
  Outcome outcome{.succeeded = true,
                  .message = strFormat("@{} takes {} (median), in {}.{}", invocation.function,
                                       describeDuration(report["median_ms"].number()),
                                       counted(kernels.size(), "kernel"), noteOnRandomValues(report))};
  double total = 0;
  for (const Json& kernel : kernels) total += kernel["ms"].number();
  for (const Json& kernel : kernels) {
    std::set<uint32_t> lines;
    for (const Json& line : kernel["lines"].items()) lines.insert(line.index() - 1);
    const double time = kernel["ms"].number();
    for (const uint32_t line : lines) {
      outcome.measurements.kernels.emplace(
          line, KernelTime{kernel["name"].string(), time, total > 0 ? time / total : 0, *lines.begin()});
    }
  }
  return outcome;
}

/// Editors give up on very large files, and nobody reads the weights in them.
void dropLargeMetadata(const std::string& path) {
  if (std::filesystem::file_size(path) <= kMaxShownBytes) return;
  const Program program = checkProgram(readSource(path), {.config = std::make_shared<Config>()});
  if (!hasErrors(program.diagnostics)) writeFile(path, printModule(program.module, {.metadata = false}));
}

}  // namespace

Outcome invoke(const Invocation& invocation, Cancellation& cancellation) {
  if (invocation.command->kind == CommandKind::Compile) {
    // The child takes its output for one that the user named, but the server chose it.
    Outputs outputs;
    outputs.advice = "move it away";
    try {
      outputs.claimUnnamed(invocation.output, FileFormat::Library);
    } catch (const Error& error) {
      return failure(invocation, {.errors = error.what()}, Json());
    }
  }
  const std::filesystem::path folder = std::filesystem::path(invocation.output).parent_path();
  // If this fails, the child says why it cannot write.
  std::error_code ignored;
  if (!folder.empty()) std::filesystem::create_directories(folder, ignored);

  const ChildOutcome child =
      runChild(argumentsOf(invocation), {invocation.source->text(), *invocation.metadata}, cancellation);
  const Json report = Json::parse(child.output).value_or(Json());
  if (child.ending.exitCode != 0) return failure(invocation, child, report);
  if (invocation.command->kind == CommandKind::Run) return runOutcome(invocation, report);
  if (invocation.command->kind == CommandKind::Benchmark) return benchmarkOutcome(invocation, report);
  if (invocation.output.ends_with(".relay")) dropLargeMetadata(invocation.output);
  return {.succeeded = true, .message = strFormat("Wrote {}.", invocation.output)};
}

}  // namespace baton::lsp
