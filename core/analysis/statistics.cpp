#include "core/analysis/statistics.h"

#include <algorithm>

#include "core/analysis/equality.h"
#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

/// An amount of memory: with each open extent taken as 1, and as a formula.
struct Bytes {
  double count = 0;
  Extent formula;

  void operator+=(const Bytes& other) { *this = {count + other.count, formula + other.formula}; }
  void operator-=(const Bytes& other) { *this = {count - other.count, formula - other.formula}; }
};

class StatisticsBuilder {
 public:
  StatisticsBuilder(const Function& function, const Module& module, const std::set<std::string>& inputs)
      : function_(function), module_(module), scopes_(&function) {
    for (const Expr& param : function.params()) {
      const bool isInput = inputs.contains(param->as<Var>().name);
      (isInput ? inputs_ : weights_).insert(param.get());
    }
  }

  FunctionStatistics run() {
    for (const EvalStep& step : scopes_.steps()) {
      if (step.binds && isWeight(*step.node->as<Let>().value())) {
        weights_.insert(&step.node->as<Let>().var());
        valueOf_[&step.node->as<Let>().var()] = step.node->as<Let>().value();
      } else if (!step.binds) {
        add(*step.node);
      }
    }
    measurePeak();
    return std::move(result_);
  }

 private:
  bool isWeight(const ExprNode& node) const { return node.is<Constant>() || weights_.contains(&node); }

  void add(const ExprNode& node) {
    const std::span<const Expr> children = node.children();
    const bool isPlain = node.is<Call>() || node.is<Tuple>() || node.is<Projection>();
    if (isPlain &&
        std::all_of(children.begin(), children.end(), [&](const Expr& child) { return isWeight(*child); })) {
      weights_.insert(&node);
      return;
    }
    const auto* callee = node.is<Apply>() ? node.as<Apply>().callee()->tryAs<Global>() : nullptr;
    if (!node.is<Call>() && !callee) return;
    LayerStatistics& layer = result_.layers.emplace_back();
    layer.node = &node;
    layer.operation = callee ? "@" + callee->name.str() : std::string(node.as<Call>().op->name);
    layer.cost = callee ? kernelCost(callee->name) : callCost(node.as<Call>());
    const bool isView = !callee && (node.as<Call>().op->view || node.as<Call>().op->identity);
    layer.activationBytes = isView ? 0 : bytesIn(node.type());
    layer.activationFormula = isView ? 0 : bytesFormula(node.type());
    for (const Expr& child : children) claimWeights(child, layer);

    if (!isView) ownBytes_[&node] = {layer.activationBytes, layer.activationFormula};
    result_.parameters += layer.parameters;
    result_.parameterBytes += layer.parameterBytes;
    result_.activationBytes += layer.activationBytes;
    result_.activationFormula = result_.activationFormula + layer.activationFormula;
    result_.cost += layer.cost.value_or(Cost::hidden());
  }

  void claimWeights(const Expr& operand, LayerStatistics& layer) {
    for (Exprs waiting{operand}; !waiting.empty();) {
      const Expr node = std::move(waiting.back());
      waiting.pop_back();
      const void* identity =
          node->is<Constant>() ? static_cast<const void*>(node->as<Constant>().data.get()) : node.get();
      if ((!isWeight(*node) && !node->is<Tuple>()) || !claimed_.insert(identity)) continue;
      waiting.insert(waiting.end(), node->children().begin(), node->children().end());
      if (valueOf_.contains(node.get())) {
        waiting.push_back(valueOf_.get(node.get()));
      } else if (isAtom(*node) && !(node->is<Constant>() && node->type().rank() == 0)) {
        layer.parameters += elementsIn(node->type());
        layer.parameterBytes += bytesIn(node->type());
      }
    }
  }

  std::optional<Cost> kernelCost(Symbol name) const {
    const BaseFunction* callee = module_.find(name);
    return callee && callee->is<PrimFunc>() ? std::optional(costOf(*callee->as<PrimFunc>().kernel))
                                            : std::nullopt;
  }

  /// Networks repeat their layers, and lowering one takes far longer than finding it again.
  std::optional<Cost> callCost(const Call& call) {
    size_t hash = hashCombine(hashOperation(call), std::hash<Type>()(call.type()));
    for (const Expr& arg : call.args()) hash = hashCombine(hash, std::hash<Type>()(arg->type()));
    const auto [entry, added] = costs_.try_emplace(hash);
    if (added) entry->second = costOf(call);
    return entry->second;
  }

  /// Backwards, so that the first use that is met is the last. A step that owns no memory passes its own last
  /// use on to its operands.
  void measurePeak() {
    const std::vector<EvalStep>& steps = scopes_.steps();
    PointerMap<size_t> lastUse;
    std::vector<Bytes> freedAfter(steps.size());
    for (size_t i = steps.size(); i-- > 0;) {
      const ExprNode& node = *steps[i].node;
      const auto use = [&](const Expr& operand, size_t until) {
        lastUse[operand.get()] = std::max(lastUse.get(operand.get()), until);
      };
      const size_t end = std::max(lastUse.get(&node), i);
      if (const Let* let = node.tryAs<Let>()) {
        steps[i].binds ? use(let->value(), lastUse.get(&let->var())) : use(let->body(), end);
        continue;
      }
      for (size_t k = 0; k < node.children().size(); ++k) {
        if (!isBinder(node, k)) use(node.children()[k], ownBytes_.contains(&node) ? i : end);
      }
      freedAfter[end] += ownBytes_.get(&node);
    }
    Bytes live;
    for (const Expr& param : function_.params()) {
      if (!inputs_.contains(param.get())) continue;
      const Bytes size{bytesIn(param->type()), bytesFormula(param->type())};
      live += size;
      freedAfter[lastUse.get(param.get())] += size;
    }
    for (size_t i = 0; i < steps.size(); live -= freedAfter[i++]) {
      live += ownBytes_.get(steps[i].node);
      result_.peakActivationBytes = std::max(result_.peakActivationBytes, live.count);
      result_.peakActivationFormula = maximum({result_.peakActivationFormula, live.formula});
    }
  }

  const Function& function_;
  const Module& module_;
  Scopes scopes_;
  PointerSet inputs_;
  PointerSet weights_;
  PointerSet claimed_;
  PointerMap<Expr> valueOf_;
  PointerMap<Bytes> ownBytes_;
  std::unordered_map<size_t, std::optional<Cost>> costs_;
  FunctionStatistics result_;
};

}  // namespace

FunctionStatistics statisticsOf(const Function& function, const Module& module,
                                const std::set<std::string>& inputs) {
  return StatisticsBuilder(function, module, inputs).run();
}

}  // namespace baton
