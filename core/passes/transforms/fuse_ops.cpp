// Works from the result back. A node joins a group only if all its users are in it, so each group has one
// result and no path leaves it to come back.
#include <algorithm>

#include "core/analysis/scopes.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/outline.h"
#include "core/passes/transforms.h"

namespace baton::passes {
namespace {

/// Nothing for a node that stays outside every function.
std::optional<Fusion> fusionOf(const ExprNode& node) {
  if (node.is<Tuple>()) return Fusion::Injective;
  const Call* call = asPlainCall(&node);
  if (!call || call->op->identity) return std::nullopt;
  const auto isData = [](const Expr& arg) { return !arg->type().contains(TypeKind::Function); };
  if (!std::all_of(call->args().begin(), call->args().end(), isData)) return std::nullopt;
  return call->type().isTensor() ? call->op->fusion : Fusion::Opaque;
}

class Fuser {
 public:
  Fuser(int64_t maxSize, bool linksParams) : maxSize_(maxSize), linksParams_(linksParams) {}

  Expr run(const Function& function, const Scopes& scopes) {
    const std::vector<const ExprNode*> nodes = postOrder(&function, kUnsealed);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if (!isAtom(**node) && !isSealed(**node)) place(**node, scopes);
    }
    return rewrite(
        &function, [&](const Expr& before, const Expr& rebuilt) { return wrap(before, rebuilt); }, kUnsealed);
  }

 private:
  struct Group {
    const ExprNode* root;
    int64_t size = 0;
    bool hasContraction = false;
  };
  /// What all the users of a node have in common.
  struct Users {
    /// Null if they are in different groups, or one takes nothing in.
    Group* group = nullptr;
    /// Every path from the node to the group's result keeps each element in its place.
    bool keepPositions = true;
  };

  void place(const ExprNode& node, const Scopes& scopes) {
    const std::optional<Fusion> kind = fusionOf(node);
    const Users users = users_.get(&node);
    Group* group = nullptr;
    if (kind && users.group && joins(node, *kind, users) &&
        &scopes.scopeOf(node) == &scopes.scopeOf(*users.group->root)) {
      group = users.group;
    } else if (kind && node.is<Call>()) {
      group = &groups_.emplace_back(Group{&node});
    }
    if (group) {
      groupOf_[&node] = group;
      group->size += node.is<Call>();
      group->hasContraction |= kind == Fusion::Contraction;
    }
    const bool takesProducers = group && kind <= Fusion::Reduction;
    const bool keepsPositions =
        group && kind <= Fusion::Broadcast && (group->root == &node || users.keepPositions);
    for (const Expr& child : node.children()) {
      const bool isFirst = users_.insert(child.get());
      Users& common = users_[child.get()];
      // A tuple is only a way to pass several tensors, so any call takes it in.
      const bool admits = takesProducers || (group && child->is<Tuple>() && maxSize_ == 1);
      common.group = admits && (isFirst || common.group == group) ? group : nullptr;
      common.keepPositions &= keepsPositions && child->type().shape() == node.type().shape();
    }
  }

  bool joins(const ExprNode& node, Fusion kind, const Users& users) const {
    if (node.is<Tuple>()) return true;
    if (users.group->size >= maxSize_) return false;
    return kind <= Fusion::Injective ||
           (kind == Fusion::Contraction && users.keepPositions && !users.group->hasContraction);
  }

  Expr wrap(const Expr& before, const Expr& rebuilt) {
    Group* group = groupOf_.get(before.get());
    if (!group) return rebuilt;
    if (!rebuilt->type()) rebuilt->setType(before->type());
    members_[rebuilt.get()] = {rebuilt, group};
    if (group->root != before.get()) return rebuilt;
    const auto isInside = [&](const ExprNode& node) {
      if (node.is<Constant>()) return linksParams_ || node.type().rank() == 0;
      return members_.get(&node).second == group;
    };
    Outlined fused = outline(rebuilt, isInside, {{"Primitive", 1}});
    return callInPlaceOf(before, fused.function, std::move(fused.args));
  }

  int64_t maxSize_;
  bool linksParams_;
  std::deque<Group> groups_;
  PointerMap<Users> users_;
  PointerMap<Group*> groupOf_;
  /// The same for rebuilt nodes. Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Expr, Group*>> members_;
};

}  // namespace

Pass fuseOps(int fuseLevel) {
  return graphPass({"FuseOps", 0, {}, "Groups operator calls into `Primitive` functions."},
                   [fuseLevel](const Function& function, const Module&, PassContext& context) {
                     const bool fuses = (fuseLevel < 0 ? context.optLevel : fuseLevel) > 0;
                     Fuser fuser(fuses ? context.option("relay.FuseOps.max_depth").integer() : 1,
                                 context.option("relay.FuseOps.link_params").integer());
                     return fuser.run(function, context.analyses.of<Scopes>(&function));
                   });
}

}  // namespace baton::passes
