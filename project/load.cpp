#include "project/load.h"

#include <algorithm>
#include <limits>

#include "core/passes/rewrite/written_order.h"
#include "core/syntax/lexical.h"
#include "core/text/standard_library.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"
#include "project/files.h"
#include "project/model_files.h"

namespace baton {
namespace {

Program emptyProgram(std::shared_ptr<const SourceFile> file, const LoadOptions& options) {
  std::shared_ptr<const Config> config =
      options.config ? options.config : ConfigFinder().forFile(file->name());
  return {.file = std::move(file), .config = std::move(config)};
}

/// Text that could not be read leaves names undefined and types open, which are no mistakes of their own.
void dropEchoesOfSyntaxErrors(Diagnostics& diagnostics) {
  std::erase_if(diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.code == "cannot-infer"; });
}

void readAndInfer(Program& program, std::shared_ptr<const Metadata> metadata, const Module* library,
                  const LoadOptions& options) {
  const OperatorSet* operators = program.config->operators;
  ReadResult read =
      readModule(program.file, program.syntax, std::move(metadata),
                 {.operators = operators, .library = library, .indexNames = options.indexNames});
  Inferred inferred = inferTypes(read.module, {.unusedBindings = true, .operators = operators});
  if (hasErrors(read.diagnostics)) dropEchoesOfSyntaxErrors(inferred.diagnostics);
  program.module = std::move(inferred.module);
  program.names = std::move(read.names);
  program.diagnostics = std::move(read.diagnostics);
  program.diagnostics.insert(program.diagnostics.end(), inferred.diagnostics.begin(),
                             inferred.diagnostics.end());
  sortByPlace(program.diagnostics);
  nameNodes(program.module, program.diagnostics);
}

}  // namespace

void sortByPlace(Diagnostics& diagnostics) {
  std::stable_sort(diagnostics.begin(), diagnostics.end(),
                   [](const Diagnostic& a, const Diagnostic& b) { return a.range.begin < b.range.begin; });
}

bool isModel(const Program& program) {
  const Function* main = program.module.findFunction("main");
  return isModelFile(program.file->name()) || (main && main->attrs.find(kOpsets));
}

std::shared_ptr<const SourceFile> readSource(const std::string& path, const std::string& stdinName) {
  if (isModelFile(path)) return openModelFile(path)->text;
  const std::string name = path == "-" && !stdinName.empty() ? stdinName : path;
  // Offsets have 32 bits.
  constexpr size_t kMostBytes = std::numeric_limits<uint32_t>::max() - 1;
  std::string text = path == "-" ? readStandardInput(kMostBytes) : readFile(path, kMostBytes);
  return std::make_shared<SourceFile>(name, std::move(text));
}

Program checkProgram(std::shared_ptr<const SourceFile> file, const LoadOptions& options) {
  Program program = emptyProgram(std::move(file), options);
  const std::string_view text = program.file->text();
  const size_t cut = programLength(text);
  program.syntax = std::make_shared<SyntaxTree>(std::string(text.substr(0, cut)));
  readAndInfer(program, readMetadata(text.substr(cut), program.file), standardLibraryFor(*program.syntax),
               options);
  return program;
}

Program checkProgram(std::shared_ptr<const SourceFile> file, std::shared_ptr<const SyntaxTree> syntax,
                     std::shared_ptr<const Metadata> metadata, const LoadOptions& options) {
  Program program = emptyProgram(std::move(file), options);
  program.syntax = std::move(syntax);
  readAndInfer(program, std::move(metadata), &standardLibrary(), options);
  return program;
}

Program loadProgram(std::shared_ptr<const SourceFile> file, const LoadOptions& options) {
  return requireSound(checkProgram(std::move(file), options));
}

Program requireSound(Program program) {
  if (hasErrors(program.diagnostics)) throw ProgramError(std::move(program.diagnostics), program.file);
  program.module = withWrittenOrder(std::move(program.module), *program.syntax);
  return program;
}

}  // namespace baton
