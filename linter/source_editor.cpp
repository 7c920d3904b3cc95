#include "linter/source_editor.h"

#include <algorithm>
#include <charconv>

#include "core/analysis/purity.h"
#include "core/syntax/lexical.h"

namespace baton {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

uint32_t skipAhead(std::string_view text, size_t at, std::string_view blanks) {
  return std::min(text.size(), text.find_first_not_of(blanks, at));
}

uint32_t skipBack(std::string_view text, size_t at, std::string_view blanks) {
  return at == 0 ? 0 : text.find_last_not_of(blanks, at - 1) + 1;
}

}  // namespace

std::span<const NameIndex::Use> usesWithin(const NameIndex& names, SourceRange range) {
  const auto firstFrom = [&](uint32_t offset) {
    return std::partition_point(names.uses.begin(), names.uses.end(),
                                [&](const NameIndex::Use& use) { return use.range.begin < offset; });
  };
  return {firstFrom(range.begin), firstFrom(range.end)};
}

bool usesSharedEffect(const NameIndex& names, SourceRange range, Purity& purity) {
  return std::ranges::any_of(usesWithin(names, range), [&](const NameIndex::Use& use) {
    const NameIndex::Definition& used = names.definitions[use.definition];
    return used.kind == NameKind::Graph && used.node && !encloses(range, used.range) &&
           purity.holdsEffects(used.node);
  });
}

SourceRange withAnnotation(const SyntaxTree& syntax, SourceRange range) {
  const SourceRange comment = annotationAfter(syntax.text(), range.end).comment;
  return {range.begin, std::max(range.end, comment.end)};
}

bool SourceEditor::losesComment(const TextEdit& edit) const {
  const std::span<const SourceRange> comments = syntax_.comments();
  auto comment = std::partition_point(comments.begin(), comments.end(),
                                      [&](SourceRange range) { return range.begin < edit.range.begin; });
  for (; comment != comments.end() && comment->begin < edit.range.end; ++comment) {
    const std::string_view text = syntax_.text(*comment);
    const bool isForTools = text.starts_with("/* ty=") || text.starts_with("/* span=") ||
                            (text.starts_with("// baton:") && text.ends_with(']'));
    if (!isForTools && edit.text.find(text) == std::string::npos) return true;
  }
  return false;
}

std::string_view SourceEditor::lineEnding() const {
  const std::string_view text = syntax_.text();
  return text.substr(0, text.find('\n')).ends_with('\r') ? "\r\n" : "\n";
}

TextEdit SourceEditor::erase(SourceRange range) const {
  const std::string_view text = syntax_.text();
  const uint32_t begin = skipBack(text, range.begin, " \t"), end = skipAhead(text, range.end, " \t");
  const uint32_t lineEnd = skipAhead(text, end, "\r");
  if (lineEnd < text.size() && text[lineEnd] != '\n') return {{range.begin, end}, ""};
  const bool startsLine = begin == 0 || text[begin - 1] == '\n';
  return {{begin, startsLine ? std::min<uint32_t>(lineEnd + 1, text.size()) : end}, ""};
}

TextEdit SourceEditor::eraseItem(SourceRange item) const {
  const std::string_view text = syntax_.text();
  item = withAnnotation(item);
  const uint32_t next = skipAhead(text, item.end, kBlanks), previous = skipBack(text, item.begin, kBlanks);
  if (text.substr(next).starts_with(',')) return erase({item.begin, next + 1});
  return text.substr(0, previous).ends_with(',') ? TextEdit{{previous - 1, item.end}, ""} : erase(item);
}

/// A `%N` ignores braces, so one that is bound within the statement may be used after it.
bool SourceEditor::leaksBindings(SourceRange statement) const {
  const SyntaxNode node = syntax_.nodeWithRange(statement);
  if (!node) return true;
  std::unordered_map<uint32_t, uint32_t> usesInside;
  for (const NameIndex::Use& use : usesWithin(program_.names, statement)) ++usesInside[use.definition];
  return std::any_of(usesInside.begin(), usesInside.end(), [&](const auto& entry) {
    const NameIndex::Definition& definition = program_.names.definitions[entry.first];
    return encloses(statement, definition.range) && definition.useCount > entry.second;
  });
}

TextEdits SourceEditor::eraseDefinitions(std::vector<uint32_t> pending,
                                         FunctionRef<bool(const NameIndex::Definition&)> canGo) const {
  const std::vector<NameIndex::Definition>& definitions = program_.names.definitions;
  std::vector<SourceRange> statements;
  std::unordered_map<uint32_t, uint32_t> usesErased;
  while (!pending.empty()) {
    const SourceRange statement = definitions[pending.back()].declaration;
    pending.pop_back();
    if (leaksBindings(statement)) continue;
    statements.push_back(statement);
    for (const NameIndex::Use& use : usesWithin(program_.names, statement)) {
      const NameIndex::Definition& used = definitions[use.definition];
      if (!encloses(statement, used.range) && ++usesErased[use.definition] == used.useCount && canGo(used))
        pending.push_back(use.definition);
    }
  }
  std::sort(statements.begin(), statements.end());
  TextEdits edits;
  for (const SourceRange statement : statements) {
    if (!edits.empty() && statement.end <= edits.back().range.end) continue;
    edits.push_back(erase(statement));
    if (edits.size() > 1)
      edits.back().range.begin = std::max(edits.back().range.begin, edits[edits.size() - 2].range.end);
  }
  return edits;
}

bool SourceEditor::isEverShadowed(SourceRange use) {
  const std::vector<NameIndex::Definition>& definitions = program_.names.definitions;
  if (shadowed_.empty()) {
    shadowed_.resize(definitions.size());
    for (const NameIndex::Definition& definition : definitions) {
      if (definition.previous != NameIndex::kNoDefinition) shadowed_[definition.previous] = true;
    }
  }
  const std::span<const NameIndex::Use> uses = usesWithin(program_.names, use);
  return uses.empty() || shadowed_[uses.front().definition];
}

/// Text that stands for the first argument of `inner` at the place of `outer`.
std::optional<std::string> SourceEditor::operandText(const Call& inner, const ExprNode& outer) {
  const SyntaxNode call = syntaxOf(inner);
  if (!call.is(SyntaxKind::Call) || inner.args().empty()) return std::nullopt;
  const SyntaxNode operand = call.child(1);
  const bool isName = operand.is(SyntaxKind::Local) || operand.is(SyntaxKind::Graph);
  // Anything but a name would be computed twice if it were copied from another statement.
  if (!encloses(outer.range(), inner.range()) && (!isName || isEverShadowed(operand.range())))
    return std::nullopt;
  const std::string text(syntax_.text(withAnnotation(operand.range())));
  const bool isTight = isName || operand.is(SyntaxKind::Call) || operand.is(SyntaxKind::Meta) ||
                       operand.is(SyntaxKind::Parenthesized);
  return isTight ? text : "(" + text + ")";
}

TextEdits SourceEditor::bypass(const ExprNode& outer, const Call& inner, const std::string& before,
                               const std::string& after) {
  const std::optional<std::string> operand = operandText(inner, outer);
  if (!operand) return {};
  const bool alone = before.empty() && after.empty();
  // The operand brings its own `ty=` comment, if it needs one.
  return {{alone ? withAnnotation(outer.range()) : outer.range(), before + *operand + after}};
}

TextEdits SourceEditor::addAttribute(const Call& call, const std::string& text) const {
  const SyntaxNode syntax = syntaxOf(call);
  if (!syntax.is(SyntaxKind::Call) || call.args().empty()) return {};
  return {insertion(withAnnotation(syntax.lastChild().range()).end, ", " + text)};
}

const std::vector<SourceRange>& SourceEditor::usesOf(uint32_t definition) {
  if (uses_.empty()) {
    uses_.resize(program_.names.definitions.size());
    for (const NameIndex::Use& use : program_.names.uses) uses_[use.definition].push_back(use.range);
  }
  return uses_[definition];
}

TextEdits SourceEditor::rename(uint32_t definition, const std::string& token, SourceRange within) {
  TextEdits edits{{program_.names.definitions[definition].range, token}};
  const std::vector<SourceRange>& uses = usesOf(definition);
  for (auto use = std::lower_bound(uses.begin(), uses.end(), SourceRange{within.begin, 0});
       use != uses.end() && use->begin < within.end; ++use)
    edits.push_back({*use, token});
  return edits;
}

std::string SourceEditor::freshToken(const std::string& stem) {
  if (takenTokens_.empty()) {
    for (const NameIndex::Definition& definition : program_.names.definitions) {
      if (definition.kind != NameKind::Graph) takenTokens_.emplace(syntax_.text(definition.range), 1);
    }
  }
  std::string token = stem;
  while (!takenTokens_.emplace(token, 1).second) token = strFormat("{}_{}", stem, ++takenTokens_[stem]);
  return token;
}

std::string SourceEditor::freshGraphToken() {
  if (nextGraphNumber_ == 0) {
    for (const NameIndex::Definition& definition : program_.names.definitions) {
      const std::string_view token = syntax_.text(definition.range);
      uint32_t number = 0;
      if (definition.kind == NameKind::Graph)
        std::from_chars(token.data() + 1, token.data() + token.size(), number);
      nextGraphNumber_ = std::max(nextGraphNumber_, uint64_t{number} + 1);
    }
  }
  return strFormat("%{}", nextGraphNumber_++);
}

}  // namespace baton
