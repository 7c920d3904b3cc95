#include "core/passes/evaluate.h"

#include "core/ir/make.h"
#include "core/ops/lower_graph.h"
#include "core/types/infer.h"

namespace baton {
namespace {

/// Nests the tensors, which it takes from the front, as the type does.
Expr nested(Type type, std::span<const Tensor>& tensors, SourceRange range) {
  if (!type.isTuple()) {
    Expr constant = makeConstant(tensors.front(), range);
    tensors = tensors.subspan(1);
    return constant;
  }
  Exprs fields;
  std::vector<Type> types;
  for (const Type part : type.parts())
    types.push_back(fields.emplace_back(nested(part, tensors, range))->type());
  Expr tuple = makeTuple(std::move(fields), range);
  tuple->setType(Type::tuple(std::move(types)));
  return tuple;
}

}  // namespace

Expr evaluate(const Call& call, loop::Budget& budget) {
  const Tensor* data = call.args().empty() ? nullptr : constantValue(call.arg(0));
  if (data && call.op->view && call.type().isStatic())
    return makeConstant(data->reshaped(call.type().shape()), call.range());
  const LoweredGraph graph = lowerCall(call);
  std::vector<Tensor> args;
  for (const Expr& arg : graph.args) {
    if (!constantValue(arg)) return {};
    args.push_back(*constantValue(arg));
  }
  const std::optional<std::vector<Tensor>> results = loop::interpret(graph.kernel, args, budget);
  if (!results) return {};
  std::span<const Tensor> tensors = *results;
  return nested(call.type(), tensors, call.range());
}

Expr evaluate(const Expr& call) {
  loop::Budget unlimited;
  return evaluate(typed(call)->as<Call>(), unlimited);
}

}  // namespace baton
