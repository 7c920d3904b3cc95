#include "lsp/commands/resizing.h"

#include <algorithm>

#include "core/ir/extent.h"
#include "core/support/line_diff.h"
#include "core/support/split.h"
#include "core/support/strings.h"
#include "core/syntax/lexical.h"
#include "formats/export/export.h"
#include "formatter/formatter.h"
#include "lsp/graph/weight_values.h"

namespace baton::lsp {
namespace {

/// An edit that replaces the metadata travels to the editor and back as JSON.
constexpr size_t kMostMetadataBytes = 64'000'000;

/// The tensors that `@main` takes, less its weights. With no file of weights to tell, that is the first.
std::vector<const Var*> inputsOf(Document& document) {
  const Function* main = document.checked().module.findFunction("main");
  if (!main) return {};
  const WeightValues weights(document.checked(), document.weightsPath());
  std::vector<const Var*> inputs;
  for (const Expr& param : main->params()) {
    if (param->type().isTensor() && param->type().rank() > 0 && !weights.isStored(*param))
      inputs.push_back(&param->as<Var>());
  }
  if (document.weightsPath().empty() && !inputs.empty()) inputs.resize(1);
  return inputs;
}

std::string spellSize(const Var& input, const Shape& shape) {
  std::string text = input.name;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    text += (axis == 0 ? '=' : ',') + Extent::ofDim(shape[axis]).str();
  return text;
}

std::string joinSizes(const std::vector<std::string>& sizes) { return join(sizes, "; "); }

std::vector<std::string_view> linesOf(const SourceFile& file) {
  std::vector<std::string_view> lines;
  for (uint32_t number = 1; number <= file.lineCount(); ++number)
    lines.push_back(file.text(file.line(number)));
  return lines;
}

/// The comments that start in the range, other than `ty=` and `span=` ones, each on a line of its own.
std::string commentsIn(const SyntaxTree& syntax, SourceRange range, std::string_view indent) {
  const std::span<const SourceRange> all = syntax.comments();
  std::string text;
  for (auto comment = std::ranges::lower_bound(all, range.begin, {}, &SourceRange::begin);
       comment != all.end() && comment->begin < range.end; ++comment) {
    if (!annotationAfter(syntax.text(), comment->begin).comment.known())
      text += strFormat("{}{}\n", indent, syntax.text(*comment));
  }
  return text;
}

std::vector<TextEdit> editsByLine(const SyntaxTree& syntax, std::string_view wanted) {
  const SourceFile before("", std::string(syntax.text())), after("", std::string(wanted));
  const auto span = [](const SourceFile& file, size_t first, size_t end) {
    const auto startOf = [&](size_t line) {
      return line < file.lineCount() ? file.line(line + 1).begin : static_cast<uint32_t>(file.text().size());
    };
    return SourceRange{startOf(first), startOf(end)};
  };
  std::vector<TextEdit> edits;
  for (const LineChange& change : changedLines(linesOf(before), linesOf(after))) {
    const SourceRange old = span(before, change.begin.before, change.end.before);
    const std::string_view lines = before.text(old), indent = lines.substr(0, lines.find_first_not_of(" \t"));
    TextEdit edit{old, commentsIn(syntax, old, indent)};
    edit.text += after.text(span(after, change.begin.after, change.end.after));
    if (edit.text != lines) edits.push_back(std::move(edit));
  }
  return edits;
}

}  // namespace

std::string currentSizes(Document& document) {
  std::vector<std::string> sizes;
  for (const Var* input : inputsOf(document)) sizes.push_back(spellSize(*input, input->type().shape()));
  return joinSizes(sizes);
}

std::string sizesWithOpenBatch(Document& document) {
  const std::vector<const Var*> inputs = inputsOf(document);
  const int64_t batch = inputs.empty() ? kAnyDim : inputs.front()->type().shape().front();
  std::vector<std::string> sizes;
  for (const Var* input : inputs) {
    Shape shape = input->type().shape();
    if (batch < 0 || shape.front() != batch) continue;
    shape.front() = Extent::named("batch").dim();
    sizes.push_back(spellSize(*input, shape));
  }
  return joinSizes(sizes);
}

Rewrite withSizes(Document& document, const std::string& sizes) {
  const std::string& oldMetadata = *document.buffer().tail();
  if (oldMetadata.size() > kMostMetadataBytes)
    throw Error("this file holds too many weights to be rewritten in the editor; use `baton export --shape`");
  const Program program = requireSound(document.checked());
  ExportRequest request{.config = program.config, .weightsPath = document.weightsPath()};
  for (const std::string& size : splitText(sizes, ';')) {
    if (const size_t start = size.find_first_not_of(' '); start != std::string::npos)
      addGivenSize(request.shapes, size.substr(start, size.find_last_not_of(' ') + 1 - start),
                   SizeNames::Allowed);
  }
  const std::string text = exportText(program.module, request).text;
  const FormattedFile wanted = formatFile(text, {.lineWidth = program.config->lineWidth});
  Rewrite rewrite{editsByLine(document.syntax(), wanted.program)};
  if (wanted.metadata != oldMetadata) rewrite.metadata = wanted.metadata;
  return rewrite;
}

}  // namespace baton::lsp
