#include "linter/layers.h"

#include <algorithm>
#include <functional>

#include "core/ops/dialect_operators.h"
#include "linter/expanded_program.h"
#include "project/model_files.h"
#include "project/profile.h"
#include "project/weights.h"

namespace baton {
namespace {

bool measuresFixedShape(const ExprNode& node) {
  const Call* call = node.tryAs<Call>();
  return call && isOneOf(call->op->name, {"shape_of", "ndarray_size", "onnx.Shape", "onnx.Size"}) &&
         call->args().size() == 1 && call->arg(0)->type() && call->arg(0)->type().isStatic();
}

}  // namespace

std::vector<StoredParameter> storedParameters(const Program& program) {
  const Function* main = program.module.findFunction("main");
  const std::string path = weightsOf(program.file->name(), *program.config);
  if (!main || path.empty()) return {};
  NamedTensors tensors;
  try {
    tensors = readWeightsFile(path);
  } catch (const Error&) {
    // A damaged file is for the commands that need it to report.
    return {};
  }
  const std::vector<Keys> keys = parameterKeys(program.module, *main);
  std::vector<StoredParameter> stored;
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto key =
        std::ranges::find_if(keys[i], [&](const std::string& name) { return tensors.contains(name); });
    if (key != keys[i].end()) stored.push_back({&main->param(i), *key});
  }
  return stored;
}

std::string Layers::Layer::str() const {
  return node && node->op != call->op ? strFormat("`{}`, as `{}`,", node->op->name, call->op->name)
                                      : strFormat("`{}`", call->op->name);
}

Layers::Layers(LintContext& ctx) : ctx_(ctx) {
  for (const StoredParameter& stored : storedParameters(ctx.program)) weights_.insert(stored.param);
  written_ = findLayers(ctx.graph);
}

std::vector<Layers::Layer> Layers::findLayers(const GraphIndex& graph) {
  std::vector<Layer> layers;
  for (const ExprNode* node : graph.nodes()) {
    if (!isDataflow(*node)) continue;
    const auto readsWeight = [&](const Expr& operand) {
      if (isWeight(graph.valueOf(*operand))) weights_.insert(operand.get());
      return isWeight(*operand);
    };
    const bool readsOnlyWeights =
        std::ranges::count_if(node->children(), readsWeight) == std::ssize(node->children());
    if ((readsOnlyWeights && isPureDataflow(*node)) || measuresFixedShape(*node)) {
      weights_.insert(node);
    } else if (node->is<Call>() && !node->as<Call>().op->identity) {
      layers.push_back({&node->as<Call>()});
    }
  }
  return layers;
}

std::optional<std::vector<Layers::Layer>> Layers::ofNodes() {
  // What a node becomes keeps its range, and no two calls end at one place.
  std::unordered_map<uint32_t, const Call*> nodes;
  for (const Layer& layer : written_) {
    if (isDialectCall(*layer.call)) nodes[layer.call->range().end] = layer.call;
  }
  std::vector<Layer> parts;
  if (nodes.empty()) return parts;
  const Module* expanded = expandedModule(ctx_);
  if (!expanded) return std::nullopt;
  for (const Layer& layer : findLayers(GraphIndex(*expanded))) {
    if (const auto node = nodes.find(layer.call->range().end); node != nodes.end())
      parts.push_back({layer.call, node->second});
  }
  return parts;
}

std::vector<Layers::Layer> Layers::judgedBy(const Profile& profile) {
  const auto isRelays = [](const std::string& name) { return !name.starts_with(kDialectPrefix); };
  const auto parts =
      profile.operators && std::ranges::any_of(*profile.operators, isRelays) ? ofNodes() : std::nullopt;
  if (!parts) return written_;
  const auto isOpened = [&](const Call* call) {
    return isDialectCall(*call) && !profile.operators->contains(call->op->name);
  };
  std::vector<Layer> layers;
  std::ranges::copy_if(written_, std::back_inserter(layers), std::not_fn(isOpened), &Layer::call);
  std::ranges::copy_if(*parts, std::back_inserter(layers), isOpened, &Layer::node);
  return layers;
}

}  // namespace baton
