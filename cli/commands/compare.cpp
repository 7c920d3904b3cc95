// `baton compare`: runs two programs, or one under two settings, and finds the first value that differs.
#include <cmath>
#include <cstdlib>

#include "cli/compiling.h"
#include "compiler/inspect/reference_comparison.h"
#include "compiler/inspect/reports.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

/// Each option that holds for the second program alone, and the shared one that it overrides.
constexpr std::pair<const char*, const char*> kOverrides[] = {{"--b-params", "--params"},
                                                              {"--b-target", "--target"},
                                                              {"--b-opt", "-O"},
                                                              {"--b-precision", "--precision"},
                                                              {"--b-fast-math", "--fast-math"}};

std::vector<Option> compareOptions() {
  std::vector<Option> options = compilerOptions({
      {"OTHER", "The program to compare with FILE (default: FILE again, under the --b- options)."},
      {.names = "--inputs",
       .help = "A file of arguments, by name. Repeat it to compare on several inputs.",
       .value = "PATH",
       .repeated = true},
      {"--reference", "Compare with another engine's tensors, by their names, and not with a program.",
       "PATH"},
      {"--random-inputs",
       "Fill the parameters and constants that have no value with repeatable random numbers."},
      {"--threads", "How many threads to use (default: one for each processor).", "N"},
      {"--tolerance", "The relative error above which values differ (default: suited to the dtypes).",
       "ERROR"},
      {"--html", "Also write a page with a plot of the error by depth.", "PATH"},
      forceOption(),
  });
  options.front().help = "The reference program.";
  std::erase_if(options, [](const Option& option) {
    return option.names == "--function" || option.names == "--triple";
  });
  for (const auto& [name, shared] : kOverrides) {
    Option option = *std::find_if(options.begin(), options.end(),
                                  [&](const Option& known) { return known.names == shared; });
    option.names = name;
    option.help = strFormat("As {}, for the second program alone.", shared);
    options.push_back(std::move(option));
  }
  return options;
}

Arguments forSecondProgram(Arguments arguments) {
  bool differs = arguments.has("OTHER");
  for (const auto& [name, shared] : kOverrides) {
    if (!arguments.has(name)) continue;
    arguments.values[shared] = arguments.all(name);
    differs = true;
  }
  if (!differs) throw Error("give a second program, a setting for one such as `--b-opt 0`, or `--reference`");
  return arguments;
}

std::optional<double> tolerance(const Arguments& arguments) {
  if (!arguments.has("--tolerance")) return std::nullopt;
  const std::string text = arguments.text("--tolerance");
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != 0 || !std::isfinite(value) || value < 0)
    throw Error("`--tolerance` must be a number of 0 or more, not `{}`", text);
  return value;
}

ComparedProgram prepare(const Arguments& arguments, const Program& program, Outputs& outputs) {
  std::string title = program.file->name();
  for (const auto& [name, shared] : kOverrides) {
    if (arguments.has(shared))
      title += strFormat(" {}{}", shared,
                         shared == std::string("--fast-math") ? "" : " " + arguments.text(shared));
  }
  if (!program.module.findFunction("main")) throw Error("`{}` has no function `@main`", program.file->name());
  const CompileRequest request = requestOf(arguments, program);
  request.protectInputs(outputs);
  BoundModule bound = bindAndWarn(program.module, request);
  return {title, program.file, onnx::expandOnnx(bound.module, onnx::Bindings::All),
          std::move(bound.settings)};
}

/// The reference may hold the inputs too.
ComparisonReport compareWithReference(const Arguments& arguments, Outputs& outputs) {
  if (arguments.has("OTHER") || arguments.all("--inputs").size() > 1)
    throw Error("`--reference` holds the values of one run, so it takes one program and one file of inputs");
  const std::optional<double> limit = tolerance(arguments);
  const Program program = loadSource(arguments);
  outputs = outputsOf(arguments);
  KeyedTensors reference = readTensors(arguments.text("--reference"), outputs);
  KeyedTensors inputs = readTensors(arguments.text("--inputs", program.config->inputs), outputs);
  ReferenceComparison comparison(prepare(arguments, program, outputs), arguments.text("--reference"),
                                 reference, threadCount(arguments));
  const Inputs given =
      gatherInputs(comparison.signature(), std::array{&inputs, &reference}, missingInputs(arguments));
  for (const Keys& keys : comparison.signature().inputKeys) reference.take(keys);
  warnOfUnusedKeys(inputs.unusedKeys(), "input");
  warnOfUnusedKeys(reference.unusedKeys(), "reference value");
  return comparison.run(given.tensors, limit);
}

ComparisonReport comparePrograms(const Arguments& arguments, Outputs& outputs) {
  const Arguments second = forSecondProgram(arguments);
  const std::optional<double> limit = tolerance(arguments);
  const Program a = loadSource(arguments), b = arguments.has("OTHER") ? loadSource(arguments, "OTHER") : a;
  outputs = outputsOf(arguments);
  Comparison comparison(prepare(arguments, a, outputs), prepare(second, b, outputs), threadCount(arguments));
  for (const std::string& path :
       arguments.has("--inputs") ? arguments.all("--inputs") : std::vector{a.config->inputs}) {
    KeyedTensors inputs = readTensors(path, outputs);
    const auto gather = [&](size_t side) {
      return gatherInputs(comparison.signature(side), std::array{&inputs}, missingInputs(arguments)).tensors;
    };
    const std::vector<Tensor> inputsA = gather(0), inputsB = gather(1);
    warnOfUnusedKeys(inputs.unusedKeys(), "input");
    comparison.run(inputsA, inputsB);
  }
  return comparison.report(limit);
}

int compare(const Arguments& arguments) {
  Outputs outputs;
  const bool hasReference = arguments.has("--reference");
  const ComparisonReport report = (hasReference ? compareWithReference : comparePrograms)(arguments, outputs);
  if (arguments.has("--html")) {
    outputs.claim(arguments.text("--html"), FileFormat::Page);
    writeFile(arguments.text("--html"), comparisonHtml(report));
  }
  writeStandardOutput(wantsJson(arguments) ? comparisonJson(report)
                                           : comparisonText(report, wantsColor(kStandardOutput)));
  return report.outputsAgree() && !(hasReference && report.parting) ? kSuccess : kFindings;
}

}  // namespace

Command compare_command() {
  return {"compare", "Find the first layer whose numbers differ from another program's, build's or engine's.",
          compareOptions(), [](const Arguments& arguments) { return withErrorsAsJson(arguments, compare); }};
}

}  // namespace baton::cli::commands
