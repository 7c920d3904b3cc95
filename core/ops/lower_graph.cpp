#include "core/ops/lower_graph.h"

#include <algorithm>
#include <unordered_map>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/loop/symbolic_extents.h"
#include "core/loop/walk.h"
#include "core/ops/lowering.h"

namespace baton {
namespace {

/// The scalars that stand for the extents of types within one kernel.
class KernelExtents {
 public:
  /// The variable for an extent of an input.
  Scalar variableFor(Extent extent) {
    if (extent.isConstant()) return extent.constant();
    const auto known = scalars_.find(extent);
    return known != scalars_.end() ? known->second : add(extent, Scalar::var("n"));
  }

  /// The best way to write an extent of a result: as an earlier one, or as a formula in earlier ones.
  Scalar choose(Extent extent, const Scalar& computed) {
    if (extent.isConstant()) return extent.constant();
    if (const auto known = scalars_.find(extent); known != scalars_.end()) return known->second;
    bindings_.learn(std::exchange(unlearned_, {}));
    const Extent formula = bindings_.valueOf(extent);
    if (formula.isUnknown()) return add(extent, computed);
    return scalars_[extent] = loop::computeExtent(formula, [&](Extent name) { return scalars_.at(name); });
  }

 private:
  Scalar add(Extent extent, const Scalar& scalar) {
    if (extent.isUnknown()) return scalar;
    const Extent standIn = Extent::anonymous(std::ssize(scalars_));
    unlearned_.push_back({extent, standIn});
    scalars_[standIn] = scalar;
    return scalars_[extent] = scalar;
  }

  std::unordered_map<Extent, Scalar> scalars_;
  /// The names in types, in terms of anonymous names that stand for scalars.
  ExtentBindings bindings_{ExtentBindings::Products::Opaque};
  std::vector<ExtentMatch> unlearned_;
};

class GraphLowering {
 public:
  LoweredGraph lower(const Expr& root, FunctionRef<bool(const ExprNode&)> isInput) {
    const auto isInside = [&](const ExprNode& node) { return !node.is<Constant>() && !isInput(node); };
    std::vector<const ExprNode*> nodes = postOrder(root, isInside);
    // An input's extents are variables, which suit every equal extent better than an expression does.
    std::stable_partition(nodes.begin(), nodes.end(), [&](const ExprNode* node) { return !isInside(*node); });
    for (const ExprNode* node : nodes) {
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
    const std::vector<Type> results = flattenTuple(call.type());
    const auto choose = [&](size_t result, size_t axis, const Scalar& computed) {
      const bool isTyped = result < results.size() && results[result].isTensor();
      return isTyped ? extents_.choose(extentAt(results[result], static_cast<int>(axis)), computed)
                     : computed;
    };
    return Lowering::lowerCall(graph_.kernel.body, *call.op, std::move(children.fields), call.attrs,
                               call.range(), choose);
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
    for (const int64_t dim : type.shape()) shape.push_back(extents_.variableFor(Extent::ofDim(dim)));
    graph_.args.push_back(input);
    return graph_.kernel.params.emplace_back("x", type.dtype(), std::move(shape));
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

  KernelExtents extents_;
  LoweredGraph graph_;
  PointerMap<Lowered> values_;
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
