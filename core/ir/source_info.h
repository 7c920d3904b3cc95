// What the text says about nodes beyond the IR. Answers are looked up on demand by a node's range, so they
// also hold for a node that a pass made from it.
#pragma once

#include <memory>
#include <string>

#include "core/ir/expr.h"

namespace baton {

/// Each range falls back on the node's own where the text has nothing more exact.
class SourceInfo {
 public:
  virtual ~SourceInfo() = default;

  virtual const std::shared_ptr<const SourceFile>& file() const = 0;
  /// Where a child is mentioned: the `%0` in `nn.relu(%0)`, not the line that defines it.
  virtual SourceRange childRange(const ExprNode& node, size_t child) const = 0;
  /// A call's operator or callee, a function's name or `fn`, or the keyword of another form.
  virtual SourceRange headRange(const ExprNode& node) const = 0;
  virtual SourceRange attrNameRange(const ExprNode& node, std::string_view name) const = 0;
  virtual SourceRange attrValueRange(const ExprNode& node, std::string_view name) const = 0;
  /// A variable's written type, or a function's written result type.
  virtual SourceRange annotationRange(const ExprNode& node) const = 0;

  /// The type in the node's `ty=` comment, if it has one.
  virtual Type commentedType(const ExprNode& node) const = 0;
  /// The name in the node's `span=` comment, which is the layer that it was imported from; or empty.
  virtual std::string origin(const ExprNode& node) const = 0;
  /// The `%N` or `let` variable that the node is the value of, without the `%`; or empty.
  virtual std::string bindingName(const ExprNode& node) const = 0;
  /// The values of `%N` bindings in a global that nothing uses. They are not part of the program.
  virtual std::span<const Expr> unusedBindings(Symbol global) const = 0;
};

}  // namespace baton
