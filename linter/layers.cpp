#include "linter/layers.h"

#include <algorithm>

#include "project/tensors/tensor_file.h"
#include "project/weights.h"

namespace baton {

std::vector<StoredParameter> storedParameters(const Program& program) {
  const Function* main = program.module.findFunction("main");
  const std::string path = weightsOf(program.file->name(), *program.config);
  if (!main || path.empty()) return {};
  NamedTensors tensors;
  try {
    tensors = readTensorFile(path, TensorAlignment::Any);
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

Layers::Layers(const LintContext& ctx) : graph_(ctx.graph) {
  for (const StoredParameter& stored : storedParameters(ctx.program)) weights_.insert(stored.param);
  for (const ExprNode* node : graph_.nodes()) {
    if (!isDataflow(*node)) continue;
    const auto readsWeight = [&](const Expr& operand) { return isWeight(*operand); };
    if (isPureDataflow(*node) && std::ranges::all_of(node->children(), readsWeight)) {
      weights_.insert(node);
    } else if (node->is<Call>() && !node->as<Call>().op->identity) {
      calls_.push_back(&node->as<Call>());
    }
  }
}

bool Layers::isWeight(const ExprNode& value) const {
  const ExprNode& source = graph_.valueOf(value);
  return source.is<Constant>() || weights_.contains(&source);
}

}  // namespace baton
