#include "core/passes/rewrite/arithmetic.h"

#include <map>

#include "core/loop/arithmetic.h"
#include "core/loop/walk.h"
#include "core/ops/registry.h"

namespace baton {
namespace {

using loop::Opcode;
using loop::Scalar;

std::string_view operatorFor(Opcode op, DType dtype) {
  static const std::map<Opcode, std::string_view> kNames = {{Opcode::Sub, "subtract"},
                                                            {Opcode::Mul, "multiply"},
                                                            {Opcode::Div, "divide"},
                                                            {Opcode::Rem, "mod"},
                                                            {Opcode::FloorDiv, "floor_divide"},
                                                            {Opcode::FloorMod, "floor_mod"},
                                                            {Opcode::Min, "minimum"},
                                                            {Opcode::Max, "maximum"},
                                                            {Opcode::Pow, "power"},
                                                            {Opcode::And, "bitwise_and"},
                                                            {Opcode::Or, "bitwise_or"},
                                                            {Opcode::Xor, "bitwise_xor"},
                                                            {Opcode::Shl, "left_shift"},
                                                            {Opcode::Shr, "right_shift"},
                                                            {Opcode::Eq, "equal"},
                                                            {Opcode::Ne, "not_equal"},
                                                            {Opcode::Lt, "less"},
                                                            {Opcode::Le, "less_equal"},
                                                            {Opcode::Neg, "negative"},
                                                            {Opcode::Select, "where"},
                                                            {Opcode::Bitcast, "reinterpret"}};
  if (op == Opcode::Not) return dtype.isBool() ? "logical_not" : "bitwise_not";
  return kNames.contains(op) ? kNames.at(op) : loop::opcodeName(op);
}

Expr constantFor(const Scalar& number) {
  const DType dtype = number.dtype();
  return makeConstant(dtype.isFloat() ? Tensor::realScalar(dtype, number.real())
                                      : Tensor::integerScalar(dtype, number.integer()));
}

/// No operator rounds ties to even. Twice the rounded half of a tie is its even neighbour.
Scalar withoutRoundEven(const Scalar& /*before*/, const Scalar& value) {
  if (value.op() != Opcode::RoundEven) return value;
  const Scalar& x = value.operand(0);
  return select(abs(round(x) - x) == 0.5, round(x * 0.5) * 2.0, round(x));
}

}  // namespace

Expr callFor(const Scalar& operation, Exprs operands) {
  const bool converts = operation.op() == Opcode::Cast || operation.op() == Opcode::Bitcast;
  return makeCall(operatorFor(operation.op(), operation.dtype()), std::move(operands),
                  converts ? Attrs{{"dtype", operation.dtype()}} : Attrs());
}

Expr makeElementwise(const std::vector<Elements>& operands, FunctionRef<Scalar(const loop::Index&)> formula) {
  PointerMap<Expr> calls;
  loop::Index elements;
  for (const auto& [tensor, dtype] : operands)
    calls[elements.emplace_back(Scalar::var("x", dtype)).node()] = tensor;
  const auto spelled = [&](const Scalar& value) {
    return value.isConstant() ? constantFor(value) : calls.get(value.node());
  };
  const Scalar result = loop::Rewriter(withoutRoundEven)(formula(elements));
  loop::forEachNode(result, [&](const Scalar& operation) {
    if (operation.op() == Opcode::Var) return;
    Exprs args;
    for (const Scalar& operand : operation.operands()) args.push_back(spelled(operand));
    calls[operation.node()] = callFor(operation, std::move(args));
  });
  return spelled(result);
}

}  // namespace baton
