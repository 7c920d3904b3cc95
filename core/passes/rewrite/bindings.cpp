#include "core/passes/rewrite/bindings.h"

#include <algorithm>

#include "core/analysis/purity.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"

namespace baton {
namespace {

class Rebinder {
 public:
  Rebinder(const Scopes& scopes, const BindingRules& rules) : scopes_(scopes), rules_(rules) {}

  Expr run() {
    for (const EvalScope& scope : scopes_.all()) markLast(scope);
    const std::vector<EvalStep>& steps = scopes_.steps();
    for (size_t i = 0; i < steps.size(); ++i) {
      const ExprNode& node = *steps[i].node;
      if (steps[i].binds) {
        bindVariable(node.as<Let>());
      } else if (node.is<Let>()) {
        setValue(node, valueOf(node.as<Let>().body()));
      } else {
        evaluate(node, bindingAfter(steps, i));
      }
    }
    return close(scopes_.outermost());
  }

 private:
  struct Pending {
    const Let* original;
    Expr var, value;
  };

  void markLast(const EvalScope& scope) {
    const ExprNode* result = scope.result;
    while (result->is<Let>()) result = result->as<Let>().body().get();
    const auto last = std::find_if(scope.steps.rbegin(), scope.steps.rend(),
                                   [](const EvalStep& step) { return step.binds || !step.node->is<Let>(); });
    if (last != scope.steps.rend() && last->node == result) last_.insert(result);
  }

  /// `owner` is the `let` whose value the node is, if that is bound right away.
  void evaluate(const ExprNode& node, const Let* owner) {
    Expr value = rebuild(node);
    if (rules_.needsLet(node, last_.contains(&node))) {
      const bool reuses = owner && &scopes_.scopeOf(*owner) == &scopes_.scopeOf(node) &&
                          (owner->var().type() == node.type() || node.is<Function>());
      const Expr var = reuses ? Expr(&owner->var()) : typedVar(strFormat("x{}", nameCount_++), node.type());
      if (node.followed()) var->setFollowed(node.followed());
      pending_[&scopes_.scopeOf(node)].push_back({reuses ? owner : nullptr, var, value});
      value = var;
    }
    setValue(node, std::move(value));
  }

  void bindVariable(const Let& let) {
    const Expr var = &let.var(), value = valueOf(let.value());
    if (value == var) return;
    if (usedInClosure_.contains(var.get()) || rules_.keepsLet(let, value)) {
      pending_[&scopes_.scopeOf(let)].push_back({&let, var, value});
    } else {
      setValue(*var, value);
    }
  }

  Expr rebuild(const ExprNode& node) {
    const bool inClosure = scopes_.scopeOf(node).function->depth > 1 || node.is<Function>();
    Exprs children;
    children.reserve(node.children().size());
    for (const Expr& child : node.children()) {
      if (inClosure && child->is<Var>()) usedInClosure_.insert(child.get());
      const size_t position = children.size();
      children.push_back(opensScope(node, position) ? close(scopes_.inner(node, position)) : valueOf(child));
    }
    return node.withChildren(std::move(children));
  }

  Expr close(const EvalScope& scope) {
    Expr body = valueOf(scope.result);
    const std::vector<Pending> lets = std::move(pending_[&scope]);
    for (auto let = lets.rbegin(); let != lets.rend(); ++let) {
      const bool isSame =
          let->original && let->original->value() == let->value && let->original->body() == body;
      body = isSame ? let->original : typedLet(let->var, let->value, body);
    }
    return body;
  }

  Expr valueOf(const Expr& node) const {
    const Expr* value = values_.find(node.get());
    return value ? *value : node;
  }
  void setValue(const ExprNode& node, Expr value) {
    if (value.get() != &node) values_[&node] = std::move(value);
  }

  const Scopes& scopes_;
  const BindingRules& rules_;
  PointerMap<Expr> values_;
  PointerMap<std::vector<Pending>> pending_;
  PointerSet last_;
  /// A variable that is here before it is bound belongs to a function that calls itself.
  PointerSet usedInClosure_;
  size_t nameCount_ = 0;
};

/// Whether whatever has an effect is used once, as a let's value or as a result.
bool areEffectsBound(const Function& function, Purity& purity) {
  PointerSet used;
  for (const ExprNode* node : postOrder(&function)) {
    for (size_t i = 0; i < node->children().size(); ++i) {
      const Expr& child = node->children()[i];
      if (isAtom(*child) || purity.isPure(child)) continue;
      if (!(node->is<Let>() || opensScope(*node, i)) || !used.insert(child.get())) return false;
    }
  }
  return true;
}

Expr bindEffects(const Function& function, Purity& purity) {
  if (purity.moduleIsPure()) return &function;
  purity.effects(&function);
  if (areEffectsBound(function, purity)) return &function;
  const auto needsLet = [&](const ExprNode& node, bool isLast) {
    return !isLast && hasOrderedEffect(node, purity);
  };
  return rebind(Scopes(&function), {needsLet, [](const Let&, const Expr&) { return true; }});
}

Expr sameTypedCopy(const ExprNode& node) {
  Expr copy = node.untypedCopy({node.children().begin(), node.children().end()}, node.range());
  copy->setType(node.type());
  return copy;
}

}  // namespace

Expr rebind(const Scopes& scopes, const BindingRules& rules) { return Rebinder(scopes, rules).run(); }

bool hasOrderedEffect(const ExprNode& node, Purity& purity) {
  // A vendor's operator is never merged or dropped with its `let`, but is ordered only by its data, as in
  // TVM.
  const bool isForeign = node.is<Call>() && node.as<Call>().op->unknown;
  return !isForeign && !purity.ownEffects(node).none();
}

Expr withEffectsBound(const Function& function, const Module& module, AnalysisCache& analyses) {
  struct Known {
    explicit Known(const Module& /*module*/) {}
    PointerMap<Expr> ordered;
  };
  Expr& known = analyses.of<Known>(module).ordered[&function];
  return known ? known : known = bindEffects(function, analyses.of<Purity>(module));
}

Expr freshCopy(const Expr& expr, PointerMap<Expr> replacements) {
  const auto isKept = [&](const ExprNode& node) { return !replacements.contains(&node); };
  for (const ExprNode* node : postOrder(expr, isKept)) {
    for (size_t i = 0; i < node->children().size() && isKept(*node); ++i) {
      if (isBinder(*node, i)) replacements[node->children()[i].get()] = sameTypedCopy(*node->children()[i]);
    }
  }
  const auto step = [&](const Expr& before, const Expr& rebuilt) {
    if (const Expr* replacement = replacements.find(before.get())) return *replacement;
    const bool isShareable = isAtom(*before) || isPureDataflow(*before);
    return isShareable || rebuilt != before ? rebuilt : sameTypedCopy(*before);
  };
  return rewrite(expr, step, isKept);
}

bool canInline(const Function& function) {
  return function.typeParams.empty() && function.type() && !function.type().contains(TypeKind::Unknown);
}

Expr inlineCall(const Function& function, std::span<const Expr> args) {
  const std::vector<const ExprNode*> nodes = postOrder(function.body());
  const bool hasClosures =
      std::any_of(nodes.begin(), nodes.end(), [](const ExprNode* node) { return node->is<Function>(); });
  PointerMap<Expr> replacements;
  std::vector<std::pair<Expr, Expr>> lets;
  for (size_t i = 0; i < args.size(); ++i) {
    // A variable keeps the parameter's type, and keeps the argument from being computed anew in a closure.
    const Var& param = function.param(i);
    const bool isDirect = args[i]->type() == param.type() && (!hasClosures || isAtom(*args[i]));
    if (!isDirect) lets.emplace_back(typedVar(param.name, param.type(), param.range()), args[i]);
    replacements[&param] = isDirect ? args[i] : lets.back().first;
  }
  Expr body = freshCopy(function.body(), std::move(replacements));
  if (const Type result = function.type().result(); function.body()->type() != result) {
    const Expr var = typedVar("result", result);
    body = typedLet(var, body, var);
  }
  for (auto let = lets.rbegin(); let != lets.rend(); ++let) body = typedLet(let->first, let->second, body);
  return body;
}

Ref<Var> typedVar(std::string name, Type type, SourceRange range) {
  Ref<Var> var = makeVar(std::move(name), type && !type.contains(TypeKind::Unknown) ? type : Type(), range);
  var->setType(type);
  return var;
}

Expr typedLet(const Expr& var, const Expr& value, const Expr& body) {
  Expr let = makeLet(var, value, body, value->range());
  if (value->type()) let->setType(body->type());
  return let;
}

Expr withResultType(const Function& function, Type result) {
  return makeFunction({function.params().begin(), function.params().end()}, function.body(), result,
                      function.typeParams, function.attrs, function.range());
}

Expr withFunctionAttrs(const Function& function, Attrs attrs) {
  Expr copy =
      makeFunction({function.params().begin(), function.params().end()}, function.body(),
                   function.resultAnnotation, function.typeParams, std::move(attrs), function.range());
  copy->setType(function.type());
  return copy;
}

}  // namespace baton
