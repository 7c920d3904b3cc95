#include "core/passes/transforms/compiler_regions.h"

#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"

namespace baton::passes {
namespace {

bool canBeInside(const Expr& node) {
  if (asCallOf(node, kCompilerBegin) || asCallOf(node, kCompilerEnd)) return false;
  return isDataflow(*node) || (node->is<Apply>() && isSealed(*node->as<Apply>().callee()));
}

}  // namespace

CompilerRegions::CompilerRegions(const Function& function) : function_(function) {
  for (const ExprNode* node : postOrder(&function, kUnsealed)) {
    if (const Call* end = asCallOf(node, kCompilerEnd)) flood(*end);
  }
  std::vector<CompilerRegion*> joined(seeds_.size());
  for (size_t i = 0; i < seeds_.size(); ++i) {
    CompilerRegion*& region = joined[leaderOf(i)];
    if (!region) region = &regions_.emplace_back(CompilerRegion{seeds_[i].compiler});
    region->inputs.insert(region->inputs.end(), seeds_[i].inputs.begin(), seeds_[i].inputs.end());
    ends_[region->ends.emplace_back(seeds_[i].ends[0]).get()] = region;
  }
}

size_t CompilerRegions::leaderOf(size_t seed) {
  while (leaders_[seed] != seed) seed = leaders_[seed] = leaders_[leaders_[seed]];
  return seed;
}

void CompilerRegions::flood(const Call& end) {
  const size_t own = seeds_.size();
  seeds_.push_back({end.read().text("compiler"), {}, {&end}});
  leaders_.push_back(own);
  owners_[&end] = own;
  for (Exprs waiting{end.arg(0)}; !waiting.empty();) {
    const Expr node = std::move(waiting.back());
    waiting.pop_back();
    if (!canBeInside(node)) {
      if (!isSealed(*node)) seeds_[own].inputs.push_back(node);
    } else if (const size_t* other = owners_.find(node.get())) {
      if (seeds_[*other].compiler != seeds_[own].compiler) {
        throw ProgramError("invalid-argument",
                           strFormat("this step is in regions for both `{}` and `{}`",
                                     seeds_[*other].compiler, seeds_[own].compiler),
                           node->range());
      }
      leaders_[leaderOf(*other)] = own;
    } else {
      owners_[node.get()] = own;
      waiting.insert(waiting.end(), node->children().begin(), node->children().end());
    }
  }
}

std::vector<CompilerRegions::Unit> CompilerRegions::inOrder() const {
  struct Frame {
    Unit unit;
    std::span<const Expr> waiting;
  };
  const auto keyOf = [](Unit unit) {
    return unit.region ? static_cast<const void*>(unit.region) : unit.node;
  };
  std::vector<Unit> order;
  PointerMap<bool> isFinished;
  std::vector<Frame> stack{{{&function_}, function_.children()}};
  while (!stack.empty()) {
    Frame& top = stack.back();
    if (top.waiting.empty()) {
      isFinished[keyOf(order.emplace_back(top.unit))] = true;
      stack.pop_back();
      continue;
    }
    const ExprNode& next = *top.waiting.front();
    top.waiting = top.waiting.subspan(1);
    const Unit unit = endedBy(next) ? Unit{.region = endedBy(next)} : Unit{&next};
    if (isFinished.insert(keyOf(unit))) {
      stack.push_back({unit, unit.region      ? unit.region->inputs
                             : isSealed(next) ? std::span<const Expr>()
                                              : next.children()});
    } else if (!isFinished.get(keyOf(unit))) {
      throw ProgramError("invalid-argument",
                         "this value leaves an annotated region, which then needs it back", next.range());
    }
  }
  return order;
}

}  // namespace baton::passes
