// One version of a document after type checking, with the look-ups from text to IR.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/support/pointer_map.h"
#include "project/load.h"

namespace baton::lsp {

using Definition = NameIndex::Definition;

/// A variable or a `%N` of a Relay function.
inline bool isLocal(const Definition& definition) { return definition.kind <= NameKind::Pattern; }

class Checked : public Program {
 public:
  explicit Checked(Program program) : Program(std::move(program)) {}

  const OperatorSet& operators() const { return *config->operators; }

  /// The name that is defined or used at the offset, or null.
  const Definition* definitionAt(uint32_t offset) const;
  /// Where that name is written there. It must exist.
  SourceRange nameRangeAt(uint32_t offset) const;
  std::vector<SourceRange> usesOf(const Definition& definition) const;
  std::span<const NameIndex::Use> usesIn(SourceRange range) const;

  /// What an expression, a binder or a function definition stands for, or null.
  const ExprNode* nodeAt(SyntaxNode written) const;
  Type typeAt(SyntaxNode written) const;
  Type typeOf(const Definition& definition) const;
  /// Empty for no type.
  std::string spell(Type type) const;
  /// The type that this part of a `ty=` comment spells, if it is one.
  Type typeIn(SourceRange comment) const;

 private:
  const ExprNode* nodeWithRange(SourceRange range) const;

  /// Sorted by range; made on first use.
  mutable std::vector<std::pair<SourceRange, const ExprNode*>> nodes_;
  /// A long program has few distinct types, so each is printed or read once.
  mutable PointerMap<std::string> spellings_;
  mutable std::unordered_map<std::string_view, Type> commentedTypes_;
};

}  // namespace baton::lsp
