// Matrix products.
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

Value convertEinsum(Layer& layer) {
  // One product of two operands rounds once, but a longer chain is made of several.
  Values operands = layer.inputs();
  for (Value& operand : operands) operand = operands.size() > 2 ? widened(operand) : operand;
  const std::vector<std::string>& equation = layer.attribute("equation").texts;
  const Value result =
      call("einsum", {tupleOf(operands)}, {{"equation", equation.empty() ? "" : equation[0]}});
  return converted(result, layer[0].dtype());
}

Value convertGroupedMatMul(Layer& layer) {
  const Value operands = tupleOf({layer[0], take(layer[1], layer[2], 0)});
  const Value result =
      call("einsum", {operands}, {{"equation", layer.flag("transB") ? "mk,msnk->msn" : "mk,mskn->msn"}});
  return layer.has(3) ? result + take(layer[3], layer[2], 0) : result;
}

/// By elimination with the largest pivot of each column, written out for each row.
Value convertDet(Layer& layer) {
  constexpr int64_t kMaxRows = 64;
  const Value x = layer[0];
  if (!(x.dim(-1) == x.dim(-2) && x.dim(-1) <= kMaxRows).is(1))
    throw Unsupported("only squares of a fixed size up to {} are supported", kMaxRows);
  const Index batch = entries(x.shape(), 0, x.rank() - 2);
  Value rest = reshape(x, {product(batch), x.dim(-1), x.dim(-1)});
  Value result = filled(Operand(1).like(rest), {product(batch), 1, 1});
  for (int64_t size = x.dim(-1).integer(); size > 0; --size) {
    const Value best = reduced("argmax", abs(slice(rest, 2, 0, 1)), {1}),
                isBest = equal(best, positions(layer.builder, size, kInt32, 1));
    const Value pivotRow = reduced("sum", where(isBest, rest, 0), {1}), pivot = slice(pivotRow, 2, 0, 1);
    const Value others = slice(where(isBest, slice(rest, 1, 0, 1), rest), 1, 1, size);
    result = result * where(equal(best, 0), pivot, -pivot);
    rest = slice(others - slice(others, 2, 0, 1) / where(equal(pivot, 0), 1, pivot) * pivotRow, 2, 1, size);
  }
  return reshape(result, batch);
}

}  // namespace

Value convertGemm(Layer& layer) {
  const Value a = layer.flag("transA") && layer[0].rank() > 1 ? moveAxis(layer[0], -1, -2) : layer[0],
              b = layer[1];
  const auto scaled = [](Value x, double factor) {
    return x.dtype().isFloat() || factor == 1 ? x * factor
                                              : converted(converted(x, kFloat64) * factor, x.dtype());
  };
  const Value product = layer.flag("transB") ? matmulTransposed(a, b) : matmul(a, b);
  const Value result = scaled(product, layer.real("alpha", 1));
  const double beta = layer.real("beta", 1);
  return layer.has(2) && beta != 0 ? result + scaled(layer[2], beta) : result;
}

void addProducts(Converters& all) {
  all["Det"] = convertDet;
  all["Einsum"] = convertEinsum;
  all["Gemm"] = convertGemm;
  all["GroupedMatMul"] = convertGroupedMatMul;
  all["MatMul"] = [](Layer& layer) { return matmul(layer[0], layer[1]); };
  keepHalves(all, {"Einsum", "MatMul"});
}

}  // namespace baton::onnx
