#include "core/analysis/statistics.h"

#include <algorithm>

#include "core/analysis/calls.h"
#include "core/analysis/equality.h"
#include "core/analysis/scopes.h"
#include "core/analysis/sealed.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

/// A composite function within a fused one within an offloaded one is as deep as passes nest them.
constexpr int kMaxDepth = 3;
/// Calls that multiply at each level must not make the table explode.
constexpr size_t kMostOpenedLayers = 1'000'000;

std::string_view textAttr(const Function& function, std::string_view name) {
  const AttrValue* value = function.attrs.find(name);
  return value ? std::string_view(value->text()) : "";
}

/// One call of a function.
struct Frame {
  Frame* caller = nullptr;
  int depth = 0;
  std::string device;
  PointerSet weights;
  PointerSet claimed;
  /// What a `let` binds in this frame, and what the parameters stand for in the caller's.
  PointerMap<Expr> values;
  PointerMap<Expr> arguments;

  bool isWeight(const ExprNode& node) const { return node.is<Constant>() || weights.contains(&node); }
  bool areWeights(std::span<const Expr> nodes) const {
    return std::ranges::all_of(nodes, [&](const Expr& node) { return isWeight(*node); });
  }
};

class StatisticsBuilder {
 public:
  explicit StatisticsBuilder(const Module& module) : module_(module) {}

  FunctionStatistics run(const Function& function, const std::set<std::string>& inputs) {
    Frame frame{.device = std::string(textAttr(function, "Compiler"))};
    for (const Expr& param : function.params()) {
      if (!inputs.contains(param->as<Var>().name)) frame.weights.insert(param.get());
    }
    addBody(function, frame);
    result_.peak = peakActivationMemory(function, [&](const ExprNode& node) { return frame.isWeight(node); });
    return std::move(result_);
  }

 private:
  void addBody(const Function& function, Frame& frame) {
    // The body of a sealed function is counted where it is called.
    PointerSet own;
    for (const ExprNode* node : postOrder(function.body(), kUnsealed)) own.insert(node);
    const Scopes scopes(&function);
    for (const EvalStep& step : scopes.steps()) {
      if (!own.contains(step.node)) continue;
      if (!step.binds) {
        add(*step.node, frame);
      } else if (const Let& let = step.node->as<Let>(); frame.isWeight(*let.value())) {
        frame.weights.insert(&let.var());
        frame.values[&let.var()] = let.value();
      }
    }
  }

  void add(const ExprNode& node, Frame& frame) {
    if (isDataflow(node) && frame.areWeights(node.children())) {
      frame.weights.insert(&node);
      return;
    }
    const Apply* apply = node.tryAs<Apply>();
    if (apply && addSealedCall(*apply, frame)) return;
    const auto* callee = apply ? apply->callee()->tryAs<Global>() : nullptr;
    if (!node.is<Call>() && !callee) return;
    LayerStatistics& layer = result_.layers.emplace_back(&node, operationName(node), frame.device);
    layer.cost = callee ? kernelCost(callee->name) : callCost(node.as<Call>());
    const bool isView = !callee && (node.as<Call>().op->view || node.as<Call>().op->identity);
    layer.activationBytes = isView ? 0 : bytesIn(node.type());
    layer.activationFormula = isView ? 0 : bytesFormula(node.type());
    for (const Expr& child : node.children()) claimWeights(child, frame, layer);
    result_ += layer;
    result_.devices[layer.device] += layer;
  }

  bool addSealedCall(const Apply& call, Frame& caller) {
    const Function* callee = calledFunction(call, module_);
    if (!callee || !isSealed(*callee) || caller.depth == kMaxDepth ||
        result_.layers.size() > kMostOpenedLayers)
      return false;
    const std::string_view compiler = textAttr(*callee, "Compiler");
    Frame frame{&caller, caller.depth + 1, compiler.empty() ? caller.device : std::string(compiler)};
    for (size_t i = 0; i < std::min(callee->params().size(), call.args().size()); ++i) {
      frame.arguments[&callee->param(i)] = call.args()[i];
      if (caller.isWeight(*call.args()[i])) frame.weights.insert(&callee->param(i));
    }
    addBody(*callee, frame);
    // It may only prepare weights, which the first layer to use its result then claims.
    if (frame.isWeight(*callee->body())) caller.weights.insert(&call);
    return true;
  }

  void claimWeights(const Expr& operand, Frame& user, LayerStatistics& layer) {
    for (std::vector<std::pair<Frame*, Expr>> waiting{{&user, operand}}; !waiting.empty();) {
      const auto [frame, node] = std::move(waiting.back());
      waiting.pop_back();
      if (!frame->isWeight(*node) && !node->is<Tuple>()) continue;
      const auto* constant = node->tryAs<Constant>();
      if (constant ? !claimedConstants_.insert(constant->data.get()) : !frame->claimed.insert(node.get()))
        continue;
      for (const Expr& child : node->children()) waiting.emplace_back(frame, child);
      if (frame->values.contains(node.get())) {
        waiting.emplace_back(frame, frame->values.get(node.get()));
      } else if (frame->arguments.contains(node.get())) {
        waiting.emplace_back(frame->caller, frame->arguments.get(node.get()));
      } else if (isAtom(*node) && !(constant && node->type().rank() == 0)) {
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

  const Module& module_;
  PointerSet claimedConstants_;
  std::unordered_map<size_t, std::optional<Cost>> costs_;
  FunctionStatistics result_;
};

}  // namespace

void LayerTotals::operator+=(const LayerStatistics& layer) {
  ++layerCount;
  parameters += layer.parameters;
  parameterBytes += layer.parameterBytes;
  cost += layer.cost.value_or(Cost::hidden());
  activationBytes += layer.activationBytes;
  activationFormula = activationFormula + layer.activationFormula;
}

FunctionStatistics statisticsOf(const Function& function, const Module& module,
                                const std::set<std::string>& inputs) {
  return StatisticsBuilder(module).run(function, inputs);
}

std::set<std::string> likelyInputs(const Function& function) {
  std::set<std::string> inputs;
  for (const Expr& param : function.params()) {
    const Type type = param->type();
    const bool isLikeFirst = type == function.param(0).type() && type.isTensor() && type.dtype() == kInt64;
    if (inputs.empty() || !type.isStatic() || isLikeFirst) inputs.insert(param->as<Var>().name);
  }
  return inputs;
}

const Function* calledFunction(const Apply& call, const Module& module) {
  const auto* global = call.callee()->tryAs<Global>();
  return global ? module.findFunction(global->name) : call.callee()->tryAs<Function>();
}

std::string operationName(const ExprNode& call) {
  if (call.is<Call>()) return std::string(call.as<Call>().op->name);
  const Expr& callee = call.as<Apply>().callee();
  if (callee->is<Global>()) return "@" + callee->as<Global>().name.str();
  const auto* function = callee->tryAs<Function>();
  if (function && function->attrs.find("global_symbol"))
    return strFormat("@{}", textAttr(*function, "global_symbol"));
  return function && function->attrs.find("Composite") ? std::string(textAttr(*function, "Composite")) : "fn";
}

}  // namespace baton
