// What the names in a PrimFunc stand for.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "core/loop/kernel.h"
#include "core/text/read/read_context.h"

namespace baton {

/// Ends the reading of a statement. The error is already reported, or follows from one that is.
struct KernelFault {};

class KernelScope {
 public:
  /// A scalar or a buffer; neither, if its definition has an error.
  struct Meaning {
    loop::Scalar scalar;
    loop::Buffer buffer;
    bool isParameter = false;
    /// The declared axes that the scalar depends on, which a reduction must bind wherever it is used.
    std::vector<loop::Scalar> axes;
  };

  explicit KernelScope(ReadContext& context) : context_(context) {}

  [[noreturn]] void fail(SyntaxNode place, std::string message, std::string help = {}) const;

  size_t depth() const { return entries_.size(); }
  /// `name` is a `Local`, or the `Identifier` of an extent. It is visible to the end of `scope`.
  void bind(SyntaxNode name, Meaning meaning, SyntaxNode declaration, SyntaxNode scope);
  void leave(size_t depth);

  /// Whether the name was declared with `axis`.
  bool isAxis(SyntaxNode name) const;
  /// Null if the name is not bound.
  const Meaning* find(SyntaxNode name);
  /// Fails if the name is not bound, or its definition has an error.
  const Meaning& require(SyntaxNode name);

  static std::string_view nameOf(SyntaxNode name) { return name.text().substr(name.is(SyntaxKind::Local)); }

 private:
  struct Entry {
    std::string_view name;
    Meaning meaning;
    uint32_t definition;
  };

  ReadContext& context_;
  std::deque<Entry> entries_;
  std::unordered_map<std::string_view, std::vector<const Entry*>> byName_;
};

}  // namespace baton
