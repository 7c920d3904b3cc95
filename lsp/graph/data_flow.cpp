#include "lsp/graph/data_flow.h"

#include "core/ir/literals.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/ops/dialect_operators.h"
#include "core/support/split.h"
#include "formats/onnx/verbatim/forms.h"

namespace baton::lsp {
namespace {

constexpr int64_t kMostSpelledElements = 8;

bool isFused(const ExprNode& node) {
  const Function* function = node.tryAs<Function>();
  return function && (function->attrs.isSet("Primitive") || function->attrs.find("Composite") ||
                      function->attrs.find("Compiler"));
}

/// A callee that is part of its call's label, so that it needs no box.
bool isPlainCallee(const ExprNode& node) {
  return node.is<Global>() || node.is<Constructor>() || node.is<OpRef>() || isFused(node);
}

std::string operatorsOf(const ExprNode& function) {
  std::vector<std::string_view> names;
  for (const ExprNode* node : postOrder(&function)) {
    if (node->is<Call>()) names.push_back(node->as<Call>().op->name);
  }
  return join(names, " + ");
}

std::string labelOf(const ExprNode& node) {
  switch (node.kind()) {
    case ExprKind::Var:
      return '%' + node.as<Var>().name;
    case ExprKind::Global:
      return '@' + node.as<Global>().name.str();
    case ExprKind::Constant: {
      const std::string name = node.as<Constant>().data->metaName();
      if (!name.empty()) return name;
      const Tensor& value = *node.as<Constant>().value();
      const std::optional<std::string> literal = value.rank() == 0 ? spellScalar(value) : std::nullopt;
      if (literal || value.size() > kMostSpelledElements) return literal.value_or("constant");
      return onnx::spellLiteral(value).value_or("constant");
    }
    case ExprKind::OpRef:
      return std::string(node.as<OpRef>().op->name);
    case ExprKind::Constructor:
      return node.as<Constructor>().name.str();
    case ExprKind::Call:
      return std::string(node.as<Call>().op->name);
    case ExprKind::Apply:
      return isPlainCallee(*node.as<Apply>().callee()) ? labelOf(*node.as<Apply>().callee()) : "call";
    case ExprKind::Tuple:
      return "tuple";
    case ExprKind::Projection:
      return strFormat("field {}", node.as<Projection>().index);
    case ExprKind::If:
      return "if";
    case ExprKind::Match:
      return "match";
    case ExprKind::RefCreate:
      return "ref";
    case ExprKind::RefRead:
      return "ref_read";
    case ExprKind::RefWrite:
      return "ref_write";
    case ExprKind::Function:
      return isFused(node) ? operatorsOf(node) : "fn";
    default:
      return "error";
  }
}

std::string_view kindOf(const ExprNode& node) {
  if (node.is<Var>()) return "input";
  if (node.is<Constant>()) return "constant";
  return node.is<Call>() || node.is<Apply>() ? "call" : "structure";
}

/// In the order in which they decide the family of a fused function.
constexpr std::string_view kFamilies[] = {"product",    "pooling",    "reduction", "quantisation",
                                          "activation", "arithmetic", "shape",     "other"};

/// An ONNX operator has no traits until it is expanded, but its name tells enough for a colour.
std::string_view familyOfNode(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"pooling", "Pool"},
      {"product", "Conv MatMul Gemm Einsum Attention LSTM GRU RNN"},
      {"quantisation", "Quantize Dequantize"},
      {"activation", "Relu Elu Gelu Selu Celu Sigmoid Tanh Clip Erf Swish Mish Softmax Softplus"},
      {"reduction", "Reduce Norm ArgM TopK CumSum"},
      {"shape",
       "Shape Reshape Transpose Squeeze Unsqueeze Flatten Concat Split Slice Gather Scatter Expand Tile Pad "
       "Resize Identity"},
      {"arithmetic",
       "Add Sub Mul Div Pow Sqrt Exp Log Neg Abs Min Max Sum Mean Cast Where Equal Less Greater Not And Sin "
       "Cos Reciprocal"}};
  for (const auto& [family, words] : kWords) {
    for (const std::string& word : splitText(words, ' ')) {
      if (name.find(word) != std::string_view::npos) return family;
    }
  }
  return "other";
}

std::string_view familyOf(const OpDef& op) {
  if (isExpanded(op)) return familyOfNode(op.name);
  constexpr std::string_view kActivations[] = {"relu", "sigmoid", "tanh",  "clip",
                                               "erf",  "gelu",    "swish", "softmax"};
  const auto mentions = [&](std::string_view word) { return op.name.find(word) != std::string_view::npos; };
  if (op.role == FusionRole::Pooling || mentions("pool")) return "pooling";
  if (op.fusion == Fusion::Contraction) return "product";
  if (mentions("quantize")) return "quantisation";
  if (std::any_of(std::begin(kActivations), std::end(kActivations), mentions)) return "activation";
  if (op.fusion == Fusion::Reduction || mentions("norm")) return "reduction";
  if (op.view || op.fusion == Fusion::Injective) return "shape";
  return op.fusion == Fusion::Opaque ? "other" : "arithmetic";
}

class FlowBuilder {
 public:
  explicit FlowBuilder(const Module& module) : module_(module) {}

  std::vector<FlowNode> build(const Function& function, Exprs roots) {
    roots.insert(roots.begin(), function.body());
    const std::vector<const ExprNode*> nodes =
        postOrder(roots, [](const ExprNode& node) { return !isFused(node); });
    for (const ExprNode* node : nodes) {
      if (node->is<Let>() && !node->as<Let>().value()->is<Function>())
        values_[&node->as<Let>().var()] = node->as<Let>().value().get();
    }
    for (const ExprNode* node : nodes) {
      if (node->is<Let>()) {
        values_[node] = resolve(node->as<Let>().body().get());
      } else if (!node->children().empty() && !isFused(*node)) {
        addWithInputs(*node);
      }
    }
    boxOf(function.body().get());
    for (const Expr& parameter : function.params()) boxOf(parameter.get());
    return std::move(boxes_);
  }

 private:
  /// Looks through `let`s, remembering the answer so that chains of them take linear time.
  const ExprNode* resolve(const ExprNode* node) {
    const ExprNode* value = node;
    while (values_.get(value)) value = values_.get(value);
    while (node != value) node = std::exchange(values_[node], value);
    return value;
  }

  /// Leaves get their boxes when first used, which puts each weight beside its layer.
  uint32_t boxOf(const ExprNode* node) {
    node = resolve(node);
    if (const uint32_t* known = positions_.find(node)) return *known;
    boxes_.push_back({node, kindOf(*node), labelOf(*node)});
    return positions_[node] = boxes_.size() - 1;
  }

  void addWithInputs(const ExprNode& node) {
    std::vector<uint32_t> inputs;
    for (size_t at = 0; at < node.children().size(); ++at) {
      const ExprNode& child = *node.children()[at];
      if (!isBinder(node, at) && !(at == 0 && node.is<Apply>() && isPlainCallee(child)))
        inputs.push_back(boxOf(&child));
    }
    const uint32_t box = boxOf(&node);
    boxes_[box].inputs = std::move(inputs);
    if (!node.is<Apply>()) return;
    const ExprNode* callee = node.as<Apply>().callee().get();
    if (callee->is<Global>()) callee = module_.find(callee->as<Global>().name);
    if (callee && isFused(*callee)) boxes_[box].callee = &callee->as<Function>();
  }

  const Module& module_;
  std::vector<FlowNode> boxes_;
  PointerMap<uint32_t> positions_;
  /// What a `let` or its variable stands for. A variable bound to a function keeps a box, as it may recur.
  PointerMap<const ExprNode*> values_;
};

}  // namespace

std::string_view familyOf(const FlowNode& call) {
  if (call.node->is<Call>()) return familyOf(*call.node->as<Call>().op);
  const auto* chosen = std::end(kFamilies) - 1;
  if (!call.callee) return *chosen;
  for (const ExprNode* node : postOrder(call.callee)) {
    if (node->is<Call>()) chosen = std::find(std::begin(kFamilies), chosen, familyOf(*node->as<Call>().op));
  }
  return *chosen;
}

std::vector<FlowNode> dataFlowOf(const Module& module, Symbol function) {
  const std::span<const Expr> unused = module.source->unusedBindings(function);
  return FlowBuilder(module).build(*module.findFunction(function), {unused.begin(), unused.end()});
}

}  // namespace baton::lsp
