#include "formats/tflite/convert/graph.h"

#include <algorithm>

#include "project/weights.h"

namespace baton::tflite {
namespace {

constexpr int kMaxNesting = 64;
/// Subgraphs that run each other twice, and loops within loops, multiply the operators to convert.
constexpr size_t kMostRepeatedOperators = 1'000'000;

const Converters& converters() {
  static const Converters all = [] {
    Converters table;
    for (const auto add :
         {addActivations, addArithmetic, addControl, addDetection, addIndexing, addNormalization, addProducts,
          addRecurrent, addReductions, addResize, addShapes, addSignal, addWindows})
      add(table);
    return table;
  }();
  return all;
}

/// TensorFlow's converter joins the names of all the nodes that it fused.
std::string shortName(const TensorDef& def) { return def.name.substr(0, def.name.find(';')); }

/// Thrown where a value is needed that an obstacle kept from being made.
struct Blocked {};

/// What all the subgraphs of one conversion share.
struct Conversion {
  ProgramBuilder& builder;
  const Model& model;
  States states;
  /// The layers that cannot be converted, by operator and reason.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> obstacles;
  /// So that a weight is stored once, however often its subgraph runs.
  PointerMap<Value> constants;
  PointerSet failed;
  size_t repeatedOperators = 0;
};

/// One run of a subgraph.
class Frame final : Surroundings {
 public:
  enum class Kind : uint8_t { Certain, Conditional, Initializing };

  Frame(Conversion& conversion, int64_t subgraph, Kind kind, int depth)
      : shared_(conversion),
        index_(subgraph),
        graph_(conversion.model.subgraphs[subgraph]),
        kind_(kind),
        depth_(depth) {}

  Values convert(const Values& inputs) {
    if (inputs.size() != graph_.inputs.size())
      throw Refusal("its subgraph takes {}, but is given {}", counted(std::ssize(graph_.inputs), "input"),
                    inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) values_[graph_.inputs[i]] = inputs[i];
    for (const Operation& operation : graph_.operations) convertOrBlock(operation);
    Values outputs;
    for (const int64_t output : graph_.outputs) outputs.push_back(valueOf(output));
    return outputs;
  }

 private:
  Values run(int64_t subgraph, const Values& inputs, bool isCertain) override {
    return runAs(isCertain ? kind_ : Kind::Conditional, subgraph, inputs);
  }

  Values runAs(Kind kind, int64_t subgraph, const Values& inputs) {
    if (subgraph < 0 || subgraph >= std::ssize(shared_.model.subgraphs))
      throw Refusal("there is no subgraph {}", subgraph);
    if (depth_ >= kMaxNesting) throw Error("its subgraphs nest more than {} deep", kMaxNesting);
    shared_.repeatedOperators += shared_.model.subgraphs[subgraph].operations.size() + 1;
    if (shared_.repeatedOperators > kMostRepeatedOperators)
      throw Error("its subgraphs expand to more than {} operators", kMostRepeatedOperators);
    return Frame(shared_, subgraph, kind, depth_ + 1).convert(inputs);
  }

  Value valueOf(int64_t tensor) override {
    if (const auto found = values_.find(tensor); found != values_.end()) {
      if (!found->second) throw Blocked();
      return found->second;
    }
    const TensorDef& def = graph_.tensors[tensor];
    if (!def.obstacle.empty()) throw Refusal("{}", def.obstacle);
    if (def.isVariable) return shared_.states.read(variableKey(tensor), shortName(def), def);
    if (!def.contents && elementCount(def.shape) != 0)
      throw Refusal("nothing before it defines `{}`", def.name);
    Value& value = shared_.constants[&def];
    if (value) return value;
    value = shared_.builder.constant(def.contents ? *def.contents : Tensor::zeros(def.type.dtype, def.shape),
                                     shortName(def));
    value.data().isWeight =
        !def.shape.empty() && (def.type.dtype.isFloat() || !def.quantization.scales.empty());
    return value;
  }

  /// No resource has this key, since each of theirs holds a line break.
  std::string variableKey(int64_t tensor) const { return strFormat("{}:{}", index_, tensor); }

  void update(int64_t tensor, Value value) override {
    if (graph_.tensors[tensor].isVariable)
      write(variableKey(tensor), reshape(value, valueOf(tensor).shape()));
  }

  void write(const std::string& key, Value value) {
    if (kind_ == Kind::Conditional) throw Refusal("a state cannot be changed within a branch or a loop");
    if (kind_ == Kind::Certain) return shared_.states.write(key, value);
    if (!value.constant()) throw Refusal("the first value of a variable must be a constant");
    shared_.states.setFirstValue(key, *value.constant());
  }

  std::string layerName(const Operation& operation) const {
    const std::string name = operation.outputs.empty() ? "" : shortName(graph_.tensors[operation.outputs[0]]);
    if (!name.empty()) return name;
    std::string kind = operation.name;
    for (char& c : kind) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return strFormat("{}_{}", kind, &operation - graph_.operations.data());
  }

  void convertOrBlock(const Operation& operation) {
    const std::string name = layerName(operation);
    const auto report = [&](const char* reason) {
      if (shared_.failed.insert(&operation)) shared_.obstacles[{operation.name, reason}].push_back(name);
    };
    try {
      shared_.builder.setLayer(name);
      const Layer layer(shared_.builder, *this, graph_, operation, name);
      if (!convertResourceOperator(layer)) convertOperator(layer, name);
      return;
    } catch (const Blocked&) {
      // What it needs has been reported.
    } catch (const Refusal& refusal) {
      report(refusal.what());
    } catch (const ProgramError& error) {
      report(error.what());
    }
    for (const int64_t output : operation.outputs) values_[output] = {};
  }

  void convertOperator(const Layer& layer, const std::string& name) {
    const Operation& operation = layer.operation();
    const auto converter = converters().find(operation.name);
    if (converter == converters().end()) throw Refusal("the operator is not supported");
    if (operation.outputs.empty()) throw Refusal("it has no output");
    for (const int64_t output : operation.outputs) {
      if (!graph_.tensors[output].obstacle.empty() && !isComplex(output))
        throw Refusal("{}", graph_.tensors[output].obstacle);
    }
    const Value result = converter->second(layer);
    const Values outputs =
        result.isTuple() && !isComplex(operation.outputs[0]) ? result.fields() : Values{result};
    if (outputs.size() != operation.outputs.size())
      throw Refusal("it gives {}, but the file lists {}", counted(std::ssize(outputs), "output"),
                    operation.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const TensorDef& def = graph_.tensors[operation.outputs[i]];
      const bool fits = isComplex(operation.outputs[i])
                            ? outputs[i].isTuple() && outputs[i].fields().size() == 2
                            : outputs[i].dtype() == def.type.dtype;
      if (!fits) throw Refusal("a result of {} is not supported for its inputs", def.type.name);
      shared_.builder.name(outputs[i], def.name.empty() ? name : shortName(def));
      values_[operation.outputs[i]] = outputs[i];
    }
  }

  bool isComplex(int64_t tensor) const { return graph_.tensors[tensor].type.name == "complex64"; }

  /// A resource variable is known by two names in the options of `VAR_HANDLE`, in whichever subgraph.
  bool convertResourceOperator(const Layer& layer) {
    const Operation& operation = layer.operation();
    const auto key = [&]() -> const std::string& {
      if (!layer.has(0) || !handles_.contains(operation.inputs[0]))
        throw Refusal("its variable must come from a `VAR_HANDLE`");
      return handles_.at(operation.inputs[0]);
    };
    const bool givesOne = operation.outputs.size() == 1;
    if (operation.name == "VAR_HANDLE" && givesOne) {
      handles_[operation.outputs[0]] = layer.options.text(0) + "\n" + layer.options.text(1);
    } else if (operation.name == "READ_VARIABLE" && givesOne) {
      values_[operation.outputs[0]] = shared_.states.read(key(), key().substr(key().rfind('\n') + 1),
                                                          graph_.tensors[operation.outputs[0]]);
    } else if (operation.name == "ASSIGN_VARIABLE") {
      write(key(), layer[1]);
    } else if (operation.name == "CALL_ONCE") {
      runAs(Kind::Initializing, layer.options.integer(0), {});
    } else {
      return false;
    }
    return true;
  }

  Conversion& shared_;
  int64_t index_;
  const Subgraph& graph_;
  Kind kind_;
  int depth_;
  /// Null for a value that is blocked.
  std::unordered_map<int64_t, Value> values_;
  std::unordered_map<int64_t, std::string> handles_;
};

}  // namespace

Values convertModel(ProgramBuilder& builder, Parameters& parameters, const Model& model,
                    const Values& inputs) {
  Conversion conversion{builder, model, States(parameters)};
  Values results;
  try {
    results = Frame(conversion, 0, Frame::Kind::Certain, 0).convert(inputs);
  } catch (const Blocked&) {
    BATON_CHECK(!conversion.obstacles.empty(), "only an obstacle blocks a value");
  }
  // A layer that no output needs may still change a state, so every obstacle counts.
  std::string text;
  for (const auto& [key, names] : conversion.obstacles)
    text += strFormat("\n  {}: {} ({})", key.first, key.second, listNames(names));
  if (!text.empty()) throw Refusal("these layers cannot be converted:{}", text);
  if (std::ranges::any_of(results, &Value::isTuple))
    throw Refusal("an output is complex, which Relay cannot give");
  for (const Value state : conversion.states.nextValues()) results.push_back(state);
  return results;
}

}  // namespace baton::tflite
