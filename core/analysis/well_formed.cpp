#include "core/analysis/well_formed.h"

#include "core/analysis/scopes.h"
#include "core/analysis/variables.h"
#include "core/ir/traverse.h"
#include "core/types/infer.h"

namespace baton {
namespace {

Diagnostic illFormed(std::string message, SourceRange range) {
  return {.code = "ill-formed", .message = std::move(message), .range = range};
}

/// Follows the order of evaluation: a variable may be used once its binding has been made, within that scope.
class ScopeChecker {
 public:
  explicit ScopeChecker(const Expr& root) : scopes_(root) {}

  Diagnostics run() {
    for (const EvalStep& step : scopes_.steps()) {
      if (!step.binds) noteBinders(*step.node);
    }
    for (const EvalStep& step : scopes_.steps()) {
      if (step.binds) {
        checkUse(*step.node, 1);
        isBound_[step.node->children()[0].get()] = true;
        continue;
      }
      for (size_t i = step.node->is<Let>() ? 2 : 0; i < step.node->children().size(); ++i)
        checkUse(*step.node, i);
      if (const Let* let = step.node->tryAs<Let>()) isBound_[let->children()[0].get()] = false;
    }
    return std::move(faults_);
  }

 private:
  void noteBinders(const ExprNode& node) {
    for (size_t i = 0; i < node.children().size(); ++i) {
      if (!isBinder(node, i)) continue;
      const ExprNode& var = *node.children()[i];
      if (!var.is<Var>()) {
        faults_.push_back(illFormed("only a variable can be bound", var.range()));
      } else if (std::exchange(binders_[&var], &node)) {
        report(var.as<Var>(), "is bound twice");
      }
    }
  }

  void checkUse(const ExprNode& user, size_t position) {
    const Var* var = user.children()[position]->tryAs<Var>();
    const ExprNode* binder = var && !isBinder(user, position) ? binders_.get(var) : nullptr;
    if (!binder) return;
    const EvalScope& place =
        opensScope(user, position) ? scopes_.inner(user, position) : scopes_.scopeOf(user);
    const Let* let = binder->tryAs<Let>();
    const auto* function = let ? let->value()->tryAs<Function>() : nullptr;
    const bool isReady = !let || isBound_.get(var) || (function && scopes_.bodyOf(*function).encloses(place));
    if (!isReady || !scopes_.scopeOf(*var).encloses(place)) report(*var, "is used outside its scope");
  }

  void report(const Var& var, std::string_view problem) {
    if (reported_.insert(&var))
      faults_.push_back(illFormed(strFormat("`%{}` {}", var.name, problem), var.range()));
  }

  Scopes scopes_;
  PointerMap<const ExprNode*> binders_;
  PointerMap<bool> isBound_;
  PointerSet reported_;
  Diagnostics faults_;
};

/// A copy in which only variables, constants and the calls of unknown operators keep their types.
Expr withoutStepTypes(const Expr& function) {
  return rewrite(function, [](const Expr& before, const Expr& rebuilt) {
    if (before->is<Var>() || before->is<Constant>() || (before->is<Call>() && before->as<Call>().op->unknown))
      return rebuilt;
    return rebuilt->untypedCopy({rebuilt->children().begin(), rebuilt->children().end()}, rebuilt->range());
  });
}

}  // namespace

Diagnostics checkWellFormed(const Expr& expr) { return ScopeChecker(expr).run(); }

Diagnostics checkWellFormed(const Module& module) {
  Diagnostics faults;
  for (const GlobalDef& global : module.globals()) {
    if (!global.function->is<Function>()) continue;
    for (Diagnostic& fault : checkWellFormed(global.function)) faults.push_back(std::move(fault));
    for (const Ref<Var>& var : freeVars(global.function))
      faults.push_back(
          illFormed(strFormat("`%{}` is not bound in `@{}`", var->name, global.name), var->range()));
    for (const Symbol name : freeTypeVars(global.function)) {
      faults.push_back(illFormed(strFormat("the type `{}` is not bound in `@{}`", name, global.name),
                                 global.function->range()));
    }
  }
  return faults;
}

Diagnostics verifyModule(const Module& module) {
  Diagnostics faults = checkWellFormed(module);
  if (!faults.empty()) return faults;
  Module fresh = module;
  for (const GlobalDef& global : module.globals())
    fresh.define(global.name, withoutStepTypes(global.function));
  try {
    typed(fresh);
  } catch (ProgramError& error) {
    return std::move(error.diagnostics);
  }
  return {};
}

}  // namespace baton
