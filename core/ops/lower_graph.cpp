#include "core/ops/lower_graph.h"

#include <algorithm>
#include <map>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/loop/walk.h"
#include "core/ops/lowering.h"

namespace baton {
namespace {

class GraphLowering {
 public:
  explicit GraphLowering(KnownShapes known) : known_(std::move(known)) {}

  LoweredGraph lower(const Expr& root, FunctionRef<bool(const ExprNode&)> isInput) {
    const auto isInside = [&](const ExprNode& node) { return !node.is<Constant>() && !isInput(node); };
    std::vector<const ExprNode*> nodes = postOrder(root, isInside);
    // An input's extents are variables, which suit every equal extent better than an expression does.
    std::stable_partition(nodes.begin(), nodes.end(), [&](const ExprNode* node) { return !isInside(*node); });
    for (const ExprNode* node : nodes) {
      shapes_ = known_ ? known_(*node) : std::vector<Index>();
      nextTensor_ = 0;
      Lowered value = isInside(*node) ? lowerNode(*node) : addInput(node, node->type());
      values_[node] = std::move(value);
    }
    for (const Buffer& param : graph_.kernel.params) taken_.insert(param.node());
    const Lowered& value = values_[root.get()];
    graph_.kernel.returnsTuple = value.isTuple();
    addResults(value);
    refreshParams(graph_);
    return std::move(graph_);
  }

 private:
  Lowered lowerNode(const ExprNode& node) {
    Lowered children;
    for (const Expr& child : node.children()) children.fields.push_back(values_[child.get()]);
    if (node.is<Tuple>()) return children;
    if (const auto* projection = node.tryAs<Projection>())
      return children.fields[0].fields.at(projection->index);
    const Call& call = node.as<Call>();
    return Lowering::lowerCall(graph_.kernel.body, *call.op, std::move(children.fields), call.attrs,
                               call.range(), [&](size_t tensor, size_t axis, const Scalar& extent) {
                                 const bool isFixed =
                                     tensor < shapes_.size() && shapes_[tensor].at(axis).isConstant();
                                 return isFixed ? shapes_[tensor][axis] : shared(tensor, axis, extent);
                               });
  }

  /// The kernel's first extent that equals this one of the current node.
  Scalar shared(size_t tensor, size_t axis, const Scalar& extent) {
    const loop::Node* key = tensor < shapes_.size() ? shapes_[tensor].at(axis).node() : nullptr;
    if (key && extents_.insert(key)) extents_[key] = extent;
    return key ? extents_[key] : extent;
  }

  Lowered addInput(const Expr& input, Type type) {
    const size_t tensor = type.isTuple() ? 0 : nextTensor_++;
    if (const Tensor* value = constantValue(input); value && value->dtype().isComputable())
      return Buffer(*value);
    if (type.isTuple()) {
      Lowered tuple;
      for (size_t i = 0; i < type.parts().size(); ++i) {
        const Expr field =
            input->is<Tuple>() ? input->children()[i] : makeProjection(input, i, input->range());
        if (!field->type()) field->setType(type.parts()[i]);
        tuple.fields.push_back(addInput(field, type.parts()[i]));
      }
      return tuple;
    }
    if (!type.isTensor() || !type.dtype().isComputable()) {
      throw ProgramError("cannot-compile", strFormat("a value of type `{}` cannot be computed with", type),
                         input->range());
    }
    Index shape;
    for (const int64_t dim : type.shape())
      shape.push_back(dim >= 0 ? dim : shared(tensor, shape.size(), extentFor(dim)));
    graph_.args.push_back(input);
    return graph_.kernel.params.emplace_back("x", type.dtype(), std::move(shape));
  }

  Scalar extentFor(int64_t dim) {
    if (dim == kAnyDim) return Scalar::var("n");
    return symbols_.try_emplace(dim, Scalar::var("n")).first->second;
  }

  void addResults(const Lowered& value) {
    for (const Lowered& field : value.fields) addResults(field);
    if (value.isTuple()) return;
    Buffer buffer = value.buffer;
    if (buffer.contents() || buffer.scope() != loop::Scope::Global || !taken_.insert(buffer.node())) {
      buffer = loop::Builder(graph_.kernel.body)
                   .compute(buffer.shape(), [&](const Index& at) { return value.buffer.at(at); }, "out");
    }
    graph_.kernel.results.push_back(buffer);
  }

  KnownShapes known_;
  /// What is known of the node that is being lowered, and which of its tensors is the next input.
  std::vector<Index> shapes_;
  size_t nextTensor_ = 0;
  PointerMap<Scalar> extents_;
  LoweredGraph graph_;
  PointerMap<Lowered> values_;
  std::map<int64_t, Scalar> symbols_;
  /// Buffers that cannot also be a result.
  PointerSet taken_;
};

}  // namespace

LoweredGraph lowerGraph(const Expr& root, FunctionRef<bool(const ExprNode&)> isInput, KnownShapes known) {
  return GraphLowering(std::move(known)).lower(root, isInput);
}

LoweredGraph lowerCall(const Call& call) {
  return lowerGraph(&call, [&](const ExprNode& node) { return &node != &call; });
}

void refreshParams(LoweredGraph& graph) {
  PointerMap<Expr> argOf;
  for (size_t i = 0; i < graph.args.size(); ++i) argOf[graph.kernel.params[i].node()] = graph.args[i];
  std::vector<Buffer> params;
  Exprs args;
  PointerSet kept;
  const auto keep = [&](const Buffer& buffer) {
    const Expr* arg = argOf.find(buffer.node());
    if ((!arg && !buffer.contents()) || !kept.insert(buffer.node())) return;
    params.push_back(buffer);
    args.push_back(arg ? *arg : makeConstant(*buffer.contents()));
  };
  loop::forEachNode(graph.kernel.body, [&](const Scalar& part) {
    if (part.op() == Opcode::Load) keep(part.node()->buffer);
  });
  for (const Buffer& param : graph.kernel.params) {
    if (!param.isStatic()) keep(param);
  }
  graph.kernel.params = std::move(params);
  graph.args = std::move(args);
}

}  // namespace baton
