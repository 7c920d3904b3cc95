// What saved JSON says about expressions beyond the IR, for the printer to write as comments.
#pragma once

#include "core/ir/source_info.h"
#include "core/support/pointer_map.h"

namespace baton::tvm {

class SavedNotes final : public SourceInfo {
 public:
  /// The type that TVM inferred, and the name of the layer. Either may be absent.
  void add(const Expr& expr, Type type, std::string layer) {
    notes_[expr.get()] = {expr, type, std::move(layer)};
  }

  Type commentedType(const ExprNode& node) const override { return notes_.get(&node).type; }
  std::string origin(const ExprNode& node) const override { return notes_.get(&node).layer; }

  // There is no text to point into.
  const std::shared_ptr<const SourceFile>& file() const override { return noFile_; }
  SourceRange childRange(const ExprNode& /*node*/, size_t /*child*/) const override { return {}; }
  SourceRange headRange(const ExprNode& /*node*/) const override { return {}; }
  SourceRange attrNameRange(const ExprNode& /*node*/, std::string_view /*name*/) const override { return {}; }
  SourceRange attrValueRange(const ExprNode& /*node*/, std::string_view /*name*/) const override {
    return {};
  }
  SourceRange annotationRange(const ExprNode& /*node*/) const override { return {}; }
  std::string bindingName(const ExprNode& /*node*/) const override { return {}; }
  std::span<const Expr> unusedBindings(Symbol /*global*/) const override { return {}; }

 private:
  struct Note {
    /// Keeps the key from being used again.
    Expr expr;
    Type type;
    std::string layer;
  };

  PointerMap<Note> notes_;
  std::shared_ptr<const SourceFile> noFile_;
};

}  // namespace baton::tvm
