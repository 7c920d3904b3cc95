// One run of type inference. It fills the type slots of nodes that have none, and copies nothing.
//
// A node whose children are typed gets its type at once, which is all that a plain model needs. A type with
// holes stays in a side table, and a step that needs to know more waits until a hole is filled.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/support/function_ref.h"
#include "core/support/pointer_map.h"
#include "core/types/reporter.h"
#include "core/types/unifier.h"

namespace baton {

class Checker {
 public:
  /// A strict run leaves nodes untyped from its first error on, so that a second run finds it again.
  Checker(const Module& module, bool strict, const OperatorSet* operators = nullptr)
      : module_(module), report_(module, operators), strict_(strict) {}

  void checkDataTypes();
  void check(const ExprNode& root);
  /// Settles what still waits, and writes the remaining types.
  void finish();

  Reporter& report() { return report_; }
  /// Whether a variable came with a type that its value no longer has. Valid after `finish`.
  bool foundStaleTypes() const { return stale_; }

 private:
  struct Frame {
    const ExprNode* node;
    uint32_t step = 0;
  };

  /// A call, projection or application whose type is the hole `result` until its operands are known.
  struct Waiting {
    const ExprNode* node;
    Type result;
    bool done = false;
  };

  // The walk and the solver, in checker.cpp. A step that gives no type has to wait.
  const ExprNode* nextToVisit(Frame& frame);
  Type infer(const ExprNode& node);
  Type attempt(const ExprNode& node, bool force);
  Type attemptOrWait(const ExprNode& node);
  void watchOperands(uint32_t index);
  void retry(uint32_t index, bool force);
  void propagate();
  void useCommentedTypes();
  void reportOpenHoles();
  bool hasType(const ExprNode& node) const { return node.type() || provisional_.contains(&node); }
  /// May hold holes that have been filled since.
  Type unresolvedTypeOf(const ExprNode& node) const {
    return node.type() ? node.type() : provisional_.get(&node);
  }
  Type typeOf(const ExprNode& node) { return unifier_.resolve(unresolvedTypeOf(node)); }
  Type typeOf(const Expr& expr) { return typeOf(*expr); }
  void assign(const ExprNode& node, Type type);
  void reportTooLarge(const ExprNode& node);
  /// The type in the node's comment, if that is well formed.
  Type commentedType(const ExprNode& node);
  /// The type of a node that cannot be inferred: its comment's, else `guess`, else unknown.
  Type recover(const ExprNode& node, Type guess = {});
  /// Reports that the mentioned value does not have the wanted type; null if it has.
  Diagnostic* expect(Mention mention, Type wanted, std::string_view subject, std::string_view demand);

  // Variables and functions, in checker_functions.cpp.
  Type written(Type annotation, const ExprNode& owner);
  Type withHoles(Type type);
  Type declare(const Var& var);
  void bind(const Var& var, Type value, FunctionRef<SourceRange()> place);
  const ExprNode* nextOfLet(const Let& let, Frame& frame);
  const ExprNode* nextOfGlobal(const Global& global);
  Type signatureOf(const Function& function);
  Type inferFunction(const Function& function);
  Type inferGlobal(const Global& global);
  Type inferApply(const Apply& apply, bool force);
  Type applyFunction(const Apply& apply, Type callee);

  // Tuples, branches, references and data types, in checker_data.cpp.
  Type inferTuple(const Tuple& tuple);
  Type inferProjection(const Projection& projection);
  Type inferIf(const If& branch);
  Type joinBranch(Type earlier, Mention first, Mention next);
  Type contentOf(const ExprNode& access);
  Type inferRefWrite(const RefWrite& write);
  const ConstructorDef* findConstructor(const DataTypeDef* dataType, Symbol name);
  std::vector<Type> fieldsOf(const ConstructorDef& constructor);
  Type inferConstructor(const Constructor& constructor);
  const ExprNode* nextOfMatch(const Match& match, Frame& frame);
  bool checkPattern(const Pattern& pattern, Type type, std::span<const Expr> vars);
  std::optional<std::vector<Type>> fieldTypes(const Pattern& pattern, Type type);
  Type inferMatch(const Match& match);

  // Operators, in checker_operators.cpp.
  Type inferCall(const Call& call);
  Type inferOpRef(const OpRef& reference);
  Type relate(const ExprNode& node, const RelationQuery& query);
  /// Whether `ty=` comments show that TVM accepted the call, with the argument types that it has now.
  bool isAsTvmTypedIt(const ExprNode& call);
  Type afterFormFault(const ExprNode& node, const RelationQuery& query, const FormFault& fault);

  const Module& module_;
  Reporter report_;
  Unifier unifier_;
  bool strict_;
  bool stale_ = false;
  bool reportedTooLarge_ = false;

  std::vector<Frame> stack_;
  PointerMap<Type> provisional_;
  /// The keys of `provisional_`, each after its children.
  std::vector<const ExprNode*> provisionalOrder_;
  std::vector<Waiting> waiting_;
  /// The types of functions that were needed before their bodies were checked.
  PointerMap<Type> signatures_;
  /// The functions whose checking has begun.
  PointerSet started_;
  /// The matches that have a faulty pattern.
  PointerSet faultyMatches_;
  /// Variables that were typed before this run, with the types of their values now.
  std::vector<std::pair<const Var*, Type>> reused_;
  /// The constructors, by name, of each data type that has been used.
  PointerMap<std::unordered_map<Symbol, const ConstructorDef*>> constructors_;
  std::vector<Type> argumentTypes_;
};

}  // namespace baton
