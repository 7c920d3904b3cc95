#include "project/directives.h"

#include <algorithm>

#include "core/syntax/lexical.h"

namespace baton {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr SourceRange kWholeFile{0, ~0U};

std::string_view withoutLeadingBlanks(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(kBlanks)));
}

/// Takes the word, and the blanks after it, off the front of the text if it is there.
bool consume(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text = withoutLeadingBlanks(text.substr(word.size()));
  return true;
}

/// The words of a list with commas; whatever follows it is the writer's own remark.
std::vector<Setting> codesIn(std::string_view list, std::string_view file) {
  std::vector<Setting> codes;
  do {
    const std::string_view code = list.substr(0, list.find_first_of(",] \t\r"));
    const auto begin = static_cast<uint32_t>(code.data() - file.data());
    if (!code.empty())
      codes.push_back({std::string(code), {begin, begin + static_cast<uint32_t>(code.size())}});
    consume(list, code);
  } while (consume(list, ","));
  return codes;
}

uint32_t nextCode(std::string_view text, size_t at) {
  for (;;) {
    at = std::min(text.size(), text.find_first_not_of(kBlanks, at));
    if (!text.substr(at).starts_with("//") && !text.substr(at).starts_with("/*")) return at;
    at = skipCommentOrString(text, at);
  }
}

/// The line, and whatever starts on it (looking ahead) or ends on it (looking back).
SourceRange reachOfLine(const Program& program, uint32_t offset, bool ahead) {
  const SourceRange line = program.file->line(program.file->lineOf(offset));
  SourceRange scope{line.begin, line.end + 1};
  const std::string_view text = program.syntax->text();
  const uint32_t first = nextCode(text, line.begin);
  // Only a line that starts by closing a bracket can end a longer statement; this spares the others the
  // search.
  if (!ahead && text.substr(first, 1).find_first_of(")]}") != 0) return scope;
  for (const SyntaxNode node : program.syntax->pathTo(first)) {
    if (node.is(SyntaxKind::File) || node.is(SyntaxKind::Block) || node.is(SyntaxKind::Chain)) continue;
    if (ahead && node.range().begin >= line.begin) scope.end = std::max(scope.end, node.range().end);
    if (!ahead && node.range().end <= line.end) scope.begin = std::min(scope.begin, node.range().begin);
  }
  return scope;
}

SourceRange scopeOf(const Program& program, SourceRange comment, uint32_t firstDefinition) {
  const SourceFile& file = *program.file;
  const std::string_view text = program.syntax->text();
  const SourceRange line = file.line(file.lineOf(comment.begin));
  if (nextCode(text, line.begin) < comment.begin) return reachOfLine(program, comment.begin, false);
  return comment.begin < firstDefinition ? kWholeFile
                                         : reachOfLine(program, nextCode(text, comment.end), true);
}

uint32_t startOfDefinitions(const SyntaxTree& syntax) {
  for (const SyntaxNode node : syntax.root()) {
    if (!node.is(SyntaxKind::Header)) return node.range().begin;
  }
  return syntax.text().size();
}

}  // namespace

std::vector<Directive> findDirectives(const Program& program) {
  if (!program.syntax) return {};
  const std::string_view text = program.syntax->text();
  std::vector<Directive> directives;
  for (const SourceRange comment : program.syntax->comments()) {
    std::string_view words = program.syntax->text(comment);
    if (!consume(words, "//")) continue;
    Directive directive{Directive::Kind::ExpectedError, comment};
    if (consume(words, "expected-error:")) {
      directive.codes = codesIn(words, text);
    } else if (consume(words, "baton:") && consume(words, "ignore")) {
      directive.kind = Directive::Kind::Ignore;
      if (consume(words, "-file")) directive.scope = kWholeFile;
      if (consume(words, "[")) directive.codes = codesIn(words, text);
    } else {
      continue;
    }
    if (!directive.scope.known())
      directive.scope = scopeOf(program, comment, startOfDefinitions(*program.syntax));
    directives.push_back(std::move(directive));
  }
  return directives;
}

void applyExpectations(const Program& program, Diagnostics& diagnostics) {
  const Diagnostics found = diagnostics;
  for (const Directive& directive : findDirectives(program)) {
    if (directive.kind != Directive::Kind::ExpectedError) continue;
    for (const Setting& code : directive.codes) {
      const auto isExpected = [&](const Diagnostic& diagnostic) {
        return diagnostic.code == code.text && directive.scope.contains(diagnostic.range.begin);
      };
      std::erase_if(diagnostics, isExpected);
      if (std::any_of(found.begin(), found.end(), isExpected)) continue;
      diagnostics.push_back(
          {.code = "unmet-expectation",
           .message = strFormat("the error `{}` is expected here, but there is none", code.text),
           .range = code.range,
           .help =
               "put the comment on the line of the error, on the line before, or at the head of the file"});
    }
  }
  sortByPlace(diagnostics);
}

}  // namespace baton
