#include "core/passes/transforms/extents.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"
#include "core/ops/registry.h"
#include "core/ops/tensor/reshape.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/extent_claims.h"
#include "core/support/strings.h"
#include "core/types/extent_instance.h"
#include "core/types/followed_values.h"
#include "core/types/infer.h"

namespace baton::passes {
namespace {

/// A size that is 0 stays an extent, as the call's type has it.
Expr withSizesAsGiven(const Call& reshape) {
  const FollowedValue* shape = reshape.arg(1)->followed();
  const auto isSymbolic = [](const loop::Scalar& entry) { return entry.isSymbolic(); };
  if (!shape || std::none_of(shape->elements.begin(), shape->elements.end(), isSymbolic) ||
      !ops::statesEveryExtent(shape->elements) || reshape.read().flag("allowzero")) {
    return &reshape;
  }
  const Expr call = makeCall(*reshape.op, {reshape.arg(0), reshape.arg(1)},
                             reshape.attrs.with("allowzero", true), reshape.range());
  call->setType(reshape.type());
  return call;
}

/// Whether the node accepts a value under a type that says more than can be checked there.
bool acceptsOnTrust(const ExprNode& node) {
  if (const auto* let = node.tryAs<Let>()) return claimsOutOfReach(let->var().type(), let->value()->type());
  if (const auto* function = node.tryAs<Function>())
    return function->resultAnnotation &&
           claimsOutOfReach(function->resultAnnotation, function->body()->type());
  const auto* call = node.tryAs<Apply>();
  if (!call || !call->callee()->type().is(TypeKind::Function)) return false;
  std::vector<Type> args;
  for (const Expr& arg : call->args()) args.push_back(arg->type());
  const Type callee = instantiateExtents(call->callee()->type(), args, OtherNames::Captured).function;
  return !std::equal(args.begin(), args.end(), callee.params().begin(), callee.params().end(),
                     [](Type arg, Type param) { return !claimsOutOfReach(param, arg); });
}

/// The type with `?` for each extent of its tensors.
Type opened(Type type) {
  if (type.isTensor()) return Type::tensor(Shape(type.rank(), kAnyDim), type.dtype());
  std::vector<Type> parts = type.parts();
  for (Type& part : parts) part = type.isTuple() ? opened(part) : part;
  return type.withParts(std::move(parts));
}

/// `body`, after a check that a variable's value has the variable's type, which nothing has shown yet.
Expr doubtedBefore(const Claim& claim, Claims witnesses, const Expr& body, SourceRange range) {
  const Type type = claim.value->type();
  if (opened(type) == type) return body;
  const Expr open = typedVar("value", opened(type), range);
  witnesses.push_back({open, claim.declared, claim.subject});
  return typedLet(open, claim.value, checkedBefore(witnesses, body, range));
}

class DeclarationChecker {
 public:
  /// With `doubtsContents`, what comes out of a data type, a reference or a function value is checked.
  DeclarationChecker(const Module& module, bool doubtsContents)
      : module_(module), doubtsContents_(doubtsContents) {}

  /// `hasUnseenCallers` says that no call in the program vouches for the root's arguments.
  Expr run(const Function& root, bool hasUnseenCallers) {
    root_ = &root;
    if (hasUnseenCallers) unseen_.insert(&root);
    pending_.push_back({&root});
    while (!pending_.empty()) {
      const Visit visit = pending_.back();
      pending_.pop_back();
      survey(visit);
    }
    return rewrite(&root,
                   [&](const Expr& before, const Expr& rebuilt) { return withChecks(*before, rebuilt); });
  }

 private:
  struct Visit {
    const ExprNode* node;
    const Witness* witnesses = nullptr;
    /// Those that are in scope wherever a shared node is evaluated.
    const Witness* ofFunction = nullptr;
    /// The function whose declared result the node's value is, if any.
    const Function* resultOf = nullptr;
  };

  /// A check on the value of one child of a node.
  struct ChildCheck {
    size_t position;
    Type declared;
    std::string subject;
    Claims witnesses;
    SourceRange range;
  };

  const Witness* with(const Var& var, const Witness* outer) {
    return hasNames(var.type()) && var.annotation ? &witnesses_.emplace_back(&var, outer) : outer;
  }

  void require(const ExprNode& parent, size_t position, Type declared, std::string subject,
               const Witness* witnesses, SourceRange range) {
    if (isProved(declared, parent.children()[position]->type(), witnesses)) return;
    childChecks_[&parent].push_back(
        {position, declared, std::move(subject), witnessesFor(declared, witnesses), range});
  }

  /// Whether the node gives, or binds in its patterns, values that may lack their types.
  bool isDoubted(const ExprNode& node) const {
    if (!node.is<Apply>()) return doubtsContents_ && (node.is<RefRead>() || node.is<Match>());
    const Expr& callee = node.as<Apply>().callee();
    const BaseFunction* function =
        callee->is<Global>() ? module_.find(callee->as<Global>().name) : callee->tryAs<Function>();
    if (function && function->is<ExternFunc>()) return hasNames(function->type().result());
    return doubtsContents_ && !callee->is<Constructor>() && !trusted_.contains(callee.get()) &&
           !(function && function->type().typeParams().empty());
  }

  void survey(const Visit& visit) {
    const ExprNode& node = *visit.node;
    Visit inner = visit;
    if (const auto* function = node.tryAs<Function>()) {
      for (const Expr& param : function->params()) inner.witnesses = with(param->as<Var>(), inner.witnesses);
      inner.ofFunction = inner.witnesses;
      inner.resultOf = function->resultAnnotation ? function : nullptr;
    } else if (const auto* let = node.tryAs<Let>()) {
      const Var& var = let->var();
      require(node, 1, var.type(), claimOf(var).subject, visit.witnesses, var.range());
      if (let->value()->is<Function>() && var.type() == let->value()->type()) trusted_.insert(&var);
      // A variable that only repeats names in scope tells nothing new.
      if (var.type() != let->value()->type()) inner.witnesses = with(var, visit.witnesses);
    } else if (node.is<RefWrite>() && node.children()[0]->type().is(TypeKind::Reference)) {
      require(node, 1, node.children()[0]->type().content(), "the value", visit.witnesses, node.range());
    }
    if (isDoubted(node)) doubted_[&node] = visit.witnesses;
    for (size_t i = 0; i < node.children().size(); ++i) {
      const bool givesValue = opensScope(node, i) || (node.is<Let>() && i == 2);
      Visit next = givesValue ? inner : visit;
      if (!givesValue) next.resultOf = nullptr;
      surveyChild(node, i, next);
    }
  }

  void surveyChild(const ExprNode& parent, size_t position, Visit visit) {
    const ExprNode& child = *parent.children()[position];
    const bool passesOn =
        (child.is<Let>() || child.is<If>() || child.is<Match>()) && useCounts().get(&child) < 2;
    // Checking only the branches that need it keeps the others' tail calls.
    if (visit.resultOf && !passesOn) {
      const SourceRange range =
          isAtom(child) || !child.range().known() ? visit.resultOf->range() : child.range();
      require(parent, position, visit.resultOf->resultAnnotation, "the result", visit.witnesses, range);
      visit.resultOf = nullptr;
    }
    if (child.is<Function>() && !(parent.is<Apply>() && position == 0)) unseen_.insert(&child);
    if (isAtom(child) || !seen_.insert(&child)) return;
    if (useCounts().get(&child) > 1) visit.witnesses = visit.ofFunction;
    visit.node = &child;
    pending_.push_back(visit);
  }

  const PointerMap<uint32_t>& useCounts() {
    if (!useCounts_) useCounts_ = countUses(postOrder(root_));
    return *useCounts_;
  }

  Expr withChecks(const ExprNode& before, Expr node) {
    if (const std::vector<ChildCheck>* checks = childChecks_.find(&before)) {
      Exprs children(node->children().begin(), node->children().end());
      for (const ChildCheck& check : *checks)
        children[check.position] = checkedValue(check, children[check.position]);
      node = node->withChildren(std::move(children));
    }
    if (!node->type()) node->setType(before.type());
    if (node->is<Function>()) return withCheckedEntry(before.as<Function>(), node->as<Function>());
    if (asCallOf(node, "dyn.reshape")) return withSizesAsGiven(node->as<Call>());
    if (node->is<Apply>()) node = withCheckedCall(node->as<Apply>());
    const Witness* const* witnesses = doubted_.find(&before);
    if (!witnesses) return node;
    if (node->is<Match>()) return withCheckedPatterns(node->as<Match>(), *witnesses);
    const Expr var = typedVar("value", before.type(), before.range());
    const Claim claim{var, before.type(), before.is<Apply>() ? "the result" : "the reference's value"};
    const Expr checked = doubtedBefore(claim, witnessesFor(before.type(), *witnesses), var, before.range());
    return checked == var ? node : typedLet(var, node, checked);
  }

  static Expr withCheckedPatterns(const Match& match, const Witness* witnesses) {
    Exprs children(match.children().begin(), match.children().end());
    for (const Match::Arm& arm : match.arms) {
      Expr& body = children[arm.firstChild + arm.varCount];
      for (const Expr& var : match.vars(arm))
        body =
            doubtedBefore(claimOf(var->as<Var>()), witnessesFor(var->type(), witnesses), body, var->range());
    }
    return match.withChildren(std::move(children));
  }

  static Expr checkedValue(const ChildCheck& check, const Expr& value) {
    const Expr var = typedVar("value", value->type(), check.range);
    Claims claims = check.witnesses;
    claims.push_back({var, check.declared, check.subject});
    return typedLet(var, value, checkedBefore(claims, var, check.range));
  }

  static Expr withCheckedCall(const Apply& call) {
    const Type callee = call.callee()->type();
    if (!callee.is(TypeKind::Function) || callee.params().size() != call.args().size()) return &call;
    std::vector<ExtentMatch> matches;
    for (size_t i = 0; i < call.args().size(); ++i)
      matchExtents(tensorsIn(callee.params()[i]), call.args()[i]->type(), matches);
    if (isProved(std::move(matches))) return &call;

    Exprs operands;
    Claims claims;
    for (const Expr& child : call.children())
      operands.push_back(isAtom(*child) ? child : Expr(typedVar("argument", child->type(), child->range())));
    for (size_t i = 0; i < call.args().size(); ++i)
      claims.push_back({operands[i + 1], callee.params()[i], strFormat("argument {}", i + 1)});
    Expr result = checkedBefore(claims, call.withChildren(operands), call.range());
    for (size_t i = operands.size(); i-- > 0;) {
      if (operands[i] != call.children()[i]) result = typedLet(operands[i], call.children()[i], result);
    }
    return result;
  }

  /// A closure takes the names in its parameters anew at each call, so they must be those of what it
  /// captured.
  Claims capturesSharingNames(const Function& closure) {
    ExtentSet names;
    for (const Expr& param : closure.params()) addNames(param->type(), names);
    if (names.empty() || &closure == root_) return {};
    if (!scopes_) scopes_.emplace(root_);
    Claims claims;
    for (const ExprNode* captured : scopes_->captures(closure)) {
      if (captured->is<Var>() && sharesName(captured->type(), names))
        claims.push_back(claimOf(captured->as<Var>()));
    }
    return claims;
  }

  Expr withCheckedEntry(const Function& before, const Function& function) {
    Claims claims = capturesSharingNames(before);
    bool hasFormulas = false;
    for (const Expr& param : function.params())
      forEachOpenExtent(param->type(), [&](Extent extent) { hasFormulas |= !extent.operands().empty(); });
    if (claims.empty() && !(hasFormulas && unseen_.contains(&before))) return &function;
    for (const Expr& param : function.params()) claims.push_back(claimOf(param->as<Var>()));
    Exprs children(function.children().begin(), function.children().end());
    children.back() = checkedBefore(claims, function.body(), function.range());
    return function.withChildren(std::move(children));
  }

  const Module& module_;
  bool doubtsContents_;
  const Function* root_ = nullptr;
  std::vector<Visit> pending_;
  std::deque<Witness> witnesses_;
  PointerSet seen_;
  /// The functions that may be called from where no check is made.
  PointerSet unseen_;
  /// The variables that are bound to functions of their very type.
  PointerSet trusted_;
  PointerMap<std::vector<ChildCheck>> childChecks_;
  PointerMap<const Witness*> doubted_;
  std::optional<PointerMap<uint32_t>> useCounts_;
  std::optional<Scopes> scopes_;
};

Module withChecks(const Module& module, std::span<const Symbol> entries) {
  std::unordered_set<Symbol> calledUnseen(entries.begin(), entries.end());
  std::vector<GlobalDef> open;
  bool doubtsContents = false;
  for (const GlobalDef& global : module.globals()) {
    bool isStatic = true;
    for (const ExprNode* node : postOrder(global.function)) {
      isStatic &= !node->type() || node->type().isStatic();
      doubtsContents |= !isStatic && acceptsOnTrust(*node);
      for (const Expr& child : node->children().subspan(node->is<Apply>() ? 1 : 0)) {
        if (child->is<Global>()) calledUnseen.insert(child->as<Global>().name);
      }
    }
    if (!isStatic) open.push_back(global);
  }
  Module checked = module;
  for (const GlobalDef& global : doubtsContents ? module.globals() : open) {
    if (!global.function->is<Function>()) continue;
    const Function& function = global.function->as<Function>();
    checked.define(
        global.name,
        DeclarationChecker(module, doubtsContents).run(function, calledUnseen.contains(global.name)));
  }
  return checked;
}

}  // namespace

Pass checkDeclarations(std::vector<Symbol> entries) {
  return modulePass(
      {"CheckDeclarations", 0, {}, "Makes a run check the declared extents that are not proved."},
      [entries = std::move(entries)](const Module& module, PassContext&) {
        return withChecks(module, entries);
      });
}

Pass nameExtents() {
  return modulePass(
      {"NameExtents", 0, {}, "Gives each `?` a name, so that types show which extents are equal."},
      [](const Module& module, PassContext&) { return withNamedExtents(module); });
}

}  // namespace baton::passes
