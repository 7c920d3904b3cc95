#include "core/ops/lower_graph.h"

#include <map>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/loop/walk.h"
#include "core/ops/lowering.h"

namespace baton {
namespace {

class GraphLowering {
 public:
  LoweredGraph lower(const Expr& root, FunctionRef<bool(const ExprNode&)> isInput) {
    const auto isInside = [&](const ExprNode& node) { return !node.is<Constant>() && !isInput(node); };
    for (const ExprNode* node : postOrder(root, isInside)) {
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
                               call.range());
  }

  Lowered addInput(const Expr& input, Type type) {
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
    for (const int64_t dim : type.shape()) shape.push_back(extentFor(dim));
    graph_.args.push_back(input);
    return graph_.kernel.params.emplace_back("x", type.dtype(), std::move(shape));
  }

  Scalar extentFor(int64_t dim) {
    if (dim >= 0) return dim;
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

  LoweredGraph graph_;
  PointerMap<Lowered> values_;
  std::map<int64_t, Scalar> symbols_;
  /// Buffers that cannot also be a result.
  PointerSet taken_;
};

}  // namespace

LoweredGraph lowerGraph(const Expr& root, FunctionRef<bool(const ExprNode&)> isInput) {
  return GraphLowering().lower(root, isInput);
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
