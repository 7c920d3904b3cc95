// Printing Relay functions as TVM lays them out, with a `%N = ...;` line for each node. The line stands in
// the block where the node is evaluated, just before its first use.
#pragma once

#include "core/text/constructors.h"
#include "core/text/print/print_context.h"

namespace baton {

class ExprPrinter {
 public:
  explicit ExprPrinter(PrintContext& context) : out_(context), constructors_(context.module) {}

  /// `nodes` are those below the root, as `postOrder` gives them. A function is printed from its type
  /// parameters on. Numbers run on from one call to the next, since TVM has one table for a file.
  void printDefinition(const Function& function, std::span<const ExprNode* const> nodes);
  void printLoose(const ExprNode& root, std::span<const ExprNode* const> nodes);

 private:
  enum class Brackets : uint8_t { Braces, Parentheses };

  void start(std::span<const ExprNode* const> nodes);
  bool isInPlace(const ExprNode& node) const;
  void bindOperands(const ExprNode& root);
  void bind(const ExprNode& node);
  void prepare(const ExprNode& node);
  void declareFreeVariables();
  void statements(const ExprNode& root, SourceRange result, Brackets brackets = Brackets::Braces);
  void block(const ExprNode& owner, size_t position);
  SourceRange mentionOf(const ExprNode& owner, size_t position) const;

  void operand(const ExprNode& node);
  void boundValue(const ExprNode& node);
  void form(const ExprNode& node);
  void arguments(std::span<const Expr> args, const Attrs& attrs);
  void constant(const Constant& node);
  void projection(const Projection& node);
  void apply(const Apply& node);
  void function(const Function& node);
  void match(const Match& node);
  void pattern(const Pattern& node, std::span<const Expr> vars);
  void binder(const Var& var, Type type);

  void annotate(const ExprNode& node);

  PrintContext& out_;
  ConstructorTable constructors_;
  LocalNames names_;
  PointerMap<uint32_t> uses_;
  PointerSet commented_;
  PointerMap<Exprs> outerOperands_;
  /// The definition's free variables, until they are declared.
  std::vector<const Var*> free_;
  /// One more than the `N` of each node that has a line.
  PointerMap<uint32_t> numbers_;
  uint32_t nextNumber_ = 0;
};

}  // namespace baton
