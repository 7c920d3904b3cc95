// Inference trusts the types that nodes already have. If a pass has made some of them stale, that shows as a
// conflict, and the run is repeated on a copy without types.
#include "core/types/infer.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/types/checker.h"
#include "core/types/extent_instance.h"

namespace baton {
namespace {

Exprs childrenOf(const ExprNode& node) { return {node.children().begin(), node.children().end()}; }

enum class KeptTypes : uint8_t { OfDeclaredVariables, OfFreeVariables };

/// A copy in which only constants are typed, and the variables that are free or, if `kept` says so, annotated
/// or the root's parameters.
Expr withoutTypes(const Expr& root, KeptTypes kept = KeptTypes::OfDeclaredVariables) {
  const bool keepsDeclared = kept == KeptTypes::OfDeclaredVariables;
  PointerSet inferredVariables;
  for (const ExprNode* node : postOrder(root)) {
    if (keepsDeclared && node == root.get() && node->is<Function>()) continue;
    for (size_t i = 0; i < node->children().size(); ++i) {
      const Expr& child = node->children()[i];
      if (isBinder(*node, i) && (!keepsDeclared || !child->as<Var>().annotation || child->wasFollowed()))
        inferredVariables.insert(child.get());
    }
  }
  return rewrite(root, [&](const Expr& before, const Expr& rebuilt) {
    const bool isKept =
        before->is<Var>() ? !inferredVariables.contains(before.get())
                          : before->is<Constant>() || (before->is<BaseFunction>() && !before->is<Function>());
    return isKept || (rebuilt != before && !rebuilt->type())
               ? rebuilt
               : rebuilt->untypedCopy(childrenOf(*rebuilt), rebuilt->range());
  });
}

Module withoutTypes(Module module, KeptTypes kept = KeptTypes::OfDeclaredVariables) {
  for (size_t i = 0; i < module.globals().size(); ++i) {
    const GlobalDef global = module.globals()[i];
    module.define(global.name, withoutTypes(global.function, kept));
  }
  return module;
}

bool hasStaleGlobals(const Module& module) {
  if (module.globals().size() < 2) return false;
  Exprs functions;
  for (const GlobalDef& global : module.globals()) functions.push_back(global.function);
  const std::vector<const ExprNode*> nodes = postOrder(functions, [](const ExprNode&) { return true; });
  return std::any_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    const BaseFunction* function = node->is<Global>() ? module.find(node->as<Global>().name) : nullptr;
    return function && function->type() != node->type() &&
           !(function->type() && withoutOwnNames(function->type()) == node->type());
  });
}

void checkUnusedBindings(Checker& checker, const Module& module) {
  checker.report().soften();
  for (const GlobalDef& global : module.globals()) {
    for (const Expr& value : module.source->unusedBindings(global.name)) checker.check(*value);
  }
  checker.finish();
}

struct Run {
  Inferred inferred;
  bool stale = false;
  bool mayNeedOpenExtents = false;
};

Run run(const Module& module, const InferOptions& options, CheckerOptions checking) {
  checking.isWholeModule = true;
  checking.operators = options.operators;
  Checker checker(module, checking);
  checker.checkDataTypes();
  for (const GlobalDef& global : module.globals()) checker.check(*global.function);
  checker.finish();
  const bool stale = checker.foundStaleTypes() || (checking.isStrict && checker.report().hasErrors()) ||
                     hasStaleGlobals(module);
  const bool mayNeedOpenExtents = checker.mayNeedOpenExtents();
  if (options.unusedBindings && module.source) checkUnusedBindings(checker, module);
  return {{module, checker.report().take()}, stale, mayNeedOpenExtents};
}

Inferred infer(const Module& module, const InferOptions& options, CheckerOptions checking) {
  Run exact = run(module, options, checking);
  if (exact.stale) exact = run(withoutTypes(module), options, checking);
  if (!exact.mayNeedOpenExtents) return std::move(exact.inferred);
  // To Relay, a size that is passed as data is open, so branches that differ in one still agree.
  checking.followsValues = false;
  Run open = run(withoutTypes(module), options, checking);
  return std::move(hasErrors(open.inferred.diagnostics) ? exact.inferred : open.inferred);
}

bool hasUnknownExtents(const Module& module) {
  bool found = false;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (!node->is<Call>() && !node->is<Var>()) continue;
      forEachOpenExtent(node->type(),
                        [&](Extent extent) { found |= extent.isUnknown() || extent.hasFreshName(); });
      if (found) return true;
    }
  }
  return false;
}

[[noreturn]] void throwErrors(Diagnostics diagnostics, const Module& module) {
  std::erase_if(diagnostics,
                [](const Diagnostic& diagnostic) { return diagnostic.severity != Severity::Error; });
  throw ProgramError(std::move(diagnostics), module.source ? module.source->file() : nullptr);
}

bool isWritable(Type type) { return type && !type.contains(TypeKind::Unknown); }

Expr withSignatures(const Expr& root) {
  PointerSet bareParameters;
  for (const ExprNode* node : postOrder(root)) {
    if (!node->is<Function>()) continue;
    for (const Expr& param : node->as<Function>().params()) {
      if (!param->as<Var>().annotation && isWritable(param->type())) bareParameters.insert(param.get());
    }
  }
  return rewrite(root, [&](const Expr& before, const Expr& rebuilt) {
    const Type type = before->type();
    Expr after = rebuilt;
    if (bareParameters.contains(before.get())) {
      after = makeVar(before->as<Var>().name, type, before->range(), before->as<Var>().attrs);
    } else if (const Function* function = rebuilt->tryAs<Function>();
               function && !function->resultAnnotation && type.is(TypeKind::Function) &&
               isWritable(type.result())) {
      after = makeFunction({function->params().begin(), function->params().end()}, function->body(),
                           type.result(), function->typeParams, function->attrs, function->range());
    }
    if (!after->type()) after->setType(type);
    return after;
  });
}

}  // namespace

Inferred inferTypes(const Module& module, const InferOptions& options) { return infer(module, options, {}); }

Module typed(const Module& module) {
  Inferred inferred = infer(module, {}, {.isStrict = true});
  if (hasErrors(inferred.diagnostics)) throwErrors(std::move(inferred.diagnostics), module);
  return std::move(inferred.module);
}

Expr typed(const Expr& expr, const Module* module) {
  if (expr->type()) return expr;
  static const Module kEmpty;
  const Module& scope = module ? *module : kEmpty;
  Checker first(scope, {.isStrict = true});
  first.check(*expr);
  first.finish();
  if (!first.foundStaleTypes() && !first.report().hasErrors()) return expr;

  const Expr copy = withoutTypes(expr);
  Checker second(scope, {.isStrict = true});
  second.check(*copy);
  second.finish();
  if (second.report().hasErrors()) throwErrors(second.report().take(), scope);
  return copy;
}

Module withNamedExtents(const Module& module) {
  if (!hasUnknownExtents(module)) return module;
  const Module untyped = withoutTypes(withSignatures(module), KeptTypes::OfFreeVariables);
  Run named = run(untyped, {}, {.namesUnknowns = true});
  // A mismatch that only the names show is left for run time, which may never reach it.
  const bool isSound = !named.stale && !named.mayNeedOpenExtents && !hasErrors(named.inferred.diagnostics);
  return isSound ? std::move(named.inferred.module) : module;
}

Module withSignatures(const Module& module) {
  Module annotated = module;
  for (const GlobalDef& global : module.globals())
    annotated.define(global.name, withSignatures(global.function));
  return annotated;
}

}  // namespace baton
