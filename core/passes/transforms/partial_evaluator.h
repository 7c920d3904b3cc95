// Runs a function as far as its constants allow, and writes out the steps that are left.
#pragma once

#include <memory>

#include "core/analysis/call_graph.h"
#include "core/analysis/purity.h"
#include "core/analysis/scopes.h"
#include "core/passes/manager/analysis_cache.h"
#include "core/passes/transforms/constant_folder.h"

namespace baton::passes {

/// Every value is an atom of the program being written, in which each step has a `let`. What is known of a
/// variable stands beside it: the tuple, constructor call or closure that it holds, or a reference's content.
class PartialEvaluator {
 public:
  PartialEvaluator(const Module& module, AnalysisCache& analyses);
  Expr run(const Function& function);

 private:
  /// One run of a function's body.
  struct Frame {
    const Scopes* scopes;
    const Frame* outer = nullptr;
    PointerMap<Expr> values;
    std::vector<Symbol> typeParams;
    std::vector<Type> typeArgs;
  };
  struct Closure {
    const Function* function = nullptr;
    const Frame* frame = nullptr;
    bool isRecursive = false;
  };
  struct Activation {
    const Function* function;
    int branchDepth;
  };
  using Contents = std::unordered_map<Expr, Expr>;
  enum class Outcome : uint8_t { Matches, Fails, Unknown };

  Expr runScope(const EvalScope& scope, Frame& frame);
  /// Runs code that may or may not be reached, and gives it as an expression of its own.
  Expr residualScope(const EvalScope& scope, Frame& frame);
  Expr step(const ExprNode& node, Frame& frame, const Var* boundTo);
  Expr plainStep(const ExprNode& node, Frame& frame);
  Expr makeClosure(const Function& function, Frame& frame, const Var* boundTo);
  Expr residualFunction(const Function& function, const Frame& outer);
  Expr apply(const Apply& call, Frame& frame);
  bool shouldUnfold(const Closure& callee, std::span<const Expr> args) const;
  Expr branch(const ExprNode& node, Frame& frame);
  Expr residualBranch(const ExprNode& node, Frame& frame, const Expr& subject);
  Outcome match(const Pattern& pattern, const Expr& value, Exprs& bound) const;

  Expr valueOf(const Expr& node, const Frame& frame);
  static Type typeOf(const ExprNode& node, const Frame& frame);
  Expr freshVariable(const Expr& var, Frame& frame);
  /// Adds a step to the program, and gives its variable.
  Expr emit(const ExprNode& original, Exprs children, Type type);
  /// The value under this type, which may leave out extents that the value's own has.
  Expr coerced(const Expr& value, Type type);
  Frame& newFrame(const Scopes& scopes, const Frame* outer);

  const Module& module_;
  AnalysisCache& analyses_;
  Purity& purity_;
  const CallGraph& graph_;
  ConstantFolder folder_;
  std::deque<Frame> frames_;
  std::vector<std::pair<Expr, Expr>> lets_;
  std::unordered_map<Expr, Expr> structures_;
  std::unordered_map<Expr, Closure> closures_;
  Contents contents_;
  std::vector<Activation> active_;
  /// How many scopes are being run, and how many of them may not be reached at run time.
  int scopeDepth_ = 0;
  int branchDepth_ = 0;
  /// Steps that unfolded calls may still take.
  int64_t fuel_ = 0;
};

}  // namespace baton::passes
