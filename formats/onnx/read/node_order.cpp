#include "formats/onnx/read/node_order.h"

#include <unordered_map>
#include <unordered_set>

namespace baton::onnx {
namespace {

using Names = std::unordered_set<std::string_view>;

Names namesGivenTo(const Graph& graph) {
  Names names;
  for (const Port& input : graph.inputs) names.insert(input.name);
  for (const StoredTensor& stored : graph.initializers) names.insert(stored.name);
  return names;
}

void forEachOuterUse(const Graph& graph, FunctionRef<void(const std::string&)> visit) {
  Names own = namesGivenTo(graph);
  for (const Node& node : graph.nodes) own.insert(node.outputs.begin(), node.outputs.end());
  const auto visitOuter = [&](const std::string& name) {
    if (!own.contains(name)) visit(name);
  };
  for (const Node& node : graph.nodes) forEachUse(node, visitOuter);
  for (const Port& output : graph.outputs) visitOuter(output.name);
}

}  // namespace

void forEachUse(const Node& node, FunctionRef<void(const std::string&)> visit) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  for (const auto& entry : node.attributes) {
    if (entry.second.graph) forEachOuterUse(*entry.second.graph, visit);
  }
}

std::vector<const Node*> sortedNodes(const Graph& graph) {
  const Names given = namesGivenTo(graph);
  std::unordered_map<std::string_view, size_t> makers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      if (!given.contains(name)) makers.try_emplace(name, i);
    }
  }
  enum class State : uint8_t { Unseen, Opened, Placed };
  std::vector<State> states(graph.nodes.size());
  std::vector<const Node*> order;
  std::vector<size_t> stack;
  for (size_t i = graph.nodes.size(); i > 0; --i) stack.push_back(i - 1);
  while (!stack.empty()) {
    const size_t top = stack.back();
    if (states[top] == State::Unseen) {
      states[top] = State::Opened;
      forEachUse(graph.nodes[top], [&](const std::string& name) {
        const auto maker = makers.find(name);
        if (maker != makers.end() && states[maker->second] == State::Unseen) stack.push_back(maker->second);
      });
      continue;
    }
    if (std::exchange(states[top], State::Placed) == State::Opened) order.push_back(&graph.nodes[top]);
    stack.pop_back();
  }
  return order;
}

}  // namespace baton::onnx
