#include "formats/onnx/verbatim/details.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "core/support/split.h"
#include "formats/onnx/read/node_order.h"

namespace baton::onnx {
namespace {

using Kind = Attribute::Kind;
using Storage = StoredTensor::Storage;

/// The name of an outline's graph whose nodes were not in an order in which they can run.
constexpr std::string_view kUnsorted = "unsorted";

/// PyTorch records a list such as `['', 'encoder', 'encoder.fc', 'linear']`, whose last entry is the
/// operator.
std::string modulePathOf(const Node& node) {
  std::string scopes = metadataOf(node, "pkg.torch.onnx.name_scopes");
  std::erase_if(scopes, [](char c) { return c == '[' || c == ']' || c == '\'' || c == ' '; });
  const std::vector<std::string> parts = splitText(scopes, ',');
  const std::string path = parts.size() < 2 ? "" : parts[parts.size() - 2];
  // It writes this for the nodes that its own passes add.
  return path == "_empty_nn_module_stack_from_metadata_hook" ? "" : path;
}

std::string keyOf(const Node& node, const std::string& label) {
  const auto output =
      std::ranges::find_if(node.outputs, [](const std::string& name) { return !name.empty(); });
  return label.empty() && output != node.outputs.end() ? "%" + *output : label;
}

Graph outlineOf(const Graph& graph);

Attributes outlineOf(const Attributes& attributes) {
  Attributes outline;
  bool saysAnything = false;
  for (const auto& [name, attribute] : attributes) {
    Attribute& kept = outline[name] = {.kind = attribute.kind, .position = attribute.position};
    if (attribute.kind > Kind::Texts) continue;
    kept.rest = attribute.rest;
    kept.tensor = attribute.tensor;
    if (attribute.graph) kept.graph = std::make_shared<Graph>(outlineOf(*attribute.graph));
    saysAnything |= kept.tensor || kept.graph || !kept.rest.empty();
  }
  return saysAnything ? outline : Attributes();
}

Graph outlineOf(const Graph& graph) {
  const bool isSorted = std::ranges::is_sorted(sortedNodes(graph));
  Graph outline{.initializers = graph.initializers,
                .inputs = graph.inputs,
                .outputs = graph.outputs,
                .name = std::string(isSorted ? "" : kUnsorted),
                .rest = graph.rest};
  std::unordered_map<std::string_view, int> namesakes;
  for (const Node& node : graph.nodes) ++namesakes[node.name];
  for (const Node& node : graph.nodes) {
    Node kept{.name = node.name, .attributes = outlineOf(node.attributes), .rest = node.rest};
    if (node.name.empty()) kept.outputs = node.outputs;
    const bool hasOddName = !node.name.empty() && (namesakes[node.name] > 1 || labelOf(node) != node.name);
    if (!isSorted || hasOddName || !kept.attributes.empty() || !kept.rest.empty())
      outline.nodes.push_back(std::move(kept));
  }
  return outline;
}

template <class Item>
class ByName {
 public:
  explicit ByName(const std::vector<Item>& items) {
    for (const Item& item : items) items_.try_emplace(item.name, &item);
  }
  const Item* find(const std::string& name) const {
    return items_.contains(name) ? items_.at(name) : nullptr;
  }

  /// Puts the others in the order of their namesakes here. Those without one come last.
  void sort(std::vector<Item>& others) const {
    std::ranges::stable_sort(
        others, {}, [&](const Item& other) { return std::pair(!find(other.name), find(other.name)); });
  }

 private:
  std::unordered_map<std::string_view, const Item*> items_;
};

void restoreTensor(StoredTensor& tensor, const StoredTensor& old) {
  const bool isSame = tensor.shape == old.shape && tensor.type.number == old.type.number &&
                      tensor.byteView() == old.byteView();
  if (old.storage == Storage::Sparse && !isSame) return;
  tensor.storage = old.storage;
  tensor.rest = old.rest;
}

bool contradicts(const Port::Extent& a, const Port::Extent& b) {
  return a.size >= 0 && b.size >= 0 && a.size != b.size;
}

bool shapesContradict(const Port& a, const Port& b) {
  return a.shape && b.shape && !std::ranges::equal(*a.shape, *b.shape, std::not_fn(contradicts));
}

/// A value that a sub-graph or a function only passes on, or that is an output twice, gets a node of its own.
void addIdentities(Graph& graph, const ByName<Port>& oldOutputs, bool isMain) {
  std::unordered_set<std::string> made, taken, used;
  for (const Node& node : graph.nodes) made.insert(node.outputs.begin(), node.outputs.end());
  taken = made;
  for (const Port& input : graph.inputs) taken.insert(input.name);
  for (Port& output : graph.outputs) {
    const bool isOwn = used.insert(output.name).second && (isMain || made.contains(output.name));
    if (isOwn || oldOutputs.find(output.name)) continue;
    std::string name = output.name + "_output";
    while (!taken.insert(name).second) name += '_';
    graph.nodes.push_back({.op = "Identity", .inputs = {output.name}, .outputs = {name}});
    output.name = name;
  }
}

class Restorer {
 public:
  /// The main graph's inputs, of which the outline's `values` hold what the text first showed.
  void restoreInputs(Graph& graph, const Graph& old, int64_t irVersion) {
    const ByName declared(old.inputs), shown(old.values);
    const ByName weights(old.initializers);
    for (Port& input : graph.inputs) {
      if (weights.find(input.name) && !declared.find(input.name))
        throw Error("there is no value for the weight `{}`; give the weights with `--params`", input.name);
      if (declared.find(input.name) && shown.find(input.name))
        restoreInput(input, *declared.find(input.name), *shown.find(input.name));
    }
    const auto wasBefore = [&](const Port& a, const Port& b) {
      return declared.find(a.name) < declared.find(b.name);
    };
    const bool keepsOrder = std::ranges::is_sorted(graph.inputs, wasBefore);
    for (const StoredTensor& stored : graph.initializers) {
      const Port* listed = declared.find(stored.name);
      // Before version 4 of the format, every initialiser has to be an input too.
      if (!listed && (irVersion >= 4 || weights.find(stored.name))) continue;
      Port port{stored.name, true, stored.type, std::vector<Port::Extent>()};
      for (const int64_t size : stored.shape) port.shape->push_back({size});
      graph.inputs.push_back(
          listed && listed->type.number == stored.type.number && !shapesContradict(*listed, port) ? *listed
                                                                                                  : port);
    }
    if (keepsOrder) declared.sort(graph.inputs);
  }

  void restoreGraph(Graph& graph, const Graph& old, bool isMain) {
    graph.rest = old.rest;
    const ByName initializers(old.initializers);
    for (StoredTensor& stored : graph.initializers) {
      if (const StoredTensor* before = initializers.find(stored.name)) restoreTensor(stored, *before);
    }
    initializers.sort(graph.initializers);
    restoreNodes(graph, old);
    const ByName inputs(old.inputs), outputs(old.outputs);
    addIdentities(graph, outputs, isMain);
    for (Port& port : graph.outputs) restorePort(port, outputs.find(port.name), isMain);
    if (isMain) return;
    for (Port& port : graph.inputs) restorePort(port, inputs.find(port.name), false);
    for (const StoredTensor& stored : graph.initializers) {
      if (const Port* listed = inputs.find(stored.name)) graph.inputs.push_back(*listed);
    }
  }

  void restoreAttributes(Attributes& attributes, const Attributes& old) {
    for (auto& [name, attribute] : attributes) {
      const auto found = old.find(name);
      const Attribute none{.position = old.size() + attribute.position},
          &before = found == old.end() ? none : found->second;
      attribute.position = before.position;
      if (attribute.rest.empty()) attribute.rest = before.rest;
      if (attribute.tensor && before.tensor) {
        attribute.tensor->name = before.tensor->name;
        restoreTensor(*attribute.tensor, *before.tensor);
      }
      if (!attribute.graph) continue;
      auto graph = std::make_shared<Graph>(*attribute.graph);
      restoreGraph(*graph, before.graph ? *before.graph : Graph(), false);
      attribute.graph = std::move(graph);
    }
  }

 private:
  void restoreInput(Port& input, const Port& declared, const Port& shown) {
    input.rest = declared.rest;
    if (input.type.number == shown.type.number && input.shape == shown.shape &&
        input.containers == shown.containers) {
      input = declared;
      return;
    }
    hasNewSizes_ = true;
    if (input.containers == shown.containers) input.containers = declared.containers;
    if (!input.shape || !shown.shape || !declared.shape || input.shape->size() != shown.shape->size() ||
        shown.shape->size() != declared.shape->size())
      return;
    for (size_t axis = 0; axis < input.shape->size(); ++axis) {
      if ((*input.shape)[axis] == (*shown.shape)[axis]) (*input.shape)[axis] = (*declared.shape)[axis];
    }
  }

  /// The declared type stays unless an edit has outdated it. Runtimes do not hold a sub-graph to its shapes.
  void restorePort(Port& port, const Port* declared, bool isMain) const {
    if (!declared) return;
    const bool isOutdated = port.hasTensors && declared->hasTensors &&
                            (port.type.number != declared->type.number || (hasNewSizes_ && declared->shape) ||
                             (isMain && shapesContradict(port, *declared)));
    if (!isOutdated) port = *declared;
    port.containers = declared->containers;
    port.rest = declared->rest;
  }

  void restoreNodes(Graph& graph, const Graph& old) {
    std::unordered_map<std::string, std::deque<const Node*>> byKey;
    for (const Node& node : old.nodes) byKey[keyOf(node, labelOf(node))].push_back(&node);
    std::unordered_set<std::string> names;
    std::unordered_map<std::string, int> repeats;
    for (const Node& node : old.nodes) names.insert(node.name);
    std::vector<std::pair<const Node*, Node>> placed;
    for (Node& node : graph.nodes) {
      std::deque<const Node*>& namesakes = byKey[keyOf(node, node.name)];
      const Node* before = namesakes.empty() ? nullptr : namesakes.front();
      if (before) {
        namesakes.pop_front();
        node.name = before->name;
        node.rest = before->rest;
      } else if (!node.name.empty()) {
        // ONNX Runtime refuses two nodes of one name, which a copied line or a layer of several calls has.
        const std::string stem = node.name;
        while (!names.insert(node.name).second) node.name = strFormat("{}_{}", stem, ++repeats[stem]);
      }
      restoreAttributes(node.attributes, before ? before->attributes : Attributes());
      placed.emplace_back(before, std::move(node));
    }
    const auto oldPlace = &std::pair<const Node*, Node>::first;
    if (old.name == kUnsorted && std::ranges::all_of(placed, oldPlace))
      std::ranges::sort(placed, {}, oldPlace);
    for (size_t i = 0; i < placed.size(); ++i) graph.nodes[i] = std::move(placed[i].second);
  }

  bool hasNewSizes_ = false;
};

}  // namespace

std::string labelOf(const Node& node) {
  const std::string path = node.name.empty() || node.rest.empty() ? "" : modulePathOf(node);
  std::string label = path.empty() ? node.name : path + "/" + node.name;
  // Nothing in it may end the comment, or be lost at its ends.
  for (char& c : label) c = c == '*' || static_cast<uint8_t>(c) < ' ' ? '_' : c;
  if (label.starts_with(' ')) label.front() = '_';
  if (label.ends_with(' ')) label.back() = '_';
  return label;
}

Model outlineOf(const Model& model, std::vector<Port> shownInputs) {
  Model outline{.irVersion = model.irVersion,
                .graph = outlineOf(model.graph),
                .opsets = model.opsets,
                .encodedOpsets = model.encodedOpsets,
                .rest = model.rest};
  outline.graph.values = std::move(shownInputs);
  for (const auto& [key, function] : model.functions) {
    LocalFunction& kept = outline.functions[key] = {.body = outlineOf(function.body),
                                                    .defaults = outlineOf(function.defaults),
                                                    .opsets = function.opsets,
                                                    .encodedOpsets = function.encodedOpsets,
                                                    .domain = function.domain,
                                                    .rest = function.rest};
    if (kept.body.name == kUnsorted) kept.attributes.emplace_back(kUnsorted);
  }
  return outline;
}

void restoreDetails(Model& model, const Model& outline) {
  Restorer restorer;
  model.encodedOpsets = outline.encodedOpsets;
  model.rest = outline.rest;
  restorer.restoreInputs(model.graph, outline.graph, model.irVersion);
  restorer.restoreGraph(model.graph, outline.graph, true);
  for (auto& [key, function] : model.functions) {
    LocalFunction before = outline.functions.contains(key) ? outline.functions.at(key) : LocalFunction();
    // A function's body has no name in a file, so the mark travels as an attribute.
    if (!before.attributes.empty()) before.body.name = kUnsorted;
    function.encodedOpsets = before.encodedOpsets;
    function.rest = before.rest;
    restorer.restoreAttributes(function.defaults, before.defaults);
    restorer.restoreGraph(function.body, before.body, false);
  }
}

}  // namespace baton::onnx
