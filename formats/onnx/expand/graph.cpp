#include "formats/onnx/expand/graph.h"

#include <algorithm>

#include "core/types/infer.h"
#include "formats/onnx/expand/layer.h"
#include "formats/onnx/expand/versions.h"
#include "formats/onnx/read/node_order.h"

namespace baton::onnx {
namespace {

constexpr int kMaxNesting = 64;
/// Functions that call each other twice, and loops within loops, multiply the nodes to convert.
constexpr int64_t kMaxRepeatedNodes = 1'000'000;

/// Thrown where a value is needed that an obstacle kept from being made.
struct Blocked {};

/// The names that a graph can see, and the function call that it is inside of.
struct Frame {
  const Frame* outer = nullptr;
  Opsets opsets;
  const Attributes* callAttributes = nullptr;
  std::string prefix;
  /// Null for an optional input that is left out, and nothing for a value that is blocked.
  std::unordered_map<std::string, std::optional<Value>> values;
  std::unordered_map<std::string, const StoredTensor*> unreadable;

  const Graph* graph = nullptr;
  std::unordered_map<std::string_view, int> useCounts;

  bool hasOneUse(const std::string& name) {
    if (useCounts.empty()) {
      for (const Node& node : graph->nodes)
        forEachUse(node, [&](const std::string& used) { ++useCounts[used]; });
      for (const Port& output : graph->outputs) ++useCounts[output.name];
    }
    return useCounts[name] == 1;
  }

  Value find(const std::string& name) const {
    if (name.empty()) return {};
    for (const Frame* frame = this; frame; frame = frame->outer) {
      if (const auto found = frame->values.find(name); found != frame->values.end()) {
        if (!found->second) throw Blocked();
        return *found->second;
      }
      if (const auto found = frame->unreadable.find(name); found != frame->unreadable.end())
        found->second->type.refuse();
    }
    throw Refusal("nothing before it defines `{}`", name);
  }
};

/// Outside of a graph, a list has its first item first.
Value turnedAround(Value value) { return isList(value.type()) ? reversed(value) : value; }

class GraphConverter {
 public:
  GraphConverter(ProgramBuilder& builder, Definitions definitions, Watched watched)
      : builder_(builder), definitions_(definitions), watched_(watched) {}

  Values convertMain(const Graph& graph, const std::map<std::string, Value>& inputs) {
    Frame frame{.opsets = definitions_.opsets};
    for (const auto& [name, value] : inputs) frame.values[name] = turnedAround(value);
    try {
      Values outputs = convert(graph, frame);
      for (Value& output : outputs) output = turnedAround(output);
      return outputs;
    } catch (const Blocked&) {
      throw Obstructed(std::move(obstacles_));
    }
  }

 private:
  /// What each value becomes under the ties, and how many of those there were.
  using TiedValues = PointerMap<std::pair<size_t, Value>>;

  Values convert(const Graph& graph, Frame& frame) {
    if (!visited_.insert(&graph) && (repeatedNodes_ += std::ssize(graph.nodes) + 1) > kMaxRepeatedNodes) {
      throw Error("its functions and loops expand to more than {} nodes", kMaxRepeatedNodes);
    }
    for (const StoredTensor& stored : graph.initializers) addInitializer(stored, frame);
    frame.graph = &graph;
    for (const Node* node : sortedNodes(graph)) convertOrBlock(*node, frame);
    Values outputs;
    for (const Port& port : graph.outputs) {
      outputs.push_back(frame.find(port.name));
      if (!outputs.back()) throw Refusal("the output `{}` has no value", port.name);
      if (outputs.back().data().isPacked)
        throw Unsupported("the output `{}` has fewer than 8 bits", port.name);
    }
    return outputs;
  }

  void addInitializer(const StoredTensor& stored, Frame& frame) {
    if (stored.type.dtype.isVoid()) {
      frame.unreadable[stored.name] = &stored;
      return;
    }
    const Value value = storedValue(builder_, stored);
    value.data().name = stored.name;
    value.data().isWeight = !stored.shape.empty() && value.dtype() != kInt64 && !value.dtype().isBool();
    frame.values.try_emplace(stored.name, value);
  }

  void addObstacle(Obstacle obstacle) {
    if (!std::exchange(obstructed_[obstacle.node], true)) obstacles_.push_back(std::move(obstacle));
  }

  void convertOrBlock(const Node& node, Frame& frame) {
    Values inputs;
    try {
      if (!isKnown(node)) throw Blocked();
      inputs = inputsOf(node, frame);
      // The nodes of a local function stand for the call that they are inside of.
      if (node.source && !frame.callAttributes) builder_.setRange(node.source->range());
      return bindOutputs(node, convert(node, inputs, frame), frame);
    } catch (const Blocked&) {
      // It has been reported, or is in the way only of what follows.
    } catch (const UnfitBranch& branch) {
      for (const Obstacle& obstacle : branch.obstacles) addObstacle(obstacle);
    } catch (const Refusal& refusal) {
      addObstacle(Obstacle::of(node, inputs, refusal));
    } catch (const ProgramError& error) {
      addObstacle(Obstacle::of(node, inputs, error));
    }
    listUnknownOperators(node, 0);
    for (const std::string& name : node.outputs) frame.values[name] = std::nullopt;
  }

  void bindOutputs(const Node& node, const Values& outputs, Frame& frame) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (i >= outputs.size()) throw Unsupported("its output {} is not supported", i + 1);
      // Keeping both forms of a result would compute it twice.
      if (outputs[i].data().beforeRounding && !frame.hasOneUse(node.outputs[i]))
        outputs[i].data().beforeRounding = {};
      const bool isLayer = node.outputs.size() == 1 && !builder_.host();
      const std::string name = frame.prefix + (isLayer ? layerName(node) : node.outputs[i]);
      const bool isBound = builder_.name(outputs[i], name);
      if (watched_.bindings && depth_ == 0 && outputs[i].type().isTensor() && node.op != "Constant" &&
          !outputs[i].data().isPacked)
        watched_.bindings->push_back(isBound ? outputs[i] : builder_.alias(outputs[i], name));
      frame.values[node.outputs[i]] = outputs[i];
    }
  }

  const LocalFunction* functionFor(const Node& node) const {
    const auto found = definitions_.functions.find({node.op, node.overload});
    return found == definitions_.functions.end() ? nullptr : &found->second;
  }

  static bool isRelay(const Node& node) { return node.op.empty() && node.source; }
  bool isKnown(const Node& node) const {
    return isRelay(node) || functionFor(node) || converters().contains(node.op);
  }

  /// Looks inside a node that could not be converted, so that one message lists everything.
  void listUnknownOperators(const Node& node, int depth) {
    const auto listAll = [&](const Graph& graph) {
      if (depth > kMaxNesting || !listed_.insert(&graph)) return;
      for (const Node& inner : graph.nodes) listUnknownOperators(inner, depth + 1);
    };
    if (const LocalFunction* function = functionFor(node)) return listAll(function->body);
    if (!isKnown(node)) addObstacle(Obstacle::of(node, {}, Unsupported("the operator is not supported")));
    for (const auto& entry : node.attributes) {
      if (entry.second.graph) listAll(*entry.second.graph);
    }
  }

  /// The node's attributes, with those that refer to the enclosing call's looked up.
  static Attributes resolved(const Node& node, const Frame& frame) {
    Attributes attributes;
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute.reference.empty()) {
        attributes.emplace(name, attribute);
      } else if (frame.callAttributes && frame.callAttributes->contains(attribute.reference)) {
        attributes.emplace(name, frame.callAttributes->at(attribute.reference));
      }
    }
    return attributes;
  }

  Values convertInner(const Graph& graph, Frame frame, const Values& inputs) {
    if (depth_ >= kMaxNesting) throw Error("its functions and graphs nest more than {} deep", kMaxNesting);
    if (inputs.size() > graph.inputs.size()) {
      throw Refusal("its graph takes {}, but is given {}", counted(graph.inputs.size(), "input"),
                    inputs.size());
    }
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      if (i < inputs.size() || !frame.outer)
        frame.values[graph.inputs[i].name] = i < inputs.size() ? inputs[i] : Value();
      if (watched_.inputTypes && frame.outer && i < inputs.size())
        (*watched_.inputTypes)[&graph.inputs[i]] = inputs[i].type();
    }
    const struct Nested {
      int& depth;
      ~Nested() { --depth; }
    } nested{++depth_};
    return convert(graph, frame);
  }

  Value convertRelay(const ExprNode& source, const Values& inputs) {
    if (source.is<Tuple>()) return sequenceOf(builder_, inputs);
    if (source.is<Projection>()) return inputs[0].field(source.as<Projection>().index);
    if (source.is<Var>()) return builder_.declared(inputs[0], source.as<Var>().annotation);
    Expr copy = source.untypedCopy(builder_.exprs(inputs), source.range());
    const bool isUnknown = source.as<Call>().op->unknown;
    if (isUnknown && (!source.type() || source.type().contains(TypeKind::Unknown)))
      throw Unsupported("the unknown operator `{}` has no type", source.as<Call>().op->name);
    if (!isUnknown) copy = typed(copy, builder_.host());
    copy->setType(withFreshNames(isUnknown ? source.type() : copy->type()));
    return builder_.adopt(copy);
  }

  Values convert(const Node& node, const Values& inputs, const Frame& frame) {
    if (isRelay(node)) {
      const Value value = convertRelay(*node.source, inputs);
      return node.outputs.size() == 1 ? Values{value} : value.fields();
    }
    const LocalFunction* function = functionFor(node);
    Attributes attributes = resolved(node, frame);
    if (!function) return convertOperator(node, attributes, inputs, frame);
    attributes.insert(function->defaults.begin(), function->defaults.end());
    Frame inner{.opsets = function->opsets,
                .callAttributes = &attributes,
                .prefix = frame.prefix + layerName(node) + "_"};
    inner.opsets.insert(frame.opsets.begin(), frame.opsets.end());
    return convertInner(function->body, std::move(inner), inputs);
  }

  Values inputsOf(const Node& node, const Frame& frame) {
    Values inputs;
    for (const std::string& name : node.inputs) {
      const Value found = frame.find(name);
      inputs.push_back(found ? withTies(found) : found);
    }
    return inputs;
  }

  Value withTies(Value value) {
    const size_t tieCount = builder_.ties().count();
    if (tieCount == 0 || value.type().isStatic()) return builder_.withTies(value);
    // One declaration serves all the nodes of a branch.
    auto& [count, tied] = tiedValues_[&value.data()];
    if (count != tieCount) tied = builder_.withTies(value);
    count = tieCount;
    return tied;
  }

  Values convertBranch(const Graph& graph, Frame frame) {
    struct Branch {
      GraphConverter& converter;
      const Graph& graph;
      size_t tieCount;
      TiedValues outerValues;
      ~Branch() {
        converter.builder_.ties().leaveBranch(graph, tieCount);
        converter.tiedValues_ = std::move(outerValues);
      }
    } const branch{*this, graph, builder_.ties().count(), std::exchange(tiedValues_, {})};
    builder_.ties().enterBranch(graph);
    const size_t earlier = obstacles_.size();
    try {
      return convertInner(graph, std::move(frame), {});
    } catch (const Blocked&) {
      Obstacles own(obstacles_.begin() + earlier, obstacles_.end());
      if (own.empty() || !std::ranges::all_of(own, &Obstacle::isAboutSizes)) throw;
      obstacles_.resize(earlier);
      for (const Obstacle& obstacle : own) obstructed_[obstacle.node] = false;
      throw UnfitBranch{std::move(own)};
    }
  }

  Values convertOperator(const Node& node, const Attributes& attributes, const Values& inputs,
                         const Frame& frame) {
    requireKnownVersion(node, frame.opsets);
    const bool hasPacked =
        std::any_of(inputs.begin(), inputs.end(), [](Value input) { return input && input.data().isPacked; });
    if (hasPacked && !node.op.ends_with("DequantizeLinear") && !node.op.ends_with("BlockQuantized"))
      throw Unsupported("integers of fewer than 8 bits can only be dequantised");
    const std::string name = frame.prefix + layerName(node);
    const auto enter = [&] {
      builder_.setLayer(name);
      if (node.source && !frame.callAttributes) builder_.setRange(node.source->range());
    };
    std::vector<const Graph*> branches;
    const auto runGraph = [&](const Graph& graph, const Values& arguments) {
      Frame inner{.outer = &frame,
                  .opsets = frame.opsets,
                  .callAttributes = frame.callAttributes,
                  .prefix = frame.prefix};
      const struct Returning {
        FunctionRef<void()> resume;
        ~Returning() { resume(); }
      } returning{enter};
      if (node.op != "If") return convertInner(graph, std::move(inner), arguments);
      Values outputs = convertBranch(graph, std::move(inner));
      branches.push_back(&graph);
      return outputs;
    };
    enter();
    const int64_t opset = frame.opsets.contains("") ? frame.opsets.at("") : 0;
    Values outputs = Layer(builder_, node, attributes, inputs, opset, runGraph).convert();
    builder_.ties().joinBranches(branches);
    return outputs;
  }

  ProgramBuilder& builder_;
  Definitions definitions_;
  Watched watched_;
  Obstacles obstacles_;
  PointerSet obstructed_;
  TiedValues tiedValues_;
  PointerSet visited_;
  PointerSet listed_;
  int64_t repeatedNodes_ = 0;
  int depth_ = 0;
};

}  // namespace

Values convertGraph(ProgramBuilder& builder, const Graph& graph, Definitions definitions,
                    const std::map<std::string, Value>& inputs, Watched watched) {
  return GraphConverter(builder, definitions, watched).convertMain(graph, inputs);
}

}  // namespace baton::onnx
