#include "compiler/inspect/layers.h"

#include <algorithm>

#include "core/ir/source_info.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

int64_t knownSize(Type type) {
  Shape shape = type.isTensor() ? type.shape() : Shape();
  for (int64_t& extent : shape) extent = extent < 0 ? 1 : extent;
  return elementCount(shape).value_or(0);
}

std::string familyOf(const Call& call) {
  const std::string_view name = call.op->name.substr(call.op->name.rfind('.') + 1);
  if (name.ends_with("conv2d_NCHWc")) return "conv2d";
  if (name == "matmul" || name == "contrib_dense_pack") return "dense";
  return name == "mul"            ? "multiply"
         : name == "bias_add"     ? "add"
         : name == "fast_softmax" ? "softmax"
                                  : std::string(name);
}

bool converts(const Call& call) {
  const std::string family = familyOf(call);
  return call.op->identity || family == "cast" || family == "layout_transform" ||
         family.ends_with("quantize");
}

/// The first of these attributes that the operator has, and that is not empty.
std::string layoutIn(const Call& call, std::initializer_list<std::string_view> attrs) {
  for (const std::string_view attr : attrs) {
    if (call.op->findAttr(attr) && !call.read().text(attr).empty()) return call.read().text(attr);
  }
  return "";
}

/// Finds the activations, and what is known of how they are stored.
class ActivationFinder {
 public:
  ActivationFinder(const Module& module, LayerGraph& graph)
      : module_(module),
        graph_(graph),
        index_(module),
        tracer_(module, index_, [](const Call& call) { return asPlainCall(&call) != nullptr; }) {
    for (size_t site = 0; site < graph.sites.size(); ++site) {
      if (graph.sites[site].field < 0) siteOf_[graph.sites[site].node.get()] = site;
    }
    for (const GlobalDef& global : module.globals()) {
      const std::vector<const ExprNode*> nodes = postOrder(global.function);
      for (const ExprNode* node : nodes) {
        if (const auto* let = node->tryAs<Let>()) bound_[&let->var()] = let->value().get();
      }
      for (const ExprNode* node : nodes) visit(*node);
    }
    if (const Function* main = module.findFunction("main")) addResults(*main->body());
  }

 private:
  /// Bounds the work on tuples that nest and share deeply.
  static constexpr size_t kMostInputs = 64;

  const ExprNode& resolved(const ExprNode& start) const {
    const ExprNode* node = &start;
    while (node->is<Let>() || bound_.contains(node))
      node = node->is<Let>() ? node->as<Let>().body().get() : bound_.get(node);
    return *node;
  }

  /// The call that makes a tensor, or the tuple that it is a field of.
  const Call* producer(const ExprNode& node) const {
    return (node.is<Projection>() ? resolved(*node.as<Projection>().tuple()) : node).tryAs<Call>();
  }

  void visit(const ExprNode& node) {
    if (bound_.contains(&node) || node.is<Let>() || node.is<Function>() || sources_.contains(&node)) return;
    bool varies = node.is<Var>();
    std::vector<size_t> inputs;
    for (const Expr& child : node.children()) {
      const std::vector<size_t>* found = sources_.find(&resolved(*child));
      if (!found) continue;
      varies = true;
      for (const size_t input : *found) {
        if (inputs.size() < kMostInputs && std::count(inputs.begin(), inputs.end(), input) == 0)
          inputs.push_back(input);
      }
    }
    if (!varies) return;
    if (siteOf_.contains(&node)) inputs = {addActivation(node, std::move(inputs))};
    sources_[&node] = std::move(inputs);
  }

  size_t addActivation(const ExprNode& node, std::vector<size_t> inputs) {
    Activation activation{
        .site = siteOf_.get(&node), .size = knownSize(node.type()), .inputs = std::move(inputs)};
    if (node.is<Var>()) activation.family = "%" + node.as<Var>().name;
    if (module_.source && !node.is<Var>()) activation.origin = module_.source->origin(node);
    if (const Call* call = producer(node)) {
      activation.family = familyOf(*call);
      activation.converts = converts(*call);
      activation.layout = layoutIn(*call, {"dst_layout", "layout", "out_layout", "data_layout"});
      if (const size_t* data =
              call->args().empty() ? nullptr : activationOf_.find(&resolved(*call->arg(0)))) {
        std::string& layout = graph_.activations[*data].layout;
        if (layout.empty()) layout = layoutIn(*call, {"src_layout", "layout", "data_layout"});
      }
      if (call == &node) checkOperands(*call, activation);
    }
    if (node.type().isTensor() && node.type().dtype().isInteger()) activation.encoding = encodingOf(node);
    for (const size_t input : activation.inputs) {
      if (activation.layout.empty() && graph_.siteOf(input).type().shape() == node.type().shape())
        activation.layout = graph_.activations[input].layout;
    }
    activationOf_[&node] = graph_.activations.size();
    graph_.activations.push_back(std::move(activation));
    return graph_.activations.size() - 1;
  }

  /// Nothing unless all the ways in which the value arrives agree.
  std::optional<Encoding> encodingOf(const ExprNode& node) {
    std::optional<Encoding> agreed;
    for (const EncodingTracer::Origin& origin : tracer_.originsOf(node)) {
      if (!origin.encoding || !origin.encoding->isKnown()) continue;
      if (agreed && findMismatch(*agreed, *origin.encoding)) return std::nullopt;
      agreed = origin.encoding;
    }
    return agreed;
  }

  /// An operand that no `qnn` call made, such as an input, is taken to be what its first reader assumes.
  void checkOperands(const Call& call, Activation& activation) {
    for (const QuantizedPort& port : portsOf(call, index_)) {
      const size_t* found = port.tensor ? activationOf_.find(&resolved(*port.tensor)) : nullptr;
      if (!found) continue;
      const Encoding read = tracer_.encodingOf(port);
      std::optional<Encoding>& made = graph_.activations[*found].encoding;
      if (!made && read.isKnown()) made = read;
      const std::optional<EncodingMismatch> mismatch = made ? findMismatch(*made, read) : std::nullopt;
      if (!mismatch) continue;
      const ProbeSite& site = graph_.siteOf(*found);
      activation.conflict =
          Label{site.node->range(), strFormat("`{}` has {}, but `{}` reads it with {}", site.label(),
                                              mismatch->describe(mismatch->made), call.op->name,
                                              mismatch->describe(mismatch->read))};
    }
  }

  void addResults(const ExprNode& value) {
    const ExprNode& node = resolved(value);
    if (node.is<Tuple>()) {
      for (const Expr& field : node.children()) addResults(*field);
    } else if (const size_t* found = activationOf_.find(&node)) {
      graph_.results.emplace_back(*found);
    } else {
      graph_.results.resize(graph_.results.size() + flattenTuple(node.type()).size());
    }
  }

  const Module& module_;
  LayerGraph& graph_;
  GraphIndex index_;
  EncodingTracer tracer_;
  PointerMap<size_t> siteOf_;
  PointerMap<size_t> activationOf_;
  PointerMap<const ExprNode*> bound_;
  /// For each node that depends on the inputs, the nearest activations that it is made of.
  PointerMap<std::vector<size_t>> sources_;
};

/// The activation that this one is an elementwise function of, if there is just one.
std::optional<size_t> elementwiseParent(const LayerGraph& graph, size_t index) {
  const Activation& activation = graph.activations[index];
  const auto* call = graph.siteOf(index).node->tryAs<Call>();
  const bool elementwise = call ? call->op->view || call->op->fusion <= Fusion::Broadcast
                                : activation.family == "batch_norm" || activation.family == "dropout";
  std::vector<size_t> parents;
  std::copy_if(activation.inputs.begin(), activation.inputs.end(), std::back_inserter(parents),
               [&](size_t input) { return graph.activations[input].size == activation.size; });
  return (elementwise || activation.converts) && parents.size() == 1 ? std::optional(parents[0])
                                                                     : std::nullopt;
}

std::string layerKey(const LayerGraph& graph, size_t head) {
  const auto* call = graph.siteOf(head).node->tryAs<Call>();
  const bool weighted = call && call->op->fusion == Fusion::Contraction && call->args().size() % 2 == 0;
  return strFormat("{} {} {}", graph.activations[head].family, graph.activations[head].size,
                   weighted ? knownSize(call->arg(1)->type()) : 0);
}

void groupLayers(LayerGraph& graph) {
  std::vector<size_t> uses(graph.activations.size()), layerOf(graph.activations.size());
  for (const Activation& activation : graph.activations) {
    for (const size_t input : activation.inputs) ++uses[input];
  }
  for (size_t index = 0; index < graph.activations.size(); ++index) {
    if (const std::optional<size_t> parent = elementwiseParent(graph, index)) {
      layerOf[index] = layerOf[*parent];
      std::vector<size_t>& steps = graph.layers[layerOf[index]].steps;
      const bool continues = uses[*parent] == 1 && steps.back() == *parent;
      if (continues) steps.push_back(index);
      // A conversion on a side branch stands for its layer, but is no step of it.
      if (continues || graph.activations[index].converts) continue;
    }
    layerOf[index] = graph.layers.size();
    Layer layer{.steps = {index}, .key = layerKey(graph, index)};
    for (const size_t input : graph.activations[index].inputs) {
      layer.inputs.push_back(layerOf[input]);
      graph.layers[layerOf[input]].users.push_back(layerOf[index]);
    }
    graph.layers.push_back(std::move(layer));
  }
}

}  // namespace

LayerGraph::LayerGraph(const Module& module) : sites(probeSites(module)) {
  const ActivationFinder finder(module, *this);
  groupLayers(*this);
}

}  // namespace baton
