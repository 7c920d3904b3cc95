#include <algorithm>

#include "linter/context.h"

namespace baton::rules {
namespace {

bool holdsFloats(Type type) {
  return type.isTuple() ? std::ranges::any_of(type.parts(), holdsFloats)
                        : type.isTensor() && type.dtype().isFloat();
}

/// The float steps that lie on a path from a `qnn.dequantize` of an activation to a `qnn.quantize`.
class Islands {
 public:
  explicit Islands(const LintContext& ctx) : ctx_(ctx) {
    for (const ExprNode* node : ctx.graph.nodes()) {
      if (isDataflow(*node) && holdsFloats(node->type()) && !isDequantize(*node)) followForward(*node);
    }
  }

  /// The calls that this `qnn.quantize` ends and no earlier one did, in the order of the text.
  std::vector<const Call*> takeIslandBefore(const Call& quantize) {
    std::vector<const Call*> calls;
    for (std::vector waiting{&ctx_.graph.valueOf(*quantize.arg(0))}; !waiting.empty();) {
      const ExprNode* node = waiting.back();
      waiting.pop_back();
      if (!entries_.contains(node) || !taken_.insert(node)) continue;
      if (node->is<Call>()) calls.push_back(&node->as<Call>());
      for (const Expr& operand : node->children()) waiting.push_back(&ctx_.graph.valueOf(*operand));
    }
    std::ranges::sort(calls, {}, [](const Call* call) { return call->range().end; });
    return calls;
  }

  const ExprNode& entryOf(const Call& call) const { return *entries_.get(&call); }

 private:
  static bool isDequantize(const ExprNode& node) { return asCallOf(&node, "qnn.dequantize"); }

  /// Weights are dequantised straight from a constant or a parameter. So is a model's integer input, which
  /// no quantised layer has made.
  bool endsQuantizedLayers(const ExprNode& node) const {
    if (!isDequantize(node) || node.children().empty()) return false;
    const ExprNode& source = ctx_.graph.valueOf(*node.children()[0]);
    return !source.is<Var>() && !source.is<Constant>();
  }

  void followForward(const ExprNode& node) {
    for (const Expr& operand : node.children()) {
      const ExprNode& value = ctx_.graph.valueOf(*operand);
      const ExprNode* entry = endsQuantizedLayers(value) ? &value : entries_.get(&value);
      if (entry && !entries_.contains(&node)) entries_[&node] = entry;
    }
  }

  const LintContext& ctx_;
  /// For each float step after quantised layers, a `qnn.dequantize` that leads to it.
  PointerMap<const ExprNode*> entries_;
  PointerSet taken_;
};

void check(LintContext& ctx) {
  const std::vector<const Call*> exits = ctx.calls({"qnn.quantize"});
  if (exits.empty()) return;
  Islands islands(ctx);
  for (const Call* quantize : exits) {
    const std::vector<const Call*> island = islands.takeIslandBefore(*quantize);
    if (island.empty()) continue;
    const Call& first = *island.front();
    const std::string subject = island.size() == 1 ? strFormat("`{}` runs", first.op->name)
                                                   : strFormat("`{}` and {} run", first.op->name,
                                                               counted(std::ssize(island) - 1, "more call"));
    ctx.report(ctx.head(first), "{} in float between quantised layers", subject)
        .label(ctx.head(islands.entryOf(first)), "dequantised here")
        .label(ctx.head(*quantize), "quantised again here")
        .help("the pass `FakeQuantizationToInteger` rewrites the layers that have an integer form");
  }
}

}  // namespace

Rule float_island_rule() {
  return {
      .name = "float-island",
      .group = RuleGroup::Waste,
      .summary = "Layers run in float between quantised ones.",
      .why =
          "A converter leaves such an island where it has no integer form of a layer. An integer accelerator "
          "must then hand the tensor to the host and wait for it, and the floats take four times the memory.",
      .bad = R"(def @main(%x: Tensor[(1, 8), int8]) {
  %0 = qnn.add(%x, %x, 0.5f, 0, 0.5f, 0, 1f, 0);
  %1 = qnn.dequantize(%0, 1f, 0);
  %2 = tanh(%1);
  qnn.quantize(%2, 0.0078125f, 0, out_dtype="int8")
})",
      .good = R"(def @main(%x: Tensor[(1, 8), int8]) {
  %0 = qnn.add(%x, %x, 0.5f, 0, 0.5f, 0, 1f, 0);
  qnn.tanh(%0, 1f, 0, 0.0078125f, 0)
})",
      .check = check,
  };
}

}  // namespace baton::rules
