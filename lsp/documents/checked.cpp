#include "lsp/documents/checked.h"

#include <algorithm>

#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/syntax/lexical.h"
#include "core/text/printer.h"
#include "linter/source_editor.h"

namespace baton::lsp {

const Definition* Checked::definitionAt(uint32_t offset) const {
  const std::optional<uint32_t> index = names.definitionAt(offset);
  return index ? &names.definitions[*index] : nullptr;
}

SourceRange Checked::nameRangeAt(uint32_t offset) const {
  const std::span<const NameIndex::Use> before = usesIn({0, offset + 1});
  return !before.empty() && before.back().range.end >= offset ? before.back().range
                                                              : definitionAt(offset)->range;
}

std::vector<SourceRange> Checked::usesOf(const Definition& definition) const {
  return names.usesOf(&definition - names.definitions.data());
}

std::span<const NameIndex::Use> Checked::usesIn(SourceRange range) const { return usesWithin(names, range); }

const ExprNode* Checked::nodeWithRange(SourceRange range) const {
  const auto byRange = [](const auto& a, const auto& b) { return a.first < b.first; };
  if (nodes_.empty()) {
    Exprs roots;
    for (const GlobalDef& global : module.globals()) {
      const std::span<const Expr> unused = module.source->unusedBindings(global.name);
      roots.insert(roots.end(), unused.begin(), unused.end());
      roots.push_back(global.function);
    }
    for (const ExprNode* node : postOrder(roots, [](const ExprNode&) { return true; }))
      nodes_.emplace_back(node->range(), node);
    std::stable_sort(nodes_.begin(), nodes_.end(), byRange);
  }
  const auto found = std::lower_bound(nodes_.begin(), nodes_.end(), std::pair(range, nullptr), byRange);
  return found != nodes_.end() && found->first == range ? found->second : nullptr;
}

const ExprNode* Checked::nodeAt(SyntaxNode written) const {
  using enum SyntaxKind;
  while (written.is(Parenthesized) || written.is(Block) || written.is(Chain)) written = written.lastChild();
  if (written.is(Binder)) written = written.child(0);
  if (!written || !written.range().known()) return nullptr;
  if (written.is(FunctionDefinition)) return module.find(nameIn(written.child(0).text()));
  if (const ExprNode* node = nodeWithRange(written.range())) return node;
  const Definition* named =
      written.is(Local) || written.is(Graph) ? definitionAt(written.range().begin) : nullptr;
  return named ? named->node.get() : nullptr;
}

Type Checked::typeAt(SyntaxNode written) const {
  const ExprNode* node = nodeAt(written);
  return node ? node->type() : Type();
}

Type Checked::typeOf(const Definition& definition) const {
  if (definition.node) return definition.node->type();
  if (definition.kind != NameKind::Constructor) return {};
  for (const DataTypeDef& type : module.dataTypes()) {
    const ConstructorDef* constructor = type.find(syntax->text(definition.range));
    if (!constructor) continue;
    std::vector<Type> parameters;
    for (const Symbol name : type.typeParams) parameters.push_back(Type::variable(name));
    return Type::function(constructor->fields, Type::data(type.name, parameters), type.typeParams);
  }
  return {};
}

std::string Checked::spell(Type type) const {
  if (!type) return "";
  std::string& spelling = spellings_[type.node()];
  if (spelling.empty()) spelling = printType(type, &module);
  return spelling;
}

Type Checked::typeIn(SourceRange comment) const {
  const auto [entry, isNew] = commentedTypes_.try_emplace(syntax->text(comment));
  if (isNew) entry->second = readType(entry->first, &module);
  return entry->second;
}

}  // namespace baton::lsp
