// What the parts of the reader share.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/ir/literals.h"
#include "core/support/error.h"
#include "core/text/metadata/metadata.h"
#include "core/text/reader.h"

namespace baton {

/// Whether a `,` follows the last child of a list that has one.
bool hasTrailingComma(SyntaxNode list);
/// Whether a list in parentheses is one item without a comma.
inline bool isGrouping(SyntaxNode list) { return list.childCount() == 1 && !hasTrailingComma(list); }

class ReadContext {
 public:
  /// `module` has the data types that names can refer to.
  ReadContext(const Module& module, const Metadata* metadata, const ReadOptions& options)
      : module(module), metadata(metadata), options(options) {}

  const Module& module;
  const Metadata* metadata;
  ReadOptions options;
  Diagnostics diagnostics;
  NameIndex names;
  /// The positions in `names` of the file's data types.
  std::unordered_map<Symbol, uint32_t> dataTypeNames;
  /// Counts errors, the silenced ones too.
  size_t errorCount = 0;
  /// The file has the header of TVM 0.6.
  bool isOldDialect = false;

  /// While one is active, errors are dropped: they would follow from a syntax error.
  class Silence {
   public:
    Silence(ReadContext& context, bool active) : context_(context), before_(context.silent_) {
      context.silent_ |= active;
    }
    Silence(const Silence&) = delete;
    ~Silence() { context_.silent_ = before_; }

   private:
    ReadContext& context_;
    bool before_;
  };

  /// Whether so many errors are reported that further ones are dropped.
  bool isFull() const;
  bool isSilent() const { return silent_; }
  void error(std::string code, std::string message, SourceRange range, std::string help = {});
  /// An error with the nearest of the candidates as its help and fix. They are asked for only if it is shown.
  void unknownName(std::string code, std::string message, SourceRange range, std::string_view name,
                   const std::function<std::vector<std::string>()>& candidates);

  /// The range for a node of the IR.
  SourceRange place(SourceRange range) const { return options.isLibrary ? SourceRange() : range; }
  SourceRange place(SyntaxNode node) const { return place(node.range()); }
  /// The name that a definition gets.
  Symbol qualify(std::string_view name) const;

  /// Both do nothing unless names are indexed.
  uint32_t define(NameIndex::Definition definition);
  void use(uint32_t definition, SourceRange range) {
    if (definition == NameIndex::kNoDefinition) return;
    ++names.definitions[definition].useCount;
    names.uses.push_back({range, definition});
  }

  /// Reports a faulty number.
  std::optional<Literal> literal(SyntaxNode number, bool isValue);

  /// Asks the metadata about a `Meta` node, and reports its faults. Gives nothing without metadata.
  template <class Result>
  Result lookUp(SyntaxNode meta, Result (Metadata::*query)(MetaName) const) {
    try {
      if (metadata) return (metadata->*query)(*MetaName::parse(meta.text()));
    } catch (const Error& fault) {
      error("invalid-metadata", strFormat("`{}` cannot be read: {}", meta.text(), fault.what()),
            meta.range());
    }
    return {};
  }

 private:
  bool silent_ = false;
};

}  // namespace baton
