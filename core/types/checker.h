// One run of type inference. It fills the type slots of nodes that have none, and copies nothing.
//
// A node whose children are typed gets its type at once, which is all that a plain model needs. A type with
// holes stays in a side table, and a step that needs to know more waits until a hole is filled.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/support/function_ref.h"
#include "core/support/pointer_map.h"
#include "core/types/dialect.h"
#include "core/types/extent_names.h"
#include "core/types/followed_values.h"
#include "core/types/reporter.h"
#include "core/types/unifier.h"

namespace baton {

struct CheckerOptions {
  /// Leaves nodes untyped from the first error on, so that a second run finds it again.
  bool isStrict = false;
  /// Every function of the module is checked, rather than an expression that may belong to it.
  bool isWholeModule = false;
  /// Relations see the elements of small tensors.
  bool followsValues = true;
  /// Each `?` gets a fresh name where it first appears.
  bool namesUnknowns = false;
  const OperatorSet* operators = nullptr;
};

class Checker {
 public:
  Checker(const Module& module, const CheckerOptions& options)
      : module_(module),
        options_(options),
        report_(module, options.operators),
        names_(options.isWholeModule ? &module : nullptr) {}

  void checkDataTypes();
  void check(const ExprNode& root);
  /// Settles what still waits, and writes the remaining types.
  void finish();

  Reporter& report() { return report_; }
  /// Whether a variable came with a type that its value no longer has. Valid after `finish`.
  bool foundStaleTypes() const { return stale_; }
  /// Whether followed values may have given different constants to branches, list items or the contents of a
  /// reference, which would agree if their extents were open.
  bool mayNeedOpenExtents() const { return usedValues_ && joinedUnequalShapes_; }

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

  /// A call of the dialect that was typed before its `fn` arguments were.
  struct Expansion {
    std::optional<DialectOutcome> outcome;
    size_t errorsBefore = 0;
    bool wasSoftened = false;
    bool isUsed = false;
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
  /// `reason` becomes the help, unless it is empty.
  Diagnostic& reportMismatch(Mention mention, Type wanted, std::string_view subject, std::string_view demand,
                             std::string_view reason);

  // Variables and functions, in checker_functions.cpp.
  Type written(Type annotation, const ExprNode& owner);
  Type withHoles(Type type);
  Type declare(const Var& var);
  void bind(const Var& var, Type value, FunctionRef<SourceRange()> place);
  const ExprNode* nextOfLet(const Let& let, Frame& frame);
  const ExprNode* nextOfGlobal(const Global& global);
  Type signatureOf(const Function& function);
  Type typeFromBody(const Function& function);
  Type inferFunction(const Function& function);
  Type inferGlobal(const Global& global);
  Type inferApply(const Apply& apply, bool force);
  Type applyFunction(const Apply& apply, Type callee);
  void reportArgument(const Apply& apply, size_t position, Type param, std::string_view reason);
  void enter(const Function& function);
  /// The node that the one being visited was reached from, or null.
  const ExprNode* user() const { return stack_.size() > 1 ? stack_[stack_.size() - 2].node : nullptr; }
  bool isCalledDirectly(const ExprNode& callee) const;

  // Names and formulas, in checker_extents.cpp.
  /// Why the extents of two types that unify cannot be equal, if no positive sizes make them so.
  std::optional<std::string> findContradiction(Type wanted, Type found);
  Type withFreshNames(const ExprNode& node, Type type);
  Type withNamedUnknowns(const ExprNode& node, Type type);
  Type declaredTypeOf(const Var& var, Type value);
  /// A closure's type without the written names that only its body declares.
  Type seenFromOutside(const Function& function, Type type);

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

  // The dialect, in checker_dialect.cpp.
  const ExprNode* nextOfExpandedCall(const Call& call, Frame& frame);
  /// Nothing while the type of an argument is still to be inferred.
  std::optional<DialectOutcome> expand(const ExprNode& call);
  Type inferExpandedCall(const ExprNode& call);
  void reportExpansionError(const ExprNode& node, const RelationError& error, bool isUnsupported);
  void leaveUntypedInputsUnknown(const Function& function);

  const Module& module_;
  CheckerOptions options_;
  Reporter report_;
  Unifier unifier_;
  ExtentNames names_;
  ValueFollower follower_{
      [this](const ExprNode& node) { return hasType(node) ? typeOf(node) : Type::unknown(); }};
  /// What the declarations since the last branch or function have required of extents.
  ExtentAssumptions assumed_;
  bool usedValues_ = false;
  bool joinedUnequalShapes_ = false;
  bool stale_ = false;
  bool reportedTooLarge_ = false;

  std::vector<Frame> stack_;
  PointerMap<Type> provisional_;
  /// The keys of `provisional_`, each after its children.
  std::vector<const ExprNode*> provisionalOrder_;
  std::vector<Waiting> waiting_;
  /// The types of functions that were needed before their bodies were checked.
  PointerMap<Type> signatures_;
  /// The functions whose checking has begun, with the depth of `names_` at that time.
  PointerMap<size_t> started_;
  /// The functions that are values within another, and may be called more than once.
  PointerSet closures_;
  /// The matches that have a faulty pattern.
  PointerSet faultyMatches_;
  /// Variables that were typed before this run, with the types of their values now.
  std::vector<std::pair<const Var*, Type>> reused_;
  /// The constructors, by name, of each data type that has been used.
  PointerMap<std::unordered_map<Symbol, const ConstructorDef*>> constructors_;
  std::vector<Type> argumentTypes_;
  std::unique_ptr<DialectTyper> dialect_;
  PointerMap<Expansion> expansions_;
};

}  // namespace baton
