// Inference trusts the types that nodes already have. If a pass has made some of them stale, that shows as a
// conflict, and the run is repeated on a copy without types.
#include "core/types/infer.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/types/checker.h"

namespace baton {
namespace {

Exprs childrenOf(const ExprNode& node) { return {node.children().begin(), node.children().end()}; }

/// A copy in which only constants, and variables that are free, annotated or the root's parameters, are
/// typed.
Expr withoutTypes(const Expr& root) {
  PointerSet inferredVariables;
  for (const ExprNode* node : postOrder(root)) {
    if (node == root.get() && node->is<Function>()) continue;
    for (size_t i = 0; i < node->children().size(); ++i) {
      const Expr& child = node->children()[i];
      if (isBinder(*node, i) && !child->as<Var>().annotation) inferredVariables.insert(child.get());
    }
  }
  return rewrite(root, [&](const Expr& before, const Expr& rebuilt) {
    const bool kept = before->is<Var>()
                          ? !inferredVariables.contains(before.get())
                          : before->is<Constant>() || (before->is<BaseFunction>() && !before->is<Function>());
    return kept || (rebuilt != before && !rebuilt->type())
               ? rebuilt
               : rebuilt->untypedCopy(childrenOf(*rebuilt), rebuilt->range());
  });
}

Module withoutTypes(Module module) {
  for (size_t i = 0; i < module.globals().size(); ++i) {
    const GlobalDef global = module.globals()[i];
    module.define(global.name, withoutTypes(global.function));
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
    return function && function->type() != node->type();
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
  Diagnostics diagnostics;
  bool stale = false;
};

Run run(const Module& module, const InferOptions& options, bool strict) {
  Checker checker(module, strict, options.operators);
  checker.checkDataTypes();
  for (const GlobalDef& global : module.globals()) checker.check(*global.function);
  checker.finish();
  const bool stale =
      checker.foundStaleTypes() || (strict && checker.report().hasErrors()) || hasStaleGlobals(module);
  if (options.unusedBindings && module.source) checkUnusedBindings(checker, module);
  return {checker.report().take(), stale};
}

Inferred infer(const Module& module, const InferOptions& options, bool strict) {
  Run first = run(module, options, strict);
  if (!first.stale) return {module, std::move(first.diagnostics)};
  Inferred again{withoutTypes(module)};
  again.diagnostics = run(again.module, options, strict).diagnostics;
  return again;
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

Inferred inferTypes(const Module& module, const InferOptions& options) {
  return infer(module, options, false);
}

Module typed(const Module& module) {
  Inferred inferred = infer(module, {}, true);
  if (hasErrors(inferred.diagnostics)) throwErrors(std::move(inferred.diagnostics), module);
  return std::move(inferred.module);
}

Expr typed(const Expr& expr, const Module* module) {
  if (expr->type()) return expr;
  static const Module kEmpty;
  const Module& scope = module ? *module : kEmpty;
  Checker first(scope, true);
  first.check(*expr);
  first.finish();
  if (!first.foundStaleTypes() && !first.report().hasErrors()) return expr;

  const Expr copy = withoutTypes(expr);
  Checker second(scope, true);
  second.check(*copy);
  second.finish();
  if (second.report().hasErrors()) throwErrors(second.report().take(), scope);
  return copy;
}

Module withSignatures(const Module& module) {
  Module annotated = module;
  for (const GlobalDef& global : module.globals())
    annotated.define(global.name, withSignatures(global.function));
  return annotated;
}

}  // namespace baton
