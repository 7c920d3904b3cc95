#include "lsp/commands/invocation.h"

#include <filesystem>

#include "core/support/strings.h"
#include "core/text/printer.h"
#include "lsp/commands/outcomes.h"
#include "project/files.h"
#include "project/load.h"
#include "project/outputs.h"

namespace baton::lsp {
namespace {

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
  add("params", invocation.weights);
  add("target", command.target);
  add("emit", command.stage);
  add("output", invocation.output);
  if (!runs) return arguments;
  add("function", invocation.function);
  arguments.insert(arguments.end(),
                   {"--random-inputs", command.kind == CommandKind::Run ? "--stats" : "--profile"});
  return arguments;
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
  if (invocation.command->kind == CommandKind::Compile) return compileOutcome(invocation, report);
  if (invocation.output.ends_with(".relay")) dropLargeMetadata(invocation.output);
  return {.succeeded = true, .message = strFormat("Wrote {}.", invocation.output)};
}

}  // namespace baton::lsp
