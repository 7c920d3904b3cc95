#include "formats/onnx/verbatim/graph_reader.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/make.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/types/dialect.h"
#include "formats/onnx/expand/layer.h"
#include "formats/onnx/read/tensor_decoder.h"
#include "formats/onnx/verbatim/operators.h"
#include "project/results.h"

namespace baton::onnx {
namespace {

/// What an expression is in the graph.
struct Meaning {
  enum class Kind : uint8_t { None, Tensor, Outputs, Tuple };
  Kind kind = Kind::None;
  std::string name;
  /// The node whose outputs it is. They are named when they are first used.
  Graph* graph = nullptr;
  size_t node = 0;
  std::vector<Meaning> fields;
  Type type;

  static Meaning tensor(std::string name, Type type) {
    return {.kind = Kind::Tensor, .name = std::move(name), .type = type};
  }
};

std::string textOf(const Attrs& attrs, std::string_view name, std::string otherwise = "") {
  return attrs.find(name) ? attrs.find(name)->text() : std::move(otherwise);
}

class GraphReader {
 public:
  GraphReader(const Module& module, Purpose purpose)
      : module_(module), isSaving_(purpose == Purpose::Saving) {}

  Graph readMain(const Function& function, const NamedTensors& weights) {
    reserveNames(function);
    const std::vector<std::string> names = resultNamesOf(function);
    const std::vector<const ExprNode*> results = resultsOf(*function.body());
    for (size_t i = 0; i < results.size(); ++i) {
      const std::string name = names.size() == results.size() ? names[i] : "";
      const bool isVariable = results[i]->is<Var>();
      if (!name.empty() || !isVariable)
        resultNames_[results[i]] = !name.empty()         ? name
                                   : results.size() == 1 ? "output"
                                                         : strFormat("output_{}", i);
    }
    weights_ = &weights;
    Graph graph;
    root_ = &graph;
    readFunction(function, graph, "main");
    return graph;
  }

  Graph readLocalFunction(const Function& function) {
    reserveNames(function);
    isInFunction_ = true;
    Graph graph;
    root_ = &graph;
    readFunction(function, graph, "");
    graph.values.clear();
    return graph;
  }

  Graph readBody(const Expr& body) {
    Graph graph;
    graph_ = root_ = &graph;
    graph.outputs.push_back({nameOf(readScope(*body), *body)});
    return graph;
  }

  Graph readCall(const ExprNode& call) {
    Graph graph;
    graph_ = root_ = &graph;
    for (const Expr& argument : argumentsOf(call)) {
      if (!argument->is<Function>() && !isLeftOut(*argument) && !meanings_.contains(argument.get()))
        addInput(*argument);
    }
    addOutputs(read(call, ""), call);
    return graph;
  }

 private:
  [[noreturn]] void refuse(const ExprNode& node, std::string message) const {
    throw ProgramError(isSaving_ ? "cannot-export" : "cannot-compile", std::move(message),
                       module_.source ? module_.source->headRange(node) : node.range());
  }

  /// Keeps made-up names from taking those that the text gives later on.
  void reserveNames(const Function& function) {
    for (const ExprNode* node : postOrder(&function)) {
      if (node->is<Var>()) reserved_.insert(node->as<Var>().name);
    }
  }

  std::string newName(const std::string& wanted, std::string_view stem) {
    std::string name = wanted;
    const std::string base(wanted.empty() ? stem : wanted);
    for (bool isMadeUp = wanted.empty();
         name.empty() || visible_.contains(name) || (isMadeUp && reserved_.contains(name)); isMadeUp = true)
      name = strFormat("{}_{}", base, ++counts_[base]);
    if (name != wanted) reserved_.insert(name);
    visible_.insert(name);
    scopeNames_.push_back(name);
    return name;
  }

  const Meaning& define(const ExprNode& node, Meaning meaning) {
    scopeNodes_.push_back(&node);
    return meanings_[&node] = std::move(meaning);
  }

  const Meaning& addInput(const ExprNode& node) {
    const std::string name = newName(node.is<Var>() ? node.as<Var>().name : "", "input");
    root_->inputs.push_back({.name = name, .source = &node});
    return meanings_[&node] = Meaning::tensor(name, node.type());
  }

  Meaning addInitializer(StoredTensor stored, Graph& graph) {
    Meaning meaning = Meaning::tensor(stored.name, Type::tensor(stored.shape, stored.type.spelling()));
    if (!isInFunction_ || &graph != root_) {
      graph.initializers.push_back(std::move(stored));
      return meaning;
    }
    Node& node =
        graph.nodes.emplace_back(Node{.op = "Constant", .outputs = {std::exchange(stored.name, "")}});
    node.attributes["value"] = {.tensor = std::move(stored), .kind = Attribute::Kind::Tensor};
    return meaning;
  }

  Meaning readParameter(const Var& param, const std::string& name, Type type, Graph& graph) {
    if (type.isTuple() && &graph == root_ && !type.contains(TypeKind::Data)) {
      Meaning tuple{.kind = Meaning::Kind::Tuple, .type = type};
      for (const Type field : type.parts())
        tuple.fields.push_back(
            readParameter(param, strFormat("{}.{}", name, tuple.fields.size()), field, graph));
      return tuple;
    }
    // In text, a sub-graph's input that hides an outer name does so in the file too.
    const bool hidesName = &graph != root_ && param.range().known() && visible_.contains(name);
    const std::string own = hidesName ? name : newName(name, "input");
    if (weights_ && &graph == root_ && weights_->contains(name))
      return addInitializer(StoredTensor::of(own, weights_->at(name)), graph);
    graph.inputs.emplace_back(isSaving_ ? portOf(own, type) : Port{own}).source = &param;
    return Meaning::tensor(own, type);
  }

  void readFunction(const Function& function, Graph& graph, const std::string& defaultName) {
    Graph* const outer = std::exchange(graph_, &graph);
    const size_t nodeCount = scopeNodes_.size(), nameCount = scopeNames_.size();
    graph.name = textOf(function.attrs, kGraphName, defaultName);
    const PointerSet onlyData = &graph == root_ && weights_ ? weightsThatAreOnlyData(function) : PointerSet();
    for (const Expr& param : function.params()) {
      if (!onlyData.contains(param.get()))
        define(*param, readParameter(param->as<Var>(), param->as<Var>().name, param->type(), graph));
    }
    const Meaning result = readScope(*function.body());
    const std::vector<const ExprNode*> results = resultsOf(*function.body());
    if (resultOf(*function.body()).is<Tuple>()) {
      for (size_t i = 0; i < results.size(); ++i) addOutputs(result.fields[i], *results[i]);
    } else {
      addOutputs(result, *results[0]);
    }
    if (isSaving_) nameRequiredOutputs(graph);
    std::unordered_set<std::string_view> outputs;
    for (const Port& port : graph.outputs) outputs.insert(port.name);
    std::erase_if(graph.values, [&](const Port& port) { return outputs.contains(port.name); });
    for (; scopeNodes_.size() > nodeCount; scopeNodes_.pop_back()) meanings_.erase(scopeNodes_.back());
    for (; scopeNames_.size() > nameCount; scopeNames_.pop_back()) visible_.erase(scopeNames_.back());
    graph_ = outer;
  }

  /// An output that nothing uses needs a name all the same, unless the operator lets it be left out.
  void nameRequiredOutputs(Graph& graph) {
    for (Node& node : graph.nodes) {
      const Signature* signature = node.outputs.size() > 1 ? findSignature(node.op) : nullptr;
      for (size_t i = 0; signature && i < node.outputs.size(); ++i) {
        const Signature::Slot& slot = signature->outputs[std::min(i, signature->outputs.size() - 1)];
        if (node.outputs[i].empty() && !slot.isOptional) node.outputs[i] = newName("", "unused");
      }
    }
  }

  PointerSet weightsThatAreOnlyData(const Function& function) const {
    const std::vector<const ExprNode*> nodes = postOrder(&function);
    PointerMap<uint32_t> uses = countUses(nodes);
    PointerSet found;
    for (const ExprNode* node : nodes) {
      const ExprNode* data = holdsData(*node) ? node->children().front().get() : nullptr;
      if (data && dataOf(*data) && --uses[data] == 0) found.insert(data);
    }
    return found;
  }

  const Tensor* dataOf(const ExprNode& node) const {
    if (node.is<Constant>()) return node.as<Constant>().value();
    const bool isWeight =
        node.is<Var>() && node.as<Var>().annotation && weights_ && weights_->contains(node.as<Var>().name);
    return isWeight ? &weights_->at(node.as<Var>().name) : nullptr;
  }

  void addOutputs(const Meaning& meaning, const ExprNode& expr) {
    const size_t count = meaning.kind == Meaning::Kind::Outputs
                             ? meaning.graph->nodes[meaning.node].outputs.size()
                             : meaning.fields.size();
    for (size_t i = 0; i < count; ++i)
      addOutputs(fieldOf(meaning, i, "", expr),
                 resultOf(expr).is<Tuple>() ? *resultOf(expr).children()[i] : expr);
    if (meaning.kind != Meaning::Kind::Tensor) return;
    std::string name = meaning.name;
    // `let %y = %x;` gives an output another name.
    const std::string wanted = resultNames_.get(&expr);
    if (!wanted.empty() && wanted != name && !visible_.contains(wanted) &&
        (expr.is<Var>() || !expr.type().isTuple()) && !meaning.type.isTuple()) {
      name = newName(wanted, "");
      graph_->nodes.push_back({.op = "Identity", .inputs = {meaning.name}, .outputs = {name}});
    }
    graph_->outputs.push_back(isSaving_ ? portOf(name, meaning.type) : Port{name});
  }

  Meaning readScope(const ExprNode& body) {
    const ExprNode* node = &body;
    for (; node->is<Let>() && !meanings_.contains(node); node = node->as<Let>().body().get()) {
      const Var& var = node->as<Let>().var();
      const ExprNode& value = *node->as<Let>().value();
      const std::string name = resultNames_.contains(&var) ? resultNames_.get(&var) : var.name;
      if (name.empty()) unnamed_.insert(&value);
      Meaning meaning = read(value, name);
      if (var.annotation.isTensor() && !isSaving_)
        meaning =
            addNode({.inputs = {nameOf(meaning, value)}, .outputs = {""}, .source = &var}, name, var.type());
      define(var, std::move(meaning));
    }
    return read(*node, "");
  }

  Meaning read(const ExprNode& root, const std::string& name) {
    const auto hasOperands = [&](const ExprNode& node) {
      return !meanings_.contains(&node) && !node.is<Function>() && !node.is<Let>() &&
             !(holdsData(node) && dataOf(*node.children().front()));
    };
    for (const ExprNode* node : postOrder(&root, hasOperands)) {
      const bool isOperand = node != &root && (node->is<Function>() || node->is<Global>());
      if (meanings_.contains(node) || isOperand) continue;
      if (node->is<Var>() || (node->is<Constant>() && !node->as<Constant>().value())) {
        if (isSaving_) refuse(*node, "this has no value to save");
        addInput(*node);
        continue;
      }
      const std::string& wanted = node == &root && !name.empty() ? name : resultNames_.get(node);
      define(*node, readNode(*node, wanted));
    }
    return meanings_.at(&root);
  }

  Meaning meaningOf(const ExprNode& node) const {
    if (!meanings_.contains(&node)) refuse(node, "a function can only be a graph of an `onnx.` call");
    return meanings_.at(&node);
  }

  Meaning readNode(const ExprNode& node, const std::string& name) {
    if (node.is<Let>()) return readScope(node);
    if (node.is<Constant>())
      return addInitializer(StoredTensor::of(newName(name, "constant"), *node.as<Constant>().value()),
                            *graph_);
    if (node.is<Projection>())
      return fieldOf(meaningOf(*node.as<Projection>().tuple()), node.as<Projection>().index, name, node);
    if (node.is<Tuple>()) {
      Meaning tuple{.kind = Meaning::Kind::Tuple, .type = node.type()};
      for (const Expr& field : node.children()) tuple.fields.push_back(meaningOf(*field));
      return tuple;
    }
    const bool isNode =
        isDialectCall(node) && (isSaving_ || isExpanded(*node.as<Call>().op) || isInFunction_);
    if (isNode || localFunctionOf(node, module_)) return readOnnxCall(node, name);
    if (isSaving_ || !node.is<Call>()) refuse(node, "an ONNX graph cannot hold this");
    Node relay{.outputs = {""}, .source = &node};
    for (const Expr& argument : node.children())
      relay.inputs.push_back(nameOf(meaningOf(*argument), *argument));
    return addNode(std::move(relay), name, node.type());
  }

  /// The tensor of an initialiser, or of a `Constant` that takes it as an argument.
  std::optional<StoredTensor> storedIn(const ExprNode& call, Node& node) const {
    if (node.op == kInitializer && node.attributes.contains("value"))
      return node.attributes.at("value").tensor;
    const Tensor* data = holdsData(call) ? dataOf(*call.children().front()) : nullptr;
    if (!data) return std::nullopt;
    StoredTensor stored = StoredTensor::of("", *data);
    if (const AttrValue* dtype = call.as<Call>().attrs.find("dtype")) {
      stored.type = ElementType::spelled(DType::parse(dtype->text()).value_or(kVoid));
      stored.shape = node.attributes["shape"].integers;
    }
    try {
      requireByteCount(stored, stored.bytes.size());
    } catch (const Error& error) {
      refuse(call, strFormat("the weight does not fit: {}", error.what()));
    }
    return stored;
  }

  Meaning readOnnxCall(const ExprNode& call, const std::string& name) {
    Node node = nodeOfCall(call, module_);
    if (module_.source && call.range().known()) node.name = module_.source->origin(call);
    std::optional<StoredTensor> stored = storedIn(call, node);
    if (stored && node.op == kInitializer) {
      stored->name = newName(name, "constant");
      return addInitializer(std::move(*stored), *graph_);
    }
    if (stored) {
      node.attributes["value"] = {.tensor = std::move(stored), .kind = Attribute::Kind::Tensor};
      return addNode(std::move(node), name, call.type());
    }
    if (holdsData(call) && !isSaving_ && !node.attributes.contains("dtype"))
      return meaningOf(*call.children().front());
    if (holdsData(call) && !isSaving_ && call.type().isTensor()) {
      node.op = kUnpackOperator;
      node.attributes["to"] = {.integers = {ElementType::spelled(call.type().dtype()).number}};
    } else if (holdsData(call) || node.op == kInitializer)
      refuse(call, "this needs the value of its weight; give the weights with `--params`");
    for (const Expr& argument : argumentsOf(call)) {
      if (const Function* function = argument->tryAs<Function>()) {
        const std::string role = textOf(function->attrs, kRole);
        if (role.empty())
          refuse(*function, "a graph needs the name of its attribute, as in `fn (role=\"body\") { ... }`");
        const auto graph = std::make_shared<Graph>();
        readFunction(*function, *graph, role);
        node.attributes[role] = {
            .graph = graph, .kind = Attribute::Kind::Graph, .position = node.attributes.size()};
      } else {
        node.inputs.push_back(isLeftOut(*argument) ? "" : nameOf(meaningOf(*argument), *argument));
      }
    }
    return addNode(std::move(node), name, call.type());
  }

  Meaning addNode(Node node, const std::string& name, Type type) {
    const bool isNameless = isSaving_ && node.source && unnamed_.contains(node.source.get());
    const Meaning outputs{
        .kind = Meaning::Kind::Outputs, .graph = graph_, .node = graph_->nodes.size(), .type = type};
    const bool hasOne = graph_->nodes.emplace_back(std::move(node)).outputs.size() == 1;
    return hasOne && !isNameless ? outputOf(outputs, 0, name, type) : outputs;
  }

  Meaning outputOf(const Meaning& outputs, size_t index, const std::string& wanted, Type type) {
    Node& node = outputs.graph->nodes[outputs.node];
    std::string& name = node.outputs[index];
    if (!name.empty()) return Meaning::tensor(name, type);
    name = newName(wanted, node.op.empty() ? "value" : node.opType());
    // The name belongs to the node's graph, which may be an outer one.
    if (outputs.graph != graph_) scopeNames_.pop_back();
    if (Port port = isSaving_ ? portOf(name, type) : Port(); port.isTensor())
      outputs.graph->values.push_back(std::move(port));
    return Meaning::tensor(name, type);
  }

  Meaning fieldOf(const Meaning& tuple, size_t index, const std::string& name, const ExprNode& use) {
    const Type type =
        tuple.type.isTuple() && index < tuple.type.parts().size() ? tuple.type.parts()[index] : Type();
    if (index < tuple.fields.size()) return tuple.fields[index];
    if (tuple.kind == Meaning::Kind::Outputs && index < tuple.graph->nodes[tuple.node].outputs.size())
      return outputOf(tuple, index, name, type);
    if (isSaving_ || tuple.kind != Meaning::Kind::Tensor)
      refuse(use, strFormat("the node has no output {}", index));
    return addNode({.inputs = {tuple.name}, .outputs = {""}, .source = &use}, name, type);
  }

  /// A tuple that is passed as one value is a sequence.
  std::string nameOf(const Meaning& meaning, const ExprNode& expr) {
    if (meaning.kind == Meaning::Kind::Tensor) return meaning.name;
    const size_t count = meaning.kind == Meaning::Kind::Outputs
                             ? meaning.graph->nodes[meaning.node].outputs.size()
                             : meaning.fields.size();
    Node node = isSaving_ ? Node{.op = "SequenceConstruct", .outputs = {""}}
                          : Node{.outputs = {""}, .source = makeTuple({}, expr.range())};
    for (size_t i = 0; i < count; ++i) node.inputs.push_back(nameOf(fieldOf(meaning, i, "", expr), expr));
    return addNode(std::move(node), "", meaning.type).name;
  }

  const Module& module_;
  bool isSaving_;
  bool isInFunction_ = false;
  const NamedTensors* weights_ = nullptr;
  Graph* root_ = nullptr;
  Graph* graph_ = nullptr;
  std::unordered_map<const ExprNode*, Meaning> meanings_;
  PointerMap<std::string> resultNames_;
  /// The values of statements that bind no name.
  PointerSet unnamed_;
  std::unordered_set<std::string> reserved_;
  std::unordered_set<std::string> visible_;
  std::unordered_map<std::string, int> counts_;
  /// What the graphs that are open have added, to be forgotten when they end.
  std::vector<const ExprNode*> scopeNodes_;
  std::vector<std::string> scopeNames_;
};

}  // namespace

Graph graphToSave(const Function& function, const Module& module, const NamedTensors& weights) {
  return GraphReader(module, Purpose::Saving).readMain(function, weights);
}

Graph graphToExpand(const Expr& body, const Module& module) {
  return GraphReader(module, Purpose::Expanding).readBody(body);
}

Graph graphOfCall(const ExprNode& call, const Module& module) {
  return GraphReader(module, Purpose::Expanding).readCall(call);
}

Model::Functions localFunctionsOf(const Module& module, Purpose purpose) {
  Model::Functions functions;
  for (const GlobalDef& global : module.globals()) {
    const Function* source = global.function->tryAs<Function>();
    if (!source || !source->attrs.find(kFunctionDomain)) continue;
    const auto attr = [&](std::string_view name) {
      return source->attrs.find(name) ? *source->attrs.find(name) : kNone;
    };
    LocalFunction function{.body = GraphReader(module, purpose).readLocalFunction(*source),
                           .opsets = opsetsIn(attr(kOpsets)),
                           .domain = attr(kFunctionDomain).text(),
                           .position = functions.size()};
    const AttrValue names = attr("attribute_names"), defaults = attr("defaults");
    for (const AttrValue& name : names.items()) function.attributes.push_back(name.text());
    try {
      for (const auto& [name, value] : defaults.fields()) {
        const size_t position = function.defaults.size();
        (function.defaults[name.str()] = attributeOf(value, Attribute::Kind::Undefined)).position = position;
      }
    } catch (const Refusal& refusal) {
      throw ProgramError(
          "invalid-attribute", refusal.what(),
          module.source ? module.source->attrValueRange(*source, "defaults") : source->range());
    }
    functions[keyOfFunction(global.name, *source)] = std::move(function);
  }
  return functions;
}

}  // namespace baton::onnx
