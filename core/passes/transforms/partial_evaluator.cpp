#include "core/passes/transforms/partial_evaluator.h"

#include <algorithm>

#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/specialize.h"
#include "core/passes/transforms.h"
#include "core/types/unifier.h"

namespace baton::passes {
namespace {

constexpr int kMaxUnfoldDepth = 400;
/// Scopes are evaluated by recursion, so a function that nests them deeper is left as it is.
constexpr uint32_t kMaxScopeDepth = 200;

/// Finds what the type variables of `general` stand for in `actual`.
void findTypeArgs(Type general, Type actual, const std::vector<Symbol>& params, std::vector<Type>& args) {
  if (general.is(TypeKind::Variable)) {
    const size_t position = std::find(params.begin(), params.end(), general.name()) - params.begin();
    if (position < args.size() && !args[position]) args[position] = actual;
  } else if (general.parts().size() == actual.parts().size() && actual.typeParams().empty()) {
    for (size_t i = 0; i < general.parts().size(); ++i)
      findTypeArgs(general.parts()[i], actual.parts()[i], params, args);
  }
}

bool isTooDeep(const Scopes& scopes) {
  return std::any_of(scopes.all().begin(), scopes.all().end(),
                     [](const EvalScope& scope) { return scope.depth > kMaxScopeDepth; });
}

}  // namespace

PartialEvaluator::PartialEvaluator(const Module& module, AnalysisCache& analyses)
    : module_(module),
      analyses_(analyses),
      purity_(analyses.of<Purity>(module)),
      graph_(analyses.of<CallGraph>(module)) {}

Expr PartialEvaluator::run(const Function& function) {
  const Scopes& scopes = analyses_.of<Scopes>(&function);
  const auto isUnknown = [](const EvalStep& step) { return step.node->type().contains(TypeKind::Unknown); };
  if (isTooDeep(scopes) || std::any_of(scopes.steps().begin(), scopes.steps().end(), isUnknown))
    return &function;
  // The functions of a module share an allowance, so that a long chain of them takes linear time.
  const auto share = static_cast<int64_t>(200'000 / std::max<size_t>(module_.globals().size(), 10));
  fuel_ = share + 4 * static_cast<int64_t>(scopes.steps().size());
  return residualFunction(function, newFrame(scopes, nullptr));
}

PartialEvaluator::Frame& PartialEvaluator::newFrame(const Scopes& scopes, const Frame* outer) {
  Frame& frame = frames_.emplace_back(Frame{&scopes, outer});
  if (outer) {
    frame.typeParams = outer->typeParams;
    frame.typeArgs = outer->typeArgs;
  }
  return frame;
}

Type PartialEvaluator::typeOf(const ExprNode& node, const Frame& frame) {
  return frame.typeParams.empty() ? node.type()
                                  : substituteVariables(node.type(), frame.typeParams, frame.typeArgs);
}

Expr PartialEvaluator::valueOf(const Expr& node, const Frame& frame) {
  if (isAtom(*node) && !node->is<Var>()) {
    if (typeOf(*node, frame) == node->type()) return node;
    Expr copy = node->untypedCopy({}, node->range());
    copy->setType(typeOf(*node, frame));
    return copy;
  }
  for (const Frame* holder = &frame; holder; holder = holder->outer) {
    if (const Expr* value = holder->values.find(node.get())) return *value;
  }
  BATON_UNREACHABLE("a value is computed before it is used");
}

Expr PartialEvaluator::freshVariable(const Expr& var, Frame& frame) {
  const Type type = typeOf(*var, frame);
  const Expr fresh = makeVar(var->as<Var>().name, type, var->range(), var->as<Var>().attrs);
  fresh->setType(type);
  return frame.values[var.get()] = fresh;
}

Expr PartialEvaluator::emit(const ExprNode& original, Exprs children, Type type) {
  const Expr value = original.untypedCopy(std::move(children), original.range());
  value->setType(type);
  return lets_.emplace_back(typedVar("v", type), value).first;
}

Expr PartialEvaluator::coerced(const Expr& value, Type type) {
  return value->type() == type ? value : lets_.emplace_back(typedVar("v", type), value).first;
}

Expr PartialEvaluator::runScope(const EvalScope& scope, Frame& frame) {
  ++scopeDepth_;
  for (size_t i = 0; i < scope.steps.size(); ++i) {
    const ExprNode& node = *scope.steps[i].node;
    fuel_ -= !active_.empty();
    Expr value;
    if (const Let* let = node.tryAs<Let>()) {
      value = valueOf(scope.steps[i].binds ? let->value() : let->body(), frame);
      if (scope.steps[i].binds) frame.values[&let->var()] = coerced(value, typeOf(let->var(), frame));
    } else {
      const Let* owner = bindingAfter(scope.steps, i);
      value = step(node, frame, owner ? &owner->var() : nullptr);
    }
    frame.values[&node] = std::move(value);
  }
  --scopeDepth_;
  return valueOf(scope.result, frame);
}

Expr PartialEvaluator::residualScope(const EvalScope& scope, Frame& frame) {
  auto outerLets = std::exchange(lets_, {});
  ++branchDepth_;
  Expr body = runScope(scope, frame);
  --branchDepth_;
  // The last step stays a tail call.
  if (!lets_.empty() && lets_.back().first == body && lets_.back().second->type() == body->type() &&
      !lets_.back().second->is<Function>()) {
    body = lets_.back().second;
    lets_.pop_back();
  }
  for (auto let = lets_.rbegin(); let != lets_.rend(); ++let) body = typedLet(let->first, let->second, body);
  lets_ = std::move(outerLets);
  return body;
}

Expr PartialEvaluator::step(const ExprNode& node, Frame& frame, const Var* boundTo) {
  if (const auto* function = node.tryAs<Function>()) return makeClosure(*function, frame, boundTo);
  if (const auto* call = node.tryAs<Apply>()) return apply(*call, frame);
  return node.is<If>() || node.is<Match>() ? branch(node, frame) : plainStep(node, frame);
}

Expr PartialEvaluator::plainStep(const ExprNode& node, Frame& frame) {
  const Type type = typeOf(node, frame);
  Exprs operands, known;
  for (const Expr& child : node.children()) {
    const auto structure = structures_.find(operands.emplace_back(valueOf(child, frame)));
    known.push_back(structure != structures_.end() ? structure->second : operands.back());
  }
  if (node.is<RefRead>() && contents_.contains(operands[0])) return coerced(contents_[operands[0]], type);
  if (isPureDataflow(node)) {
    const Expr seen = node.untypedCopy(std::move(known), node.range());
    seen->setType(type);
    const Expr folded = folder_.fold(seen);
    if (folded && folded->type() == type) {
      if (isAtom(*folded)) return folded;
      const Expr tuple = emit(*folded, {folded->children().begin(), folded->children().end()}, type);
      structures_[tuple] = folded;
      return tuple;
    }
  }
  const Expr var = emit(node, operands, type);
  if (node.is<Tuple>()) structures_[var] = lets_.back().second;
  // A reference that was not seen being made may be any of them.
  if (node.is<RefWrite>() && !structures_.contains(operands[0])) {
    contents_.clear();
  } else if (node.is<RefWrite>()) {
    contents_[operands[0]] = operands[1];
  } else if (node.is<RefCreate>()) {
    structures_[var] = var;
    contents_[var] = operands[0];
  }
  return var;
}

Expr PartialEvaluator::makeClosure(const Function& function, Frame& frame, const Var* boundTo) {
  const Expr var = typedVar(boundTo ? boundTo->name : "f", typeOf(function, frame));
  if (isSealed(function) && var->type() == function.type() && frame.scopes->captures(function).empty())
    return lets_.emplace_back(var, freshCopy(&function)).first;
  const EvalScope& body = frame.scopes->bodyOf(function);
  bool isRecursive = false;
  if (boundTo) {
    frame.values[boundTo] = var;
    const EvalScope* uses = frame.scopes->scopeOfUses(*boundTo);
    if (uses && (uses->encloses(body) || body.encloses(*uses))) {
      const std::vector<const ExprNode*> captured = frame.scopes->captures(function);
      isRecursive = std::find(captured.begin(), captured.end(), boundTo) != captured.end();
    }
  }
  closures_[var] = {&function, &frame, isRecursive};
  // While its own body is written out, the function counts as running, so it is not unfolded into itself.
  active_.push_back({&function, branchDepth_});
  const Expr literal = residualFunction(function, frame);
  active_.pop_back();
  return lets_.emplace_back(var, literal).first;
}

Expr PartialEvaluator::residualFunction(const Function& function, const Frame& outer) {
  Frame& frame = newFrame(*outer.scopes, &outer);
  for (const Symbol param : function.typeParams) {
    frame.typeParams.insert(frame.typeParams.begin(), param);
    frame.typeArgs.insert(frame.typeArgs.begin(), Type::variable(param));
  }
  Exprs params;
  for (const Expr& param : function.params()) params.push_back(freshVariable(param, frame));
  Contents outerContents = std::exchange(contents_, {});
  const Expr body = residualScope(frame.scopes->bodyOf(function), frame);
  contents_ = std::move(outerContents);
  const Type type = typeOf(function, outer);
  const Expr literal = makeFunction(std::move(params), body, type.result(), function.typeParams,
                                    function.attrs, function.range());
  literal->setType(type);
  return literal;
}

bool PartialEvaluator::shouldUnfold(const Closure& callee, std::span<const Expr> args) const {
  const Function* function = callee.function;
  if (!function || fuel_ <= 0 || scopeDepth_ > kMaxUnfoldDepth || isSealed(*function) ||
      !isOptimizable(*function) || usesExtentNames(*function) || function->type().contains(TypeKind::Unknown))
    return false;
  // Recursion ends only as long as known values decide every branch on the way.
  const auto isUndecided = [&](const Activation& call) {
    return call.function == function && call.branchDepth != branchDepth_;
  };
  const auto isKnown = [&](const Expr& arg) { return arg->is<Constant>() || structures_.contains(arg); };
  return std::none_of(active_.begin(), active_.end(), isUndecided) &&
         (!callee.isRecursive || std::any_of(args.begin(), args.end(), isKnown));
}

Expr PartialEvaluator::apply(const Apply& call, Frame& frame) {
  const Type type = typeOf(call, frame);
  Exprs operands;
  for (const Expr& child : call.children()) operands.push_back(valueOf(child, frame));
  const std::span<const Expr> args = std::span(operands).subspan(1);
  Closure callee = closures_.contains(operands[0]) ? closures_[operands[0]] : Closure();
  if (const auto* global = operands[0]->tryAs<Global>())
    callee = {module_.findFunction(global->name), nullptr, graph_.isRecursive(global->name)};

  if (shouldUnfold(callee, args)) {
    const Function& function = *callee.function;
    std::vector<Type> typeArgs(function.typeParams.size());
    findTypeArgs(function.type().result(), type, function.typeParams, typeArgs);
    for (size_t i = 0; i < args.size(); ++i)
      findTypeArgs(function.type().params()[i], args[i]->type(), function.typeParams, typeArgs);
    const Scopes& scopes = callee.frame ? *callee.frame->scopes : analyses_.of<Scopes>(&function);
    if (std::find(typeArgs.begin(), typeArgs.end(), Type()) == typeArgs.end() &&
        (callee.frame || !isTooDeep(scopes))) {
      Frame& inner = newFrame(scopes, callee.frame);
      inner.typeParams.insert(inner.typeParams.begin(), function.typeParams.begin(),
                              function.typeParams.end());
      inner.typeArgs.insert(inner.typeArgs.begin(), typeArgs.begin(), typeArgs.end());
      for (size_t i = 0; i < args.size(); ++i)
        inner.values[&function.param(i)] = coerced(args[i], typeOf(function.param(i), inner));
      active_.push_back({&function, branchDepth_});
      const Expr result = runScope(scopes.bodyOf(function), inner);
      active_.pop_back();
      return coerced(result, type);
    }
  }
  const bool constructs = operands[0]->is<Constructor>();
  const Expr var = emit(call, std::move(operands), type);
  if (constructs) {
    structures_[var] = lets_.back().second;
  } else if (purity_.ownEffects(call).writes) {
    contents_.clear();
  }
  return var;
}

PartialEvaluator::Outcome PartialEvaluator::match(const Pattern& pattern, const Expr& value,
                                                  Exprs& bound) const {
  if (pattern.kind == Pattern::Kind::Var) bound[pattern.var] = value;
  if (pattern.kind == Pattern::Kind::Var || pattern.kind == Pattern::Kind::Wildcard) return Outcome::Matches;
  const auto structure = structures_.find(value);
  if (structure == structures_.end()) return Outcome::Unknown;
  const auto* call = structure->second->tryAs<Apply>();
  if (call && call->callee()->as<Constructor>().name != pattern.constructor) return Outcome::Fails;
  const std::span<const Expr> fields = call ? call->args() : structure->second->children();
  Outcome outcome = Outcome::Matches;
  for (size_t i = 0; i < fields.size() && outcome != Outcome::Fails; ++i) {
    if (const Outcome field = match(pattern.fields[i], fields[i], bound); field != Outcome::Matches)
      outcome = field;
  }
  return outcome;
}

Expr PartialEvaluator::branch(const ExprNode& node, Frame& frame) {
  const Expr subject = valueOf(node.children()[0], frame);
  const auto take = [&](const EvalScope& scope) {
    return coerced(runScope(scope, frame), typeOf(node, frame));
  };
  if (const If* choice = node.tryAs<If>()) {
    const Tensor* condition = constantValue(subject);
    if (!condition) return residualBranch(node, frame, subject);
    return take(condition->integer(0) ? frame.scopes->thenOf(*choice) : frame.scopes->elseOf(*choice));
  }
  const Match& choice = node.as<Match>();
  for (const Match::Arm& arm : choice.arms) {
    Exprs bound(arm.varCount);
    const Outcome outcome = match(arm.pattern, subject, bound);
    if (outcome == Outcome::Unknown) break;
    if (outcome == Outcome::Fails) continue;
    for (size_t i = 0; i < bound.size(); ++i) {
      const ExprNode& var = *choice.vars(arm)[i];
      frame.values[&var] = coerced(bound[i], typeOf(var, frame));
    }
    return take(frame.scopes->armOf(choice, arm));
  }
  return residualBranch(node, frame, subject);
}

Expr PartialEvaluator::residualBranch(const ExprNode& node, Frame& frame, const Expr& subject) {
  // Copying what is known for each branch must not grow with the program.
  constexpr size_t kMaxKnownContents = 64;
  if (contents_.size() > kMaxKnownContents) contents_.clear();
  const Contents before = contents_;
  Exprs children{subject};
  for (size_t i = 1; i < node.children().size(); ++i) {
    children.push_back(isBinder(node, i) ? freshVariable(node.children()[i], frame)
                                         : residualScope(frame.scopes->inner(node, i), frame));
    contents_ = before;
  }
  if (purity_.ownEffects(node).writes) contents_.clear();
  return emit(node, std::move(children), typeOf(node, frame));
}

Pass partialEvaluate() {
  const Pass evaluate = functionPass(
      {.name = "Specialize"}, [](const Function& function, const Module& module, PassContext& context) {
        return PartialEvaluator(module, context.analyses).run(function);
      });
  return sequential(
      {evaluate, deadCodeElimination().atLevel(0), toGraphNormalForm().atLevel(0)},
      {"PartialEvaluate", 1, {}, "Runs the calls, branches, matches and reads that known values decide."});
}

}  // namespace baton::passes
