// What `%x` and `%0` stand for while a definition is read.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/support/pointer_map.h"
#include "core/support/text_map.h"
#include "core/text/read/read_context.h"

namespace baton {

class NameScopes {
 public:
  explicit NameScopes(ReadContext& context) : context_(context) {}

  /// The name that a binder's `Local` declares.
  std::string declaredName(SyntaxNode local);

  /// Variables are visible from `bind` until `leave` returns to an earlier `depth`.
  size_t depth() const { return variables_.size(); }
  void bind(const Ref<Var>& var, SyntaxNode local, NameKind kind, SourceRange declaration, SourceRange scope);
  void leave(size_t depth);
  bool isVisible(std::string_view name) const {
    return innermost(name) != kNone || freeByName_.contains(name);
  }
  /// Whether the name was bound since the scopes had this depth.
  bool isBoundSince(size_t depth, std::string_view name) const;
  /// A `free_var`, which lasts to the end of the file.
  void bindFree(const Ref<Var>& var, SyntaxNode local, SourceRange declaration, SourceRange scope);
  /// Those that the current definition declares or uses.
  const Exprs& freeVariables() const { return free_; }

  /// The variable, or a projection of it, that a `Local` stands for; null if there is none.
  Expr findLocal(SyntaxNode local);
  /// Reports an unknown name, once for each definition, and gives an invalid node.
  Expr reportUnknown(SyntaxNode name);
  /// Stops such reports for the rest of the definition, since a syntax error may have hidden the binder.
  void forgiveUnknownNames() { forgiving_ = true; }

  /// Brackets the reading of a `%N` binding's value.
  void beginGraph() { open_.push_back({.base = static_cast<uint32_t>(depth())}); }
  void endGraph(SyntaxNode binding, Expr value, uint32_t definitionEnd);
  Expr findGraph(SyntaxNode name);

  /// Gives the values of the definition's `%N` bindings that nothing used.
  Exprs endDefinition();

 private:
  static constexpr uint32_t kNone = NameIndex::kNoDefinition;

  struct Variable {
    Ref<Var> var;
    uint32_t definition = kNone;
    /// The name's entry in `depths_`, and what that held before.
    uint32_t shadowed = 0;
    uint32_t* depth = nullptr;
  };
  struct Graph {
    Expr value;
    /// The innermost variable that is free in the value, and its position.
    const Var* needs = nullptr;
    uint32_t position = 0;
    uint32_t definition = kNone;
    bool used = false;
  };
  struct OpenGraph {
    uint32_t base = 0;
    uint32_t innermost = kNone;
  };

  /// The position in `variables_` of the visible variable of that name, or `kNone`.
  uint32_t innermost(std::string_view name) const { return depths_.get(name) - 1; }
  Expr useVariable(std::string_view name, SourceRange range);
  void noteUse(uint32_t position);
  uint32_t& graphSlot(SyntaxNode name);
  Expr findOutOfScope(SyntaxNode name, Graph& graph);

  ReadContext& context_;
  std::vector<Variable> variables_;
  /// For each name, one more than `innermost`.
  TextMap<uint32_t> depths_;
  Exprs free_;
  PointerSet mentionedFree_;
  std::unordered_map<std::string_view, Variable> freeByName_;

  std::vector<Graph> graphs_;
  /// One more than the position in `graphs_`, by number; the map has the numbers too large for the vector.
  std::vector<uint32_t> graphsByNumber_;
  std::unordered_map<std::string_view, uint32_t> graphsByName_;
  /// The graphs before this one belong to earlier definitions.
  uint32_t firstGraph_ = 0;
  std::vector<OpenGraph> open_;

  /// The names that TVM marked as bound twice.
  std::unordered_set<std::string> rebound_;
  std::unordered_set<std::string_view> reported_;
  bool forgiving_ = false;
};

}  // namespace baton
