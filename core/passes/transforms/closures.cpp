// LambdaLift and EtaExpand.
#include <algorithm>

#include "core/analysis/variables.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"

namespace baton::passes {
namespace {

class Lifter {
 public:
  Lifter(Module& module, const Function& function) : module_(module), root_(function), scopes_(&function) {
    for (const EvalStep& step : scopes_.steps()) {
      if (step.binds) letVariables_[&step.node->as<Let>().var()] = step.node->as<Let>().value().get();
    }
  }

  Expr run() {
    const auto step = [&](const Expr& before, const Expr& rebuilt) {
      const bool isLiteral = before->is<Function>() && before.get() != &root_ && !isSealed(*before);
      const Expr lifted = isLiteral ? lift(before->as<Function>(), rebuilt) : Expr();
      return after_[before.get()] = lifted ? lifted : rebuilt;
    };
    return rewrite(&root_, step, kUnsealed);
  }

 private:
  /// A closure becomes a global that takes the captured values and gives the function.
  Expr lift(const Function& original, const Expr& rebuilt) {
    Exprs captured, params;
    std::vector<Type> types{original.type()};
    PointerMap<Expr> replacements;
    const ExprNode* self = nullptr;
    for (const ExprNode* node : scopes_.captures(original)) {
      if (letVariables_.get(node) == &original) {
        self = node;
        continue;
      }
      captured.push_back(after_.get(node));
      types.push_back(node->type());
      replacements[captured.back().get()] =
          params.emplace_back(typedVar(node->is<Var>() ? node->as<Var>().name : "captured", node->type()));
    }
    const std::optional<std::vector<Symbol>> typeParams =
        typeParamsFor(original, Type::tuple(std::move(types)));
    if (!typeParams) return {};
    const Symbol name = module_.freshName("lifted_name");
    const auto instance = [&](const Exprs& values) {
      return values.empty() ? makeGlobal(name, original.range())
                            : makeApply(makeGlobal(name), values, original.range());
    };
    if (self) replacements[self] = instance(params);
    const Expr copy = freshCopy(rebuilt, std::move(replacements));
    const Function& inner = copy->as<Function>();
    module_.define(name, params.empty()
                             ? makeFunction({inner.params().begin(), inner.params().end()}, inner.body(),
                                            original.type().result(), *typeParams, inner.attrs, inner.range())
                             : makeFunction(params, copy, original.type(), *typeParams, {{"Closure", 1}},
                                            inner.range()));
    return instance(captured);
  }

  /// Nothing if the function is generic itself, or uses a type variable that a call could not tell.
  static std::optional<std::vector<Symbol>> typeParamsFor(const Function& function, Type signature) {
    if (!canInline(function) || hasShapeVariables(signature) || signature.contains(TypeKind::Unknown))
      return std::nullopt;
    const std::vector<Symbol> visible = freeTypeVars(signature);
    for (const Symbol name : freeTypeVars(Expr(&function))) {
      if (std::find(visible.begin(), visible.end(), name) == visible.end()) return std::nullopt;
    }
    return visible;
  }

  Module& module_;
  const Function& root_;
  Scopes scopes_;
  PointerMap<const ExprNode*> letVariables_;
  PointerMap<Expr> after_;
};

Expr etaExpanded(const Expr& value) {
  const Type type = value->type();
  Exprs params;
  for (const Type param : type.params()) params.push_back(typedVar("eta", param));
  return makeFunction(params, makeApply(value, params, value->range()), type.result(), type.typeParams(), {},
                      value->range());
}

}  // namespace

Pass lambdaLift() {
  return modulePass({"LambdaLift",
                     1,
                     {},
                     "Moves each function literal to a global, which takes what the literal captured."},
                    [](const Module& module, PassContext& context) {
                      Module result = module;
                      for (const GlobalDef& global : module.globals()) {
                        const auto* function = global.function->tryAs<Function>();
                        if (!function || !isOptimizable(*function) || function->attrs.isSet("Closure"))
                          continue;
                        const Expr ordered = withEffectsBound(*function, module, context.analyses);
                        const Expr lifted = Lifter(result, ordered->as<Function>()).run();
                        if (lifted != ordered) result.define(global.name, lifted);
                      }
                      return result;
                    });
}

Pass etaExpand(bool constructors, bool globals) {
  const auto step = [=](const Expr&, const Expr& node) {
    if (node->is<Call>()) return node;
    Exprs children(node->children().begin(), node->children().end());
    for (size_t i = node->is<Apply>() ? 1 : 0; i < children.size(); ++i) {
      const bool isWanted =
          (constructors && children[i]->is<Constructor>()) || (globals && children[i]->is<Global>());
      if (isWanted && children[i]->type().is(TypeKind::Function)) children[i] = etaExpanded(children[i]);
    }
    return node->withChildren(std::move(children));
  };
  return functionPass(
      {"EtaExpand", 1, {}, "Wraps each constructor or global that is used as a value in a function literal."},
      [=](const Function& function, const Module&, PassContext&) { return rewrite(&function, step); });
}

}  // namespace baton::passes
