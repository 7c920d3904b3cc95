#include "project/directives.h"

#include <algorithm>
#include <optional>

#include "core/support/characters.h"
#include "core/syntax/lexical.h"
#include "core/syntax/sweep.h"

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

bool isList(SyntaxNode node) {
  return node.is(SyntaxKind::File) || node.is(SyntaxKind::Block) || node.is(SyntaxKind::Chain);
}

const SyntaxRecord* firstRecordFrom(const SyntaxTree& syntax, uint32_t offset) {
  const std::span<const SyntaxRecord> records = syntax.records();
  return std::partition_point(records.data() + 1, records.data() + records.size(),
                              [&](const SyntaxRecord& record) { return record.range.begin < offset; });
}

/// Without its ending.
SourceRange lineAround(std::string_view text, uint32_t offset) {
  const size_t begin = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  const size_t end = std::min(text.find('\n', offset), text.size());
  return {static_cast<uint32_t>(std::max(begin, markLength(text))), static_cast<uint32_t>(end)};
}

/// The line, and whatever starts on it from `code` on.
SourceRange reachAhead(const SyntaxTree& syntax, SourceRange line, uint32_t code) {
  SourceRange scope{line.begin, line.end + 1};
  const SyntaxRecord* end = firstRecordFrom(syntax, line.end);
  for (const SyntaxRecord* record = firstRecordFrom(syntax, code); record < end;) {
    const bool opensList = isList({&syntax, record});
    if (!opensList) scope.end = std::max(scope.end, record->range.end);
    record += opensList ? 1 : record->size;
  }
  return scope;
}

/// The line, and whatever ends on it.
SourceRange reachBack(SyntaxSweep& sweep, SourceRange line) {
  SyntaxNode parent;
  for (const SyntaxNode node : sweep.advanceTo(line.begin)) {
    // A function's name belongs to its signature, however many lines that takes.
    if (!isList(node) && node.range().end > line.begin && node.range().end <= line.end)
      return {(node.is(SyntaxKind::Signature) ? parent : node).range().begin, line.end + 1};
    parent = node;
  }
  return {line.begin, line.end + 1};
}

/// The scope is left unknown, unless the comment itself names it.
std::optional<Directive> parseDirective(std::string_view text, SourceRange comment) {
  std::string_view words = text.substr(comment.begin, comment.end - comment.begin);
  if (!consume(words, "//")) return std::nullopt;
  if (consume(words, "expected-error:"))
    return Directive{Directive::Kind::ExpectedError, comment, codesIn(words, text)};
  if (!consume(words, "baton:") || !consume(words, "ignore")) return std::nullopt;
  Directive directive{Directive::Kind::Ignore, comment};
  if (consume(words, "-file")) directive.scope = kWholeFile;
  if (consume(words, "[")) directive.codes = codesIn(words, text);
  return directive;
}

Diagnostic unmet(const Setting& code) {
  return {.code = "unmet-expectation",
          .message = strFormat("the error `{}` is expected here, but there is none", code.text),
          .range = code.range,
          .help = "put the comment on the line of the error, on the line before, or at the head of the file"};
}

uint32_t startOfDefinitions(const SyntaxTree& syntax) {
  for (const SyntaxNode node : syntax.root()) {
    if (!node.is(SyntaxKind::Header)) return node.range().begin;
  }
  return syntax.text().size();
}

}  // namespace

std::vector<Directive> findDirectives(const SyntaxTree& syntax) {
  const std::string_view text = syntax.text();
  std::vector<Directive> directives;
  // The reach of a comment on a line of its own, which those that follow before any code share.
  uint32_t nextStatement = startOfDefinitions(syntax);
  SourceRange nextLine, ahead = kWholeFile;
  SyntaxSweep sweep(syntax);
  for (const SourceRange comment : syntax.comments()) {
    std::optional<Directive> directive = parseDirective(text, comment);
    if (!directive) continue;
    const SourceRange line = lineAround(text, comment.begin);
    const bool followsCode = text.find_first_not_of(kBlanks, line.begin) < comment.begin;
    if (!followsCode && comment.begin > nextStatement) {
      nextStatement = skipBlanksAndComments(text, comment.end);
      nextLine = lineAround(text, nextStatement);
      ahead = reachAhead(syntax, nextLine, nextStatement);
    }
    if (!directive->scope.known()) directive->scope = followsCode ? reachBack(sweep, line) : ahead;
    directive->line = followsCode ? line : nextLine;
    directives.push_back(std::move(*directive));
  }
  return directives;
}

std::pair<size_t, size_t> recordsIn(const SyntaxTree& syntax, SourceRange scope) {
  const SyntaxRecord* first = syntax.records().data();
  return {firstRecordFrom(syntax, scope.begin) - first, firstRecordFrom(syntax, scope.end) - first};
}

void applyExpectations(const Program& program, Diagnostics& diagnostics) {
  sortByPlace(diagnostics);
  std::vector<bool> expected(diagnostics.size());
  Diagnostics left;
  for (const Directive& directive : findDirectives(*program.syntax)) {
    if (directive.kind != Directive::Kind::ExpectedError) continue;
    const auto isEarlier = [&](const Diagnostic& diagnostic) {
      return diagnostic.range.begin < directive.scope.begin;
    };
    const size_t first =
        std::partition_point(diagnostics.begin(), diagnostics.end(), isEarlier) - diagnostics.begin();
    for (const Setting& code : directive.codes) {
      bool met = false;
      for (size_t i = first; i < diagnostics.size() && directive.scope.contains(diagnostics[i].range.begin);
           ++i) {
        if (diagnostics[i].code == code.text) expected[i] = met = true;
      }
      if (!met) left.push_back(unmet(code));
    }
  }
  for (size_t i = 0; i < diagnostics.size(); ++i) {
    if (!expected[i]) left.push_back(std::move(diagnostics[i]));
  }
  diagnostics = std::move(left);
  sortByPlace(diagnostics);
}

}  // namespace baton
