#include "lsp/features/rename.h"

#include <algorithm>

#include "core/analysis/purity.h"
#include "core/ir/extent_text.h"
#include "core/syntax/lexical.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/refactor/keep_weight.h"
#include "lsp/refactor/refactor.h"

namespace baton::lsp {
namespace {

const Definition& renamable(Document& document, uint32_t offset) {
  const Definition* name = document.checked().definitionAt(offset);
  if (!name) throw Error("only names that this file defines can be renamed");
  return *name;
}

bool isNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool isExtentName(std::string_view text) {
  const std::optional<Extent> extent = isIdentifier(text) ? parseExtent(text) : std::nullopt;
  return extent && extent->name().str() == text;
}

/// The new name as it will be written.
std::string tokenFor(const Definition& name, std::string_view given) {
  const char sigil = name.kind == NameKind::Global                  ? '@'
                     : isLocal(name) || name.kind == NameKind::Loop ? '%'
                                                                    : '\0';
  const std::string_view bare = given.substr(sigil && given.starts_with(sigil));
  const std::string token = sigil ? sigil + std::string(bare) : std::string(bare);
  const bool valid =
      name.kind == NameKind::Extent ? isExtentName(bare)
      : !sigil ? isIdentifier(bare)
               : token == spellName(sigil, nameIn(token)) || (name.kind == NameKind::Graph && isNumber(bare));
  if (!valid) throw Error("`{}` cannot be used as this name", given);
  return token;
}

bool isTypeName(const Definition& name) {
  return name.kind == NameKind::DataType || name.kind == NameKind::TypeParameter;
}

void checkNoClash(Document& document, const Definition& name, std::string_view token) {
  for (const Definition& other : document.checked().names.definitions) {
    if (document.text(other.range) != token || isTypeName(other) != isTypeName(name)) continue;
    if ((other.kind == NameKind::Extent) != (name.kind == NameKind::Extent)) continue;
    if (other.kind == NameKind::Graph || overlaps(other.scope, name.scope) ||
        name.declaration.contains(other.range.begin)) {
      throw Error("`{}` is already defined on line {}", token,
                  document.lines().lineOf(other.range.begin) + 1);
    }
  }
}

/// Whether every use stands for the same definition in both.
bool resolvesAlike(const NameIndex& before, const NameIndex& after) {
  if (before.uses.size() != after.uses.size() || before.definitions.size() != after.definitions.size())
    return false;
  std::vector<uint32_t> partner(before.definitions.size(), NameIndex::kNoDefinition);
  for (size_t at = 0; at < before.uses.size(); ++at) {
    uint32_t& known = partner[before.uses[at].definition];
    if (known == NameIndex::kNoDefinition) known = after.uses[at].definition;
    if (known != after.uses[at].definition ||
        after.definitions[known].useCount != before.definitions[before.uses[at].definition].useCount)
      return false;
  }
  return true;
}

/// Only a `let` can have a name. It is computed where it stands, so its value must not mind being moved.
void turnIntoLet(Document& document, const Definition& name, TextEdit& binder) {
  const Checked& checked = document.checked();
  if (name.node && !Purity(checked.module).isPure(name.node))
    throw Error("naming this binding would change when its effects happen");
  binder.text.insert(0, "let ");
}

}  // namespace

SourceRange renameRangeAt(Document& document, uint32_t offset) {
  renamable(document, offset);
  return document.checked().nameRangeAt(offset);
}

std::vector<TextEdit> renameAt(Document& document, uint32_t offset, std::string_view newName) {
  const Checked& checked = document.checked();
  const Definition& name = renamable(document, offset);
  if (newName == document.text(name.range)) return {};
  const std::string token = tokenFor(name, newName);
  if (token == document.text(name.range)) return {};
  checkNoClash(document, name, token);

  std::vector<TextEdit> edits{{name.range, token}};
  if (name.kind == NameKind::Graph && !isNumber(nameIn(token))) turnIntoLet(document, name, edits[0]);
  for (const SourceRange use : checked.usesOf(name)) edits.push_back({use, token});
  if (!resolvesAlike(checked.names, tryEdits(document, edits).checked().names)) {
    throw Error("`{}` would change what another name stands for", token);
  }
  if (name.kind == NameKind::Parameter) keepWeightBound(document, name, edits);
  return edits;
}

}  // namespace baton::lsp
