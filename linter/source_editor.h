// The text edits that fixes are made of.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/support/function_ref.h"
#include "project/load.h"

namespace baton {

class Purity;

using TextEdits = std::vector<TextEdit>;

inline bool encloses(SourceRange outer, SourceRange inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

/// The uses that start within the range.
std::span<const NameIndex::Use> usesWithin(const NameIndex& names, SourceRange range);

/// Whether the range uses a `%N` from outside it that has an effect. Such a value is computed at its first
/// use, so moving or deleting the range may change the order of effects.
bool usesSharedEffect(const NameIndex& names, SourceRange range, Purity& purity);

/// The range, with the `ty=` comment that follows it.
SourceRange withAnnotation(const SyntaxTree& syntax, SourceRange range);

inline TextEdit insertion(uint32_t offset, std::string text) { return {{offset, offset}, std::move(text)}; }
inline TextEdits wrapping(SourceRange range, std::string before, std::string after) {
  return {insertion(range.begin, std::move(before)), insertion(range.end, std::move(after))};
}

/// Where no sound edit can be made, these give none. Definitions are positions in the program's `NameIndex`.
class SourceEditor {
 public:
  explicit SourceEditor(const Program& program) : program_(program), syntax_(*program.syntax) {}

  SyntaxNode syntaxOf(const ExprNode& node) const { return syntax_.nodeWithRange(node.range()); }
  SourceRange withAnnotation(SourceRange range) const { return baton::withAnnotation(syntax_, range); }
  /// Whether an edit takes away a comment other than a `ty=` or `span=` one.
  bool losesComment(const TextEdit& edit) const;
  std::string_view lineEnding() const;

  /// Deletes the range with the blanks after it, or its whole lines if nothing else is on them.
  TextEdit erase(SourceRange range) const;
  /// Deletes an item of a list together with one of its commas.
  TextEdit eraseItem(SourceRange item) const;
  /// Deletes these bindings or functions, and those that only they used, for as long as `canGo` allows.
  TextEdits eraseDefinitions(std::vector<uint32_t> pending,
                             FunctionRef<bool(const NameIndex::Definition&)> canGo) const;

  /// Replaces `outer` by the first argument of `inner`, which may be the same call, between `before` and
  /// `after`.
  TextEdits bypass(const ExprNode& outer, const Call& inner, const std::string& before = "",
                   const std::string& after = "");

  /// Adds text such as `axis=1` after the last argument or attribute.
  TextEdits addAttribute(const Call& call, const std::string& text) const;

  /// Gives the definition this token as its name, and so each of its uses that starts in `within`.
  TextEdits rename(uint32_t definition, const std::string& token, SourceRange within = {0, ~0U});
  /// `stem`, or that with a number, such that no definition has it and it was not given before.
  std::string freshToken(const std::string& stem);
  std::string freshGraphToken();

 private:
  std::optional<std::string> operandText(const Call& inner, const ExprNode& outer);
  bool leaksBindings(SourceRange statement) const;
  const std::vector<SourceRange>& usesOf(uint32_t definition);
  bool isEverShadowed(SourceRange use);

  const Program& program_;
  const SyntaxTree& syntax_;
  // These are built when first needed.
  std::vector<std::vector<SourceRange>> uses_;
  std::vector<bool> shadowed_;
  std::unordered_map<std::string, size_t> takenTokens_;
  uint64_t nextGraphNumber_ = 0;
};

}  // namespace baton
