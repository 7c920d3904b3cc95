#include "formats/onnx/verbatim/text.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/calls.h"
#include "core/syntax/lexical.h"
#include "core/text/metadata/metadata_writer.h"
#include "core/text/printer.h"
#include "core/types/followed_values.h"
#include "formats/onnx/expand/layer.h"
#include "formats/onnx/read/node_order.h"
#include "formats/onnx/verbatim/details.h"
#include "formats/onnx/verbatim/operators.h"
#include "formats/onnx/write/encode.h"
#include "formatter/formatter.h"

namespace baton::onnx {
namespace {

using Words = std::vector<std::string>;
using Names = std::unordered_set<std::string_view>;

std::string local(std::string_view name) { return spellName('%', name); }

std::string attributeName(const std::string& name) {
  const bool isReserved = name == kOutputCount || name == kIdentity || name.starts_with(kAttributeEscape);
  const std::string own = isReserved ? strFormat("{}{}", kAttributeEscape, name) : name;
  return isIdentifier(own) ? own : quote(own);
}

std::string globalName(const Model::FunctionKey& key) {
  return spellName('@', key.second.empty() ? key.first : key.first + "." + key.second);
}

bool hasLearnedParameters(std::string_view op) {
  return op.find("Conv") != op.npos || op.find("Normalization") != op.npos || op.find("MatMul") != op.npos ||
         isOneOf(op, {"Gemm", "PRelu", "LSTM", "GRU", "RNN"});
}

Type typeOfStored(const StoredTensor& stored) { return Type::tensor(stored.shape, stored.type.spelling()); }

/// A type can depend on such a tensor, which therefore stands in the text.
bool isSmall(const StoredTensor& stored) {
  return stored.type.isComputable() && isSmallTensor(typeOfStored(stored)) &&
         (stored.shape.size() <= 1 || !stored.type.dtype.isFloat());
}

class TextWriter {
 public:
  TextWriter(const Model& model, const ShownInputs& inputs) : model_(model), inputs_(inputs) {
    noteNames(model.graph);
    for (const Port& port : model.graph.inputs) {
      const Type type = typeOfInput(port);
      // A damaged model may have two inputs of one name, and so of one type.
      if (!type.isTensor() || !port.shape || std::ssize(*port.shape) != type.rank()) continue;
      for (int axis = 0; axis < type.rank(); ++axis)
        extents_.try_emplace((*port.shape)[axis].name, Extent::ofDim(type.shape()[axis]));
    }
    extents_.erase("");
  }

  VerbatimText write() {
    std::vector<Port> shown;
    std::unordered_set<std::string> stored;
    for (const StoredTensor& tensor : model_.graph.initializers) stored.insert(tensor.name);
    for (const Port& port : model_.graph.inputs) {
      if (stored.contains(port.name)) continue;
      addParameter(port.name, typeOfInput(port));
      shown.push_back(portOf(port.name, typeOfInput(port)));
    }
    const std::string body = block(model_.graph, true);
    addAttributesOfModel(std::move(shown));
    std::string text = strFormat("#[version = \"0.0.5\"]\ndef @main({}) {}\n", join(parameters_), body);
    for (const auto* entry : inOrder(model_.functions))
      text += "\n" + function(entry->first, entry->second) + "\n";
    // A name may be too odd for the grammar, and that should show as an error in its place.
    text = formatTree(SyntaxTree(text), {.beforeMetadata = true}).value_or(text);
    if (text.ends_with("\n\n")) text.pop_back();
    metadata_.appendSection(text, [] {});
    return {std::move(text), std::move(weights_)};
  }

 private:
  void noteNames(const Graph& graph) {
    for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs, &graph.values}) {
      for (const Port& port : *ports) declared_.try_emplace(port.name, &port);
    }
    for (const StoredTensor& stored : graph.initializers) taken_.insert(stored.name);
    for (const Port& port : graph.inputs) taken_.insert(port.name);
    for (const Node& node : graph.nodes) {
      taken_.insert(node.outputs.begin(), node.outputs.end());
      if (hasLearnedParameters(node.op)) learned_.insert(node.inputs.begin(), node.inputs.end());
      for (const auto& entry : node.attributes) {
        if (entry.second.graph) noteNames(*entry.second.graph);
      }
    }
  }

  Type typeOfInput(const Port& port) const {
    return inputs_.types.contains(port.name) ? inputs_.types.at(port.name) : Type();
  }

  Type declaredType(const Port& port) const {
    return typeOfPort(port, [&](size_t axis) {
      const auto found = port.shape ? extents_.find((*port.shape)[axis].name) : extents_.end();
      return found == extents_.end() ? Extent::unknown() : found->second;
    });
  }

  static std::string binder(std::string_view name, Type type) {
    return type ? strFormat("{}: {}", local(name), printType(type)) : local(name);
  }
  void addParameter(const std::string& name, Type type) { parameters_.push_back(binder(name, type)); }

  /// Makes the tensor a weight under a name of its own, and gives the arguments that say so.
  std::string asWeight(const std::string& owner, const StoredTensor& stored) {
    std::string name = owner + ".data";
    for (int number = 2; !taken_.insert(name).second; ++number) name = strFormat("{}.data_{}", owner, number);
    const Tensor& weight = weights_[name] =
        stored.type.isComputable() ? stored.value().value_or(Tensor()) : stored.bytes;
    addParameter(name, Type::of(weight));
    if (stored.type.isComputable()) return local(name);
    return strFormat("{}, dtype={}, shape=[{}]", local(name), quote(stored.type.spelling().str()),
                     join(stored.shape));
  }

  std::string spell(const Attribute& attribute, bool isKindKnown) {
    return spellAttribute(attribute, isKindKnown, [&](const Tensor& tensor) {
      return metadata_.add(&attribute, [tensor] { return tensor; });
    });
  }

  /// Its `let`, or nothing if it is a parameter of its own name.
  std::string initializer(const StoredTensor& stored, bool isMain) {
    const bool isLearned =
        stored.type.dtype.isFloat() && !stored.shape.empty() && learned_.contains(stored.name);
    const bool isDefault = isMain && inputs_.defaults.contains(stored.name),
               isShown = isSmall(stored) && !isLearned && !isDefault;
    // The safetensors format keeps this key for itself.
    if (isMain && !isShown && stored.type.isComputable() && stored.name != "__metadata__") {
      const Tensor& weight = weights_[stored.name] = stored.value().value_or(Tensor());
      addParameter(stored.name, isDefault && inputs_.types.contains(stored.name)
                                    ? inputs_.types.at(stored.name)
                                    : Type::of(weight));
      return "";
    }
    std::optional<std::string> value =
        isShown ? spellLiteral(stored.value().value_or(Tensor())) : std::nullopt;
    if (!value) {
      const bool isSpelled = isShown || isInFunction_;
      value = strFormat("{}{}({})", kDialectPrefix, kInitializer,
                        isSpelled ? "value=" + spell(spelledOnce_.emplace_back(Attribute{
                                                         .tensor = stored, .kind = Attribute::Kind::Tensor}),
                                                     true)
                                  : asWeight(stored.name, stored));
    }
    return strFormat("let {} = {};\n", local(stored.name), *value);
  }

  /// A small initialiser is bound just before the first node that reads it.
  std::string block(const Graph& graph, bool isMain) {
    std::unordered_map<std::string_view, std::string> waiting;
    for (const StoredTensor& stored : graph.initializers) {
      if (!waiting.contains(stored.name)) waiting[stored.name] = initializer(stored, isMain);
    }
    std::string text = "{\n";
    const auto bind = [&](const std::string& name) {
      if (const auto found = waiting.find(name); found != waiting.end())
        text += std::exchange(found->second, "");
    };
    for (const Node* node : sortedNodes(graph)) {
      forEachUse(*node, bind);
      text += statement(*node);
    }
    for (const StoredTensor& stored : graph.initializers) bind(stored.name);
    Words results;
    for (const Port& port : graph.outputs) results.push_back(local(port.name));
    return text + (results.size() == 1 ? results[0] : "(" + join(results) + ")") + "\n}";
  }

  std::string subgraph(const std::string& role, const Graph& graph, bool statesTypes) {
    Words parameters;
    Names stored;
    for (const StoredTensor& tensor : graph.initializers) stored.insert(tensor.name);
    for (const Port& port : graph.inputs) {
      if (!stored.contains(port.name))
        parameters.push_back(binder(port.name, statesTypes ? declaredType(port) : Type()));
    }
    parameters.push_back(strFormat("{}={}", kRole, quote(role)));
    parameters.push_back(strFormat("{}={}", kGraphName, quote(graph.name)));
    return strFormat("fn ({}) {}", join(parameters), block(graph, false));
  }

  /// Whether inference may fail to type the node, which then takes what the file declares.
  bool needsDeclaredType(const Node& node) const {
    const auto isForeign = [&](const std::string& name) {
      return declared_.contains(name) && declared_.at(name)->hasTensors &&
             declared_.at(name)->type.dtype.isVoid();
    };
    return !isInFunction_ &&
           ((!converters().contains(node.op) && !isCallOfFunction(node)) ||
            std::ranges::any_of(node.inputs, isForeign) || std::ranges::any_of(node.outputs, isForeign));
  }
  bool isCallOfFunction(const Node& node) const {
    return model_.functions.contains({node.op, node.overload});
  }

  std::string comment(const Node& node) const {
    std::vector<Type> types;
    for (const std::string& name : needsDeclaredType(node) ? node.outputs : Words()) {
      types.push_back(name.empty()               ? Type::tuple({})
                      : declared_.contains(name) ? declaredType(*declared_.at(name))
                                                 : Type());
    }
    std::string text;
    if (!types.empty() && std::ranges::count(types, Type()) == 0)
      text = strFormat(" ty={}", printType(types.size() == 1 ? types[0] : Type::tuple(types)));
    // The reader takes numbers after two colons for a line and a column.
    if (const std::string label = labelOf(node); !label.empty())
      text += " span=" + label + (std::ranges::count(label, ':') > 1 ? ":0:0" : "");
    return text.empty() ? "" : " /*" + text + " */";
  }

  /// The operator's name. What that cannot say goes into `identity`.
  std::string callee(const Node& node, Words& identity) const {
    if (isCallOfFunction(node)) return globalName({node.op, node.overload});
    if (!node.overload.empty()) identity.push_back("overload=" + quote(node.overload));
    const bool isPlain = isIdentifier(node.op) && node.opType().find('.') == std::string_view::npos &&
                         !node.opType().empty() && !isOneOf(node.op, {kInitializer, kOddOperator});
    if (!isPlain)
      identity.push_back(strFormat("op_type={}, domain={}", quote(node.opType()), quote(node.domain)));
    return strFormat("{}{}", kDialectPrefix, isPlain ? node.op : kOddOperator);
  }

  std::string call(const Node& node) {
    Words arguments, settings, identity;
    for (const std::string& name : node.inputs) arguments.push_back(name.empty() ? "()" : local(name));
    const Signature* signature = isCallOfFunction(node) ? nullptr : findSignature(node.op);
    for (const auto* entry : inOrder(node.attributes)) {
      const auto& [name, attribute] = *entry;
      const bool isLargeConstant = node.op == "Constant" && name == "value" && node.inputs.empty() &&
                                   node.outputs.size() == 1 && !isInFunction_ && attribute.tensor &&
                                   attribute.tensor->type.isComputable() &&
                                   elementCount(attribute.tensor->shape) > kMaxFollowedElements;
      if (attribute.graph) {
        arguments.push_back(subgraph(name, *attribute.graph, !converters().contains(node.op)));
      } else if (isLargeConstant) {
        arguments.push_back(asWeight(node.outputs[0], *attribute.tensor));
      } else {
        const Signature::Setting* setting = signature ? signature->findAttribute(name) : nullptr;
        settings.push_back(attributeName(name) + "=" +
                           spell(attribute, setting && setting->kind == attribute.kind));
      }
    }
    const std::string name = callee(node, identity);
    if (node.outputs.size() != 1) settings.push_back(strFormat("{}={}", kOutputCount, node.outputs.size()));
    if (!identity.empty()) settings.push_back(strFormat("{}={{{}}}", kIdentity, join(identity)));
    arguments.insert(arguments.end(), settings.begin(), settings.end());
    return strFormat("{}({}){}", name, join(arguments), comment(node));
  }

  std::string statement(const Node& node) {
    if (std::ranges::all_of(node.outputs, &std::string::empty)) return call(node) + ";\n";
    if (node.outputs.size() == 1) return strFormat("let {} = {};\n", local(node.outputs[0]), call(node));
    const std::string value = call(node);
    const size_t number = tupleCount_++;
    std::string text = strFormat("%{} = {};\n", number, value);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty())
        text += strFormat("let {} = %{}.{};\n", local(node.outputs[i]), number, i);
    }
    return text;
  }

  std::string function(const Model::FunctionKey& key, const LocalFunction& function) {
    isInFunction_ = true;
    tupleCount_ = 0;
    Words parameters, names, defaults;
    for (const Port& port : function.body.inputs) parameters.push_back(local(port.name));
    for (const std::string& name : function.attributes) names.push_back(quote(name));
    for (const auto* entry : inOrder(function.defaults))
      defaults.push_back(quote(entry->first) + "=" + spell(entry->second, false));
    parameters.push_back(strFormat("{}={}", kFunctionDomain, quote(function.domain)));
    if (!key.second.empty()) parameters.push_back("overload=" + quote(key.second));
    parameters.push_back(strFormat("{}={}", kOpsets, spellOpsets(function.opsets)));
    if (!names.empty()) parameters.push_back(strFormat("attribute_names=[{}]", join(names)));
    if (!defaults.empty()) parameters.push_back(strFormat("defaults={{{}}}", join(defaults)));
    return strFormat("def {}({}) {}", globalName(key), join(parameters), block(function.body, false));
  }

  void addAttributesOfModel(std::vector<Port> shown) {
    const auto add = [&](std::string_view name, const std::string& value) {
      parameters_.push_back(strFormat("{}={}", name, value));
    };
    add(kOpsets, spellOpsets(model_.opsets));
    add(kIrVersion, std::to_string(model_.irVersion));
    add(kGraphName, quote(model_.graph.name));
    for (const auto& [name, text] : model_.descriptions) add(name, quote(text));
    Words entries;
    for (const auto& [key, value] : model_.metadata) entries.push_back(quote(key) + "=" + quote(value));
    if (!entries.empty()) add(kMetadata, "{" + join(entries) + "}");
    const auto outline = std::make_shared<std::string>(encodeOutline(outlineOf(model_, std::move(shown))));
    add(kDetails, metadata_.add(&model_, [outline] {
      return Tensor(kUInt8, {std::ssize(*outline)}, std::shared_ptr<const void>(outline, outline->data()));
    }));
  }

  const Model& model_;
  const ShownInputs& inputs_;
  /// The text's extent for each name of a dimension in the file's inputs.
  std::unordered_map<std::string, Extent> extents_;
  std::unordered_map<std::string_view, const Port*> declared_;
  std::unordered_set<std::string> taken_;
  Names learned_;
  Words parameters_;
  NamedTensors weights_;
  MetadataWriter metadata_;
  /// The metadata tells tensors apart by the addresses of their attributes.
  std::deque<Attribute> spelledOnce_;
  size_t tupleCount_ = 0;
  bool isInFunction_ = false;
};

}  // namespace

VerbatimText verbatimText(const Model& model, const ShownInputs& inputs) {
  return TextWriter(model, inputs).write();
}

}  // namespace baton::onnx
