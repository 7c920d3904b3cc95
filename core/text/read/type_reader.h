// Reading written types, and those in `ty=` comments.
#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/ir/extent.h"
#include "core/text/read/read_context.h"

namespace baton {

class TypeReader {
 public:
  /// A lenient reader takes an unknown name for a type variable.
  explicit TypeReader(ReadContext& context, bool lenient = false) : context_(context), lenient_(lenient) {}

  /// The unknown type where the text has an error or `_`.
  Type read(SyntaxNode node);
  /// No type for an absent node or a lone `_`.
  Type readAnnotation(SyntaxNode node);

  /// Starts a definition. Within one, an extent's name is the same name wherever it is written.
  /// Without a range, those names stay out of the name index.
  void beginDefinition(SourceRange range);
  /// Brings the parameters in `generics`, which may be absent, into scope until `popParameters`.
  std::vector<Symbol> pushParameters(SyntaxNode generics, SourceRange scope);
  void popParameters(size_t count) { parameters_.resize(parameters_.size() - count); }

  /// Whether the node is `Tensor[...]`, and not a data type of that name.
  bool isTensor(SyntaxNode node) const;
  std::optional<DType> readDType(SyntaxNode node);

 private:
  struct Parameter {
    Symbol written;
    /// Types know a variable by its name alone, so one that hides another gets a suffix.
    Symbol name;
    /// Its position in the name index.
    uint32_t definition = 0;
  };

  Symbol unusedName(Symbol written) const;
  std::vector<Type> readAll(SyntaxNode::Iterator from, SyntaxNode::Iterator to);
  Type readNamed(SyntaxNode name, std::vector<Type> arguments, bool applied);
  Type readTensor(SyntaxNode node);
  Type readFunction(SyntaxNode node);
  std::optional<int64_t> readDim(SyntaxNode node);
  std::optional<int64_t> readFormula(SyntaxNode node);
  Extent readExtentWord(std::string_view word, SourceRange range);
  std::vector<std::string> visibleNames() const;

  ReadContext& context_;
  bool lenient_;
  std::vector<Parameter> parameters_;
  std::unordered_map<std::string_view, Type> tensors_;
  /// The positions in the name index of the current definition's extents.
  std::unordered_map<std::string_view, uint32_t> extents_;
  SourceRange extentScope_;
  size_t extentUseCount_ = 0;
};

/// Reads the types in comments on demand, each spelling once. Safe to use from several threads.
class CommentTypes {
 public:
  /// `dataTypes` is a module without functions.
  CommentTypes(Module dataTypes, std::shared_ptr<const Metadata> metadata)
      : dataTypes_(std::move(dataTypes)), metadata_(std::move(metadata)) {}

  /// None if the text is not a type.
  Type read(std::string_view text) const;

 private:
  Module dataTypes_;
  std::shared_ptr<const Metadata> metadata_;
  mutable std::mutex mutex_;
  mutable std::deque<std::string> spellings_;
  mutable std::unordered_map<std::string_view, Type> types_;
};

}  // namespace baton
