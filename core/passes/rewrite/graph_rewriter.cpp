#include "core/passes/rewrite/graph_rewriter.h"

#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/through_lets.h"
#include "core/types/infer.h"

namespace baton {
namespace {

using ExtentTest = bool (*)(Extent made, Extent old);

/// Whether the types are the same apart from extents, each pair of which passes the test.
bool allExtents(Type made, Type old, ExtentTest test) {
  if (made == old) return true;
  if (made.isTuple() && old.isTuple()) {
    return std::equal(made.parts().begin(), made.parts().end(), old.parts().begin(), old.parts().end(),
                      [&](Type a, Type b) { return allExtents(a, b, test); });
  }
  return made.isTensor() && old.isTensor() && made.dtype() == old.dtype() &&
         std::equal(made.shape().begin(), made.shape().end(), old.shape().begin(), old.shape().end(),
                    [&](int64_t a, int64_t b) { return a == b || test(Extent::ofDim(a), Extent::ofDim(b)); });
}

/// Whether `narrow` is `wide` with some more of its extents known.
bool refines(Type narrow, Type wide) {
  return allExtents(narrow, wide, [](Extent made, Extent old) {
    return old.isUnknown() || (old.hasFreshName() && !made.isUnknown()) || areEqual(made, old);
  });
}

/// Whether inference has only made up new names, or spelled the same extents differently.
bool onlyRespells(Type made, Type old) {
  return made != old && allExtents(made, old, [](Extent now, Extent before) {
           return (now.hasFreshName() && !before.isUnknown()) || areEqual(now, before);
         });
}

Expr withType(const ExprNode& node, Type type) {
  Expr copy = node.untypedCopy({node.children().begin(), node.children().end()}, node.range());
  copy->setType(type);
  return copy;
}

/// What was known of a value holds for the one that replaces it, even where inference cannot see it again.
Expr withKnowledgeOf(const ExprNode& old, Expr made) {
  if (made->is<Call>() && old.type() && onlyRespells(made->type(), old.type()))
    made = withType(*made, old.type());
  if (old.followed() && !made->followed() && !made->is<Var>() && made->type() == old.type())
    made->setFollowed(old.followed());
  return made;
}

bool isKnown(Type type) { return type && !type.contains(TypeKind::Unknown); }

bool hasKnownTypes(const ExprNode& node) {
  return isKnown(node.type()) && std::all_of(node.children().begin(), node.children().end(),
                                             [](const Expr& child) { return isKnown(child->type()); });
}

/// Finds the rules that may match a node, and applies them until none does.
class RuleSet {
 public:
  RuleSet(const std::vector<RewriteRule>& rules, const GraphRewriter& rewriter)
      : rules_(rules), rewriter_(rewriter) {}

  Expr settle(const Expr& node, int depth = 0) {
    constexpr int kMaxRounds = 200;
    if (depth > kMaxRounds)
      throw Error(
          "the rewrite rules did not settle in {} rounds; mark a rule whose result still matches `once`",
          kMaxRounds);
    for (const RewriteRule* rule : candidates(*node)) {
      const std::optional<PatternMatch> match = rule->pattern.match(node);
      const Expr made = match ? rule->rewrite(*match, rewriter_) : Expr();
      if (!made || made == node) continue;
      if (rule->once || made->type()) return made;
      return settleFresh(made, depth + 1);
    }
    return node;
  }

 private:
  /// The nodes that have no type yet are the ones that a rule has just made.
  Expr settleFresh(const Expr& made, int depth) {
    PointerSet fresh;
    const auto isFresh = [&](const ExprNode& node) {
      if (!node.type() && isDataflow(node)) fresh.insert(&node);
      return fresh.contains(&node);
    };
    const auto step = [&](const Expr& before, const Expr& rebuilt) {
      return fresh.contains(before.get()) ? rewriter_.adopt(settle(rewriter_.adopt(rebuilt), depth))
                                          : rebuilt;
    };
    return rewrite(made, step, isFresh);
  }

  const std::vector<const RewriteRule*>& candidates(const ExprNode& node) {
    const OpDef* op = node.is<Call>() ? node.as<Call>().op : nullptr;
    const auto [entry, added] = byOperator_.try_emplace(op);
    for (size_t i = 0; added && i < rules_.size(); ++i) {
      const std::vector<std::string>& names = rules_[i].pattern.node().operators;
      if (names.empty() || (op && std::find(names.begin(), names.end(), op->name) != names.end()))
        entry->second.push_back(&rules_[i]);
    }
    return entry->second;
  }

  const std::vector<RewriteRule>& rules_;
  const GraphRewriter& rewriter_;
  std::unordered_map<const OpDef*, std::vector<const RewriteRule*>> byOperator_;
};

/// The nodes that can be reached without entering a sealed function; nothing if that is all of them.
std::optional<PointerSet> unsealedNodes(const std::vector<const ExprNode*>& nodes, const Expr& root) {
  if (std::none_of(nodes.begin(), nodes.end(), [](const ExprNode* node) { return isSealed(*node); }))
    return std::nullopt;
  PointerSet open;
  for (const ExprNode* node : postOrder(root, kUnsealed)) open.insert(node);
  return open;
}

}  // namespace

Expr GraphRewriter::run(const Expr& root, Step step) {
  mayRefine_ = true;
  hasRefined_ = false;
  try {
    return rewriteAll(root, step);
  } catch (const ProgramError&) {
    // A mismatch that only the new extents show is left for run time, which may never reach it.
    if (!hasRefined_) throw;
    mayRefine_ = false;
    return rewriteAll(root, step);
  }
}

Expr GraphRewriter::rewriteAll(const Expr& root, Step step) {
  const std::vector<const ExprNode*> nodes = postOrder(root);
  const std::optional<PointerSet> open = unsealedNodes(nodes, root);
  survey(nodes, root);
  for (const ExprNode* node : nodes) {
    if (node->is<Var>() && changed_.contains(node)) continue;
    original_ = node;
    Expr result = rebuild(*node);
    if (hasKnownTypes(*result) && (!open || open->contains(node))) {
      if (Expr made = step(result); made && made != result) {
        made = withKnowledgeOf(*node, adopt(made));
        if (accepts(*node, made->type())) result = made;
      }
    }
    if (const auto* vars = boundTo_.find(node); vars && isConstantValue(result)) {
      for (const Var* var : *vars) {
        if (var->type() == result->type()) changed_[var] = result;
      }
    }
    if (result == original_) continue;
    // A node that takes the place of its own user loses that use.
    if (const uint32_t inherited = uses_.get(node); inherited > 1) {
      uint32_t& own = uses_[result.get()];
      own += inherited - (own > 0);
    }
    changed_[node] = std::move(result);
  }
  Expr result = replacementOf(root);
  const auto* function = root->tryAs<Function>();
  if (function && result->is<Function>() && function->type() && !function->resultAnnotation &&
      result->as<Function>().body()->type() != function->body()->type()) {
    return withResultType(result->as<Function>(), function->type().result());
  }
  return result;
}

void GraphRewriter::survey(const std::vector<const ExprNode*>& nodes, const Expr& root) {
  changed_ = {};
  pinned_ = {};
  boundTo_ = {};
  uses_ = {};
  for (auto user = nodes.rbegin(); user != nodes.rend(); ++user) {
    const ExprNode& node = **user;
    const Let* let = node.tryAs<Let>();
    if (let && inlinesConstants) boundTo_[let->value().get()].push_back(&let->var());
    const bool passesOn = (isDataflow(node) || let || &node == root.get()) && !pinned_.contains(&node);
    for (size_t i = 0; i < node.children().size(); ++i) {
      const Expr& child = node.children()[i];
      if (child->isShared() && !isBinder(node, i)) ++uses_[child.get()];
      const bool isFree = passesOn && !(let && child == let->value());
      if (!isFree && child->type() && !child->type().isStatic()) pinned_.insert(child.get());
    }
  }
}

Expr GraphRewriter::replacementOf(const Expr& node) const {
  const Expr* replacement = changed_.find(node.get());
  return replacement ? *replacement : node;
}

Expr GraphRewriter::rebuild(const ExprNode& node) {
  const auto isChanged = [&](const Expr& child) { return changed_.contains(child.get()); };
  if (std::none_of(node.children().begin(), node.children().end(), isChanged)) return &node;
  Exprs children;
  children.reserve(node.children().size());
  for (const Expr& child : node.children()) children.push_back(replacementOf(child));
  if (node.is<Let>() && !children[0]->is<Var>()) return children[2];
  Expr rebuilt = node.withChildren(std::move(children));
  const bool isReady = std::all_of(rebuilt->children().begin(), rebuilt->children().end(),
                                   [](const Expr& child) { return static_cast<bool>(child->type()); });
  if (rebuilt->type() || !isDataflow(node) || !isReady) return rebuilt;
  rebuilt = withKnowledgeOf(node, typed(rebuilt, module_));
  if (isKnown(node.type()) && !accepts(node, rebuilt->type())) {
    hasRefined_ = true;
    if (mayRefine_)
      throw ProgramError("type-mismatch", "a rewrite changed the type of this value", node.range());
    // A constant argument would make the extents of an `arange` known.
    rebuilt = withType(*rebuilt, node.type());
  }
  return rebuilt;
}

bool GraphRewriter::accepts(const ExprNode& node, Type type) {
  if (type == node.type()) return true;
  if (!mayRefine_ || pinned_.contains(&node) || !refines(type, node.type())) return false;
  return hasRefined_ = true;
}

Expr GraphRewriter::adopt(const Expr& fresh) const {
  if (fresh->type()) return fresh;
  const auto isNew = [](const ExprNode& node) { return !node.type(); };
  const auto place = [&](const Expr& before, const Expr& rebuilt) {
    if (before->range().known() || !original_->range().known() || !isNew(*before) || before->is<Var>())
      return rebuilt;
    return rebuilt->untypedCopy({rebuilt->children().begin(), rebuilt->children().end()}, original_->range());
  };
  return typed(rewrite(fresh, place, isNew), module_);
}

Expr GraphRewriter::tryAdopt(const Expr& fresh) const {
  try {
    return adopt(fresh);
  } catch (const ProgramError&) {
    return {};
  }
}

Expr rewritePatterns(const std::vector<RewriteRule>& rules, const Expr& expr, const Module* module) {
  GraphRewriter rewriter(module);
  RuleSet ruleSet(rules, rewriter);
  std::vector<DFPattern> patterns;
  for (const RewriteRule& rule : rules) patterns.push_back(rule.pattern);
  const Expr original = expr->type() ? expr : typed(expr, module);
  const Expr opened = withLetsOpenedFor(patterns, original, module);
  const Expr result = rewriter.run(opened, [&](const Expr& node) { return ruleSet.settle(node); });
  return result == opened ? original : result;
}

Pass graphPass(PassInfo info, FunctionRewrite rewrite) {
  auto body = [rewrite = std::move(rewrite)](const Module& module, PassContext& context) {
    return rewriteFunctions(module, [&](const Function& function) {
      const Expr ordered = withEffectsBound(function, module, context.analyses);
      const Expr result = rewrite(ordered->as<Function>(), module, context);
      return result == ordered ? Expr(&function) : result;
    });
  };
  return {PassKind::Function, std::move(info), std::move(body)};
}

Pass rewritePass(PassInfo info, std::vector<RewriteRule> rules) {
  return graphPass(std::move(info),
                   [rules = std::move(rules)](const Function& function, const Module& module, PassContext&) {
                     return rewritePatterns(rules, &function, &module);
                   });
}

}  // namespace baton
