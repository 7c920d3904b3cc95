#include "lsp/graph/weight_values.h"

#include "core/ir/traverse.h"
#include "lsp/features/describe.h"
#include "project/model_files.h"

namespace baton::lsp {

WeightValues::WeightValues(const Program& program, std::string path) {
  if (path.empty()) path = weightsOf(program.file->name(), *program.config);
  if (path.empty()) return;
  try {
    match(program.module, KeyedTensors(readWeightsFile(path)));
  } catch (const Error&) {
    // The graph is of use without weights, and Run says what is wrong with their file.
  }
}

void WeightValues::match(const Module& module, KeyedTensors tensors) {
  const auto store = [&](const ExprNode* node, const Keys& keys) {
    if (const Tensor* tensor = tensors.take(keys)) stored_[node] = *tensor;
  };
  const Function* main = module.findFunction(Symbol("main"));
  if (!main) return;
  const std::vector<Keys> keys = parameterKeys(module, *main);
  for (size_t at = 0; at < keys.size(); ++at) store(main->params()[at].get(), keys[at]);
  for (const ExprNode* node : postOrder(main)) {
    if (node->is<Constant>()) store(node, constantKeys(module, node->as<Constant>()));
  }
}

std::string WeightValues::describe(const ExprNode& node) const {
  try {
    const Tensor* tensor = node.is<Constant>() ? node.as<Constant>().value() : nullptr;
    if (!tensor) tensor = stored_.find(&node);
    return tensor && tensor->size() > 0 && tensor->dtype().isComputable() ? describeValues(*tensor) : "";
  } catch (const ProgramError& error) {
    return error.what();
  }
}

}  // namespace baton::lsp
