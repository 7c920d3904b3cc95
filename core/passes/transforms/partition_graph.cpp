// MergeCompilerRegions and PartitionGraph.
#include <algorithm>

#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/outline.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/compiler_regions.h"

namespace baton::passes {
namespace {

/// Numbers the runs of steps that no `let` or change of scope interrupts. Only within one can steps move
/// freely.
PointerMap<size_t> stretchesOf(const Scopes& scopes) {
  PointerMap<size_t> stretches;
  size_t count = 0;
  for (const EvalScope& scope : scopes.all()) {
    ++count;
    for (const EvalStep& step : scope.steps) stretches[step.node] = count += step.binds;
  }
  return stretches;
}

/// A unit's stage grows along every path that leaves a region other than straight into a like one. So joining
/// neighbours of one stage can make no cycle.
Expr mergeRegions(const Function& function, const Module& /*module*/, PassContext& context) {
  const CompilerRegions regions(function);
  if (regions.empty()) return &function;
  const PointerMap<size_t> stretches = stretchesOf(context.analyses.of<Scopes>(&function));
  const auto feeder = [&](const CompilerRegion& region, const Expr& input) -> const ExprNode* {
    const ExprNode* end = asCallOf(input, kCompilerBegin) ? input->children()[0].get() : nullptr;
    const bool isLike = end && regions.endedBy(*end) && regions.endedBy(*end)->compiler == region.compiler;
    return isLike && stretches.get(end) == stretches.get(region.ends.back().get()) ? end : nullptr;
  };
  PointerMap<size_t> stages;
  PointerSet joins;
  for (const auto [node, region] : regions.inOrder()) {
    size_t stage = 0;
    for (const Expr& input : region ? region->inputs : node->children()) {
      const ExprNode* end = region ? feeder(*region, input) : nullptr;
      stage = std::max(
          stage, end ? stages.get(end) : stages.get(input.get()) + (regions.endedBy(*input) != nullptr));
    }
    if (!region) {
      stages[node] = stage;
      continue;
    }
    for (const Expr& end : region->ends) stages[end.get()] = stage;
    for (const Expr& input : region->inputs) {
      if (const ExprNode* end = feeder(*region, input); end && stages.get(end) == stage)
        joins.insert(input.get());
    }
  }
  const auto step = [&](const Expr& before, const Expr& rebuilt) {
    return joins.contains(before.get()) ? rebuilt->children()[0]->children()[0] : rebuilt;
  };
  return rewrite(&function, step, kUnsealed);
}

class Partitioner {
 public:
  Partitioner(Module& module, const std::string& moduleName, bool bindsConstants)
      : module_(module), moduleName_(moduleName), bindsConstants_(bindsConstants) {}

  Expr run(const Function& function) {
    const CompilerRegions regions(function);
    if (regions.empty()) return &function;
    after_ = {};
    for (const auto [node, region] : regions.inOrder()) {
      if (region) {
        extract(*region);
      } else {
        Expr result = isSealed(*node) ? node : rebuilt(*node);
        after_[node] = std::move(result);
      }
    }
    return after_.get(&function);
  }

 private:
  Expr rebuilt(const ExprNode& node) const {
    Exprs children;
    for (const Expr& child : node.children()) children.push_back(after_.get(child.get()));
    return asCallOf(&node, kCompilerBegin) ? children[0] : node.withChildren(std::move(children));
  }

  /// The region's results without annotations, reading values that are partitioned already, which `outside`
  /// gets.
  Expr bodyOf(const CompilerRegion& region, PointerSet& outside) const {
    PointerMap<Expr> inputs;
    for (const Expr& input : region.inputs)
      outside.insert((inputs[input.get()] = after_.get(input.get())).get());
    Exprs results;
    std::vector<Type> types;
    for (const Expr& end : region.ends) types.push_back(results.emplace_back(end->children()[0])->type());
    const Expr all = results.size() == 1 ? results[0] : makeTuple(results, results.back()->range());
    if (results.size() > 1) all->setType(Type::tuple(std::move(types)));
    const auto step = [&](const Expr& before, const Expr& rebuilt) {
      if (!rebuilt->type()) rebuilt->setType(before->type());
      return inputs.contains(before.get()) ? inputs.get(before.get()) : rebuilt;
    };
    return rewrite(all, step,
                   [&](const ExprNode& node) { return !inputs.contains(&node) && !isSealed(node); });
  }

  void extract(const CompilerRegion& region) {
    PointerSet outside;
    const Expr body = bodyOf(region, outside);
    const Expr result = region.compiler == "default" ? body : callOf(region, body, outside);
    for (size_t i = 0; i < region.ends.size(); ++i) {
      Expr value = result;
      if (region.ends.size() > 1) {
        value = result->is<Tuple>()
                    ? result->children()[i]
                    : makeProjection(result, static_cast<int64_t>(i), region.ends[i]->range());
        value->setType(region.ends[i]->type());
      }
      after_[region.ends[i].get()] = value;
    }
  }

  Expr callOf(const CompilerRegion& region, const Expr& body, const PointerSet& outside) {
    std::string label = region.compiler;
    std::replace_if(label.begin(), label.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
    const size_t number = count_++;
    const Symbol name = module_.freshName(strFormat("tvmgen_{}_{}_main_{}", moduleName_, label, number));
    const auto isInside = [&](const ExprNode& node) {
      return node.is<Constant>() ? bindsConstants_ : !outside.contains(&node);
    };
    const Attrs attrs{
        {"Compiler", region.compiler}, {"Primitive", 1}, {"Inline", 1}, {"global_symbol", name.str()}};
    Outlined part = outline(body, isInside, attrs, strFormat("{}_{}_i", label, number));
    module_.define(name, part.function);
    const Expr callee = makeGlobal(name);
    callee->setType(part.function->type());
    return callInPlaceOf(body, callee, std::move(part.args));
  }

  Module& module_;
  const std::string& moduleName_;
  bool bindsConstants_;
  size_t count_ = 0;
  PointerMap<Expr> after_;
};

}  // namespace

Pass mergeCompilerRegions() {
  return graphPass({"MergeCompilerRegions",
                    0,
                    {},
                    "Joins neighbouring regions of one compiler, where that makes no cycle."},
                   mergeRegions);
}

Pass partitionGraph(std::string moduleName, bool bindsConstants) {
  auto body = [=](const Module& module, PassContext& context) {
    Module result = module;
    Partitioner partitioner(result, moduleName, bindsConstants);
    for (const GlobalDef& global : module.globals()) {
      const auto* function = global.function->tryAs<Function>();
      if (!function || !isOptimizable(*function)) continue;
      const Expr ordered = withEffectsBound(*function, module, context.analyses);
      if (const Expr parted = partitioner.run(ordered->as<Function>()); parted != ordered)
        result.define(global.name, parted);
    }
    return result;
  };
  return modulePass(
      {"PartitionGraph", 0, {}, "Moves each annotated region into a global marked with its `Compiler`."},
      body);
}

}  // namespace baton::passes
