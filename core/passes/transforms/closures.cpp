// LambdaLift and EtaExpand.
#include <algorithm>

#include "core/analysis/variables.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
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
      const Expr lifted = isLiteral ? lift(before->as<Function>(), rebuilt->as<Function>()) : Expr();
      Expr after = lifted ? lifted : rebuilt;
      if (after != before) originals_[after.get()] = {after, before.get()};
      return after;
    };
    return rewrite(&root_, step, kUnsealed);
  }

 private:
  /// What a literal takes from around it.
  struct Surroundings {
    Exprs captured;
    /// The variable by which it calls itself, if any.
    const ExprNode* self = nullptr;
    /// The type parameters of the literals that were lifted out of it.
    std::vector<Symbol> typeVars;
  };

  const ExprNode& originalOf(const ExprNode& node) const {
    const auto* entry = originals_.find(&node);
    return entry ? *entry->second : node;
  }

  /// Looks at the rebuilt literal, in which those within it are only calls, so nested ones take linear time
  /// in all.
  Surroundings surroundingsOf(const Function& original, const Function& rebuilt) const {
    const EvalScope& body = scopes_.bodyOf(original);
    const auto isInside = [&](const ExprNode& node) {
      return body.encloses(scopes_.scopeOf(originalOf(node)));
    };
    Surroundings found;
    for (const ExprNode* node : postOrder(rebuilt.body(), isInside)) {
      if (isInside(*node)) {
        for (const Symbol name : typeParamsOf_.get(node)) found.typeVars.push_back(name);
      } else if (letVariables_.get(node) == &original) {
        found.self = node;
      } else if (node->is<Var>() || !isAtom(originalOf(*node))) {
        found.captured.emplace_back(node);
      }
    }
    return found;
  }

  /// A closure becomes a global that takes the captured values and gives the function.
  Expr lift(const Function& original, const Function& rebuilt) {
    const Surroundings around = surroundingsOf(original, rebuilt);
    Exprs params;
    std::vector<Type> types{original.type()};
    PointerMap<Expr> replacements;
    for (const Expr& node : around.captured) {
      const Type type = types.emplace_back(originalOf(*node).type());
      replacements[node.get()] =
          params.emplace_back(typedVar(node->is<Var>() ? node->as<Var>().name : "captured", type));
    }
    const Type signature = Type::tuple(std::move(types));
    if (hasNames(signature) || signature.contains(TypeKind::Unknown)) return {};

    const Symbol name = module_.freshName("lifted_name");
    const auto instance = [&](const Exprs& values) {
      return values.empty() ? makeGlobal(name, original.range())
                            : makeApply(makeGlobal(name), values, original.range());
    };
    if (around.self) replacements[around.self] = instance(params);
    const Expr copy = freshCopy(&rebuilt, std::move(replacements));
    const std::vector<Symbol> typeParams = freeTypeVars(signature);
    if (!canTellAll(typeParams, copy, around)) return {};
    const Function& inner = copy->as<Function>();
    if (params.empty()) {
      if (!typeParams.empty() && !inner.typeParams.empty()) return {};
      module_.define(
          name,
          makeFunction({inner.params().begin(), inner.params().end()}, inner.body(), original.type().result(),
                       typeParams.empty() ? inner.typeParams : typeParams, inner.attrs, inner.range()));
    } else {
      module_.define(
          name, makeFunction(params, copy, original.type(), typeParams, {{"Closure", 1}}, inner.range()));
    }
    Expr lifted = instance(around.captured);
    if (!typeParams.empty()) typeParamsOf_[lifted.get()] = typeParams;
    return lifted;
  }

  /// Whether each type variable from outside the literal shows in its signature, so that a call can tell it.
  static bool canTellAll(const std::vector<Symbol>& visible, const Expr& literal,
                         const Surroundings& around) {
    const std::vector<Symbol> written = freeTypeVars(literal), &own = literal->as<Function>().typeParams;
    const auto isTold = [&](Symbol name) {
      return std::count(visible.begin(), visible.end(), name) + std::count(own.begin(), own.end(), name) > 0;
    };
    return std::all_of(written.begin(), written.end(), isTold) &&
           std::all_of(around.typeVars.begin(), around.typeVars.end(), isTold);
  }

  Module& module_;
  const Function& root_;
  Scopes scopes_;
  PointerMap<const ExprNode*> letVariables_;
  /// For each node that was rebuilt. An entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Expr, const ExprNode*>> originals_;
  PointerMap<std::vector<Symbol>> typeParamsOf_;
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
