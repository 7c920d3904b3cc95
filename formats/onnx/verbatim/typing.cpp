#include "formats/onnx/verbatim/typing.h"

#include <algorithm>

#include "core/loop/walk.h"
#include "core/types/call_memo.h"
#include "core/types/limits.h"
#include "formats/onnx/expand/graph.h"
#include "formats/onnx/expand/layer.h"
#include "formats/onnx/verbatim/graph_reader.h"
#include "formats/onnx/verbatim/node_checks.h"
#include "formats/onnx/verbatim/operators.h"
#include "formats/onnx/verbatim/stand_ins.h"

namespace baton::onnx {
namespace {

void addNamesOf(const Scalar& element, ExtentSet& names) {
  const auto add = [&](const Scalar& part) {
    if (part.isSymbolic()) forEachName(extentOf(part), [&](Extent name) { names.insert(name); });
  };
  add(element);
  forEachNode(element, [&](const Scalar& part) { std::ranges::for_each(part.operands(), add); });
}

void addNamesOf(const FollowedValue* value, ExtentSet& names) {
  if (!value) return;
  for (const Scalar& element : value->elements) addNamesOf(element, names);
  for (const FollowedValue* field : value->fields) addNamesOf(field, names);
}

/// One call, converted on inputs that have only types and small values.
class LoneConversion {
 public:
  LoneConversion(const Graph& graph, const Module& module) : graph_(graph), builder_(&module) {}

  DialectOutcome run(const DialectQuery& query, Definitions definitions) {
    DialectOutcome outcome;
    InputTypes inputTypes;
    try {
      const Values outputs =
          convertGraph(builder_, graph_, definitions, declareInputs(query), {.inputTypes = &inputTypes});
      const Value result = outputs.size() == 1 ? outputs[0] : builder_.tuple(outputs);
      outcome.result = inOuterNames(result.type());
      std::vector<Index> tensors;
      collectElements(result, tensors);
      outcome.value = followedValueOf(outcome.result, std::move(tensors));
    } catch (const Obstructed& obstructed) {
      if (!obstructed.obstacles.empty()) blame(outcome, obstructed.obstacles.front(), query.call);
    } catch (const Error& error) {
      blame(outcome, Obstacle::of(graph_.nodes.back(), {}, error), query.call);
    }
    for (const auto& entry : graph_.nodes.empty() ? Attributes() : graph_.nodes.back().attributes) {
      for (const Port& port :
           entry.second.graph ? std::span(entry.second.graph->inputs) : std::span<const Port>()) {
        if (!inputTypes.contains(&port)) continue;
        outcome.parameters.emplace_back(port.source.get(), hideNames(inputTypes.at(&port), [&](Extent name) {
                                          return !names_.contains(name);
                                        }));
      }
    }
    return outcome;
  }

 private:
  std::map<std::string, Value> declareInputs(const DialectQuery& query) {
    std::vector<const FollowedValue*> values;
    for (const Port& input : graph_.inputs) {
      const Type type = query.typeOf(*input.source);
      addNames(type, names_);
      addNamesOf(values.emplace_back(
                     type.isTuple() || isSmallTensor(type) ? query.follower.follow(*input.source) : nullptr),
                 names_);
    }
    // The converters read each size from a tensor that has it.
    for (const Extent name : names_)
      builder_.input(strFormat("#{}", name), Type::tensor({name.dim()}, kBool));
    std::map<std::string, Value> inputs;
    for (size_t i = 0; i < values.size(); ++i) {
      const Port& input = graph_.inputs[i];
      inputs[input.name] = standInFor(builder_, strFormat("#{}", i), query.typeOf(*input.source), values[i]);
    }
    return inputs;
  }

  /// The checker gives the names that the conversion made up its own.
  Type inOuterNames(Type type) {
    std::unordered_map<Extent, Extent> anonymous;
    return mapOpenExtents(type, [&](Extent extent) {
      return substitute(extent, [&](Extent name) {
        return names_.contains(name)
                   ? name
                   : anonymous.try_emplace(name, Extent::anonymous(std::ssize(anonymous))).first->second;
      });
    });
  }

  void collectElements(Value value, std::vector<Index>& tensors) {
    if (value.isTuple()) {
      for (const Value field : value.fields()) collectElements(field, tensors);
      return;
    }
    Index& elements = tensors.emplace_back();
    if (!isSmallTensor(value.type())) return;
    const FollowedValue* followed = value.data().elements ? nullptr : followedValue(builder_.expr(value));
    elements = followed ? followed->elements : value.data().elements.value_or(Index());
    for (Scalar& element : elements) {
      ExtentSet used;
      addNamesOf(element, used);
      if (std::ranges::any_of(used, [&](Extent name) { return !names_.contains(name); }))
        element = Scalar::unknown(value.dtype());
    }
  }

  static void blame(DialectOutcome& outcome, const Obstacle& obstacle, const ExprNode& call) {
    outcome.error = obstacle.error;
    outcome.isUnsupported = obstacle.isUnsupported;
    if (obstacle.node->source.get() == &call) return;
    outcome.error->blame = onCall();
    outcome.error->message =
        strFormat("in its {} `{}`, {}", obstacle.node->op.empty() ? "value" : obstacle.node->op,
                  layerName(*obstacle.node), obstacle.error.message);
  }

  const Graph& graph_;
  ProgramBuilder builder_;
  /// The names that the call's surroundings have.
  ExtentSet names_;
};

bool refersToCaller(const Node& node) {
  return std::ranges::any_of(node.attributes,
                             [](const auto& entry) { return !entry.second.reference.empty(); });
}

class Typer final : public DialectTyper {
 public:
  explicit Typer(const Module& module) : module_(module), opsets_(opsetsOf(module)) {}

  DialectOutcome infer(const DialectQuery& query) override {
    const Call* call = query.call.tryAs<Call>();
    if (!call ||
        std::ranges::any_of(call->args(), [](const Expr& argument) { return argument->is<Function>(); }))
      return convert(query);
    types_.clear();
    values_.clear();
    for (const Expr& argument : call->args()) {
      const Type type =
          types_.emplace_back(isLeftOut(*argument) ? Type::variable("left out") : query.typeOf(*argument));
      if (type.contains(TypeKind::Unknown)) return {};
      values_.push_back(type.isTuple() || isSmallTensor(type) ? query.follower.follow(*argument) : nullptr);
    }
    thread_local CallMemo<Remembered> memo;
    const CallMemo<Remembered>::Key key{*call->op, call->attrs, types_, values_};
    if (const Remembered* known = memo.find(key); known && known->opsets == opsets_) return known->outcome;
    DialectOutcome outcome = convert(query);
    memo.keep(key, {opsets_, outcome});
    return outcome;
  }

 private:
  struct Remembered {
    Opsets opsets;
    DialectOutcome outcome;
  };

  /// An initialiser or a `Constant` whose elements are with the weights.
  static std::optional<DialectOutcome> typeOfData(const DialectQuery& query) {
    if (!holdsData(query.call)) return std::nullopt;
    const Call& call = query.call.as<Call>();
    if (std::optional<FormFault> fault = checkCallForm(*call.op, 1, call.attrs))
      return DialectOutcome{.formFault = fault};
    const AttrValue *dtype = call.attrs.find("dtype"), *shape = call.attrs.find("shape");
    const Shape extents = shape ? shape->integers() : Shape();
    if (!dtype) return DialectOutcome{.result = query.typeOf(*call.arg(0))};
    if (!elementCount(extents) || shapePastLimit(extents))
      return DialectOutcome{
          .error = RelationError{Fault::InvalidAttribute, onAttr("shape"), "no tensor has this shape"}};
    return DialectOutcome{.result = Type::tensor(extents, DType::parse(dtype->text()).value_or(kVoid))};
  }

  DialectOutcome convert(const DialectQuery& query) {
    if (std::optional<DialectOutcome> outcome = typeOfData(query)) return *outcome;
    try {
      const Graph graph = graphOfCall(query.call, module_);
      const auto isUnknown = [&](const Port& input) {
        return query.typeOf(*input.source).contains(TypeKind::Unknown);
      };
      if (std::ranges::count_if(graph.inputs, isUnknown) > 0) return {};
      if (!graph.nodes.empty() && query.call.is<Call>()) {
        if (std::optional<DialectOutcome> faulty = checkNode(query, graph.nodes.back())) return *faulty;
      }
      const bool mayCallFunctions = query.call.is<Apply>() || graph.nodes.empty() ||
                                    std::ranges::any_of(graph.nodes.back().attributes, [](const auto& entry) {
                                      return entry.second.graph != nullptr;
                                    });
      if (mayCallFunctions && !functions_) functions_ = localFunctionsOf(module_, Purpose::Expanding);
      static const Model::Functions kNoFunctions;
      return LoneConversion(graph, module_)
          .run(query, {opsets_, mayCallFunctions ? *functions_ : kNoFunctions});
    } catch (const ProgramError& error) {
      const bool isOnAttribute = error.diagnostics.front().code == faultCode(Fault::InvalidAttribute);
      return {.error = RelationError{isOnAttribute ? Fault::InvalidAttribute : Fault::InvalidArgument,
                                     onCall(), error.what()},
              .isUnsupported = !isOnAttribute};
    }
  }

  std::optional<DialectOutcome> checkNode(const DialectQuery& query, const Node& node) const {
    if (refersToCaller(node)) return DialectOutcome();
    const auto opset = opsets_.find(node.domain);
    if (std::optional<FormFault> fault =
            checkForm(query.call.as<Call>(), node, opset == opsets_.end() ? 1 : opset->second))
      return DialectOutcome{.formFault =
                                fault->kind == FormFault::Kind::ValueNotInFile ? std::nullopt : fault};
    std::vector<Type> types;
    for (const Expr& argument : query.call.children())
      types.push_back(argument->is<Function>() ? Type() : query.typeOf(*argument));
    if (std::optional<RelationError> error = checkElementTypes(node, types))
      return DialectOutcome{.error = error};
    return std::nullopt;
  }

  const Module& module_;
  Opsets opsets_;
  std::optional<Model::Functions> functions_;
  std::vector<Type> types_;
  std::vector<const FollowedValue*> values_;
};

}  // namespace

std::unique_ptr<DialectTyper> makeTyper(const Module& module) { return std::make_unique<Typer>(module); }

}  // namespace baton::onnx
