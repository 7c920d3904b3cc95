// Matrix products, of floats and of integers.
#include "formats/onnx/lower/rules.h"

namespace baton::onnx::lower {
namespace {

Expr transposedIf(Emitter& e, const Expr& x, bool isTransposed) {
  return isTransposed ? e.transpose(x, movingAxis(rankOf(x) - 1, rankOf(x) - 2, rankOf(x))) : x;
}

/// `nn.dense` has no attributes for it, and always transposes its weight.
Expr writeProduct(const Site& s) {
  Emitter& e = s.e;
  const bool isDense = !s.op().findAttr("transpose_a");
  const bool turnsA = !isDense && s.flag("transpose_a"), turnsB = isDense || s.flag("transpose_b");
  const Expr a = transposedIf(e, s[0], turnsA), b = transposedIf(e, s[1], turnsB);
  const DType result = s.type().dtype();
  if (const Exprs zeros = integerZeroPoints(s); !zeros.empty())
    return e.cast(
        e.node("MatMulInteger", {a, b, zeros[0], zeros[1]}, {}, Type::tensor(s.type().shape(), kInt32)),
        result);
  if (s.op().name.starts_with("qnn.") || result.isBool()) return {};
  const bool isUniform = dtypeOf(a) == result && dtypeOf(b) == result;
  if (rankOf(a) == 2 && isUniform && isCommonFloat(result)) {
    // A weight that the program transposes only for this call is taken as it is stored.
    const bool isStoredTurned = turnsB && !asCallOf(s[1], "onnx.Transpose");
    return s.node("Gemm", {a, isStoredTurned ? s[1] : b}, isStoredTurned ? Attrs{{"transB", 1}} : Attrs());
  }
  const DType sum = result.isFloat() && result.bits < 32 && !isUniform ? kFloat32 : result;
  return e.cast(e.matmul(e.cast(a, sum), e.cast(b, sum)), result);
}

}  // namespace

Exprs integerZeroPoints(const Site& s) {
  const DType result = s.type().dtype();
  if (!result.isInteger() || result.bits > 32) return {};
  Exprs zeros;
  for (const size_t side : {0, 1}) {
    const Expr zero = s.call.args().size() > 2 ? s[2 + side] : s.e.scalar(0);
    if (!zeros.emplace_back(narrowZeroPoint(s.e, zero, dtypeOf(s[side])))) return {};
  }
  return zeros;
}

void addProducts(Rules& rules) {
  for (const char* name : {"nn.dense", "nn.matmul", "nn.batch_matmul", "qnn.dense", "qnn.batch_matmul"})
    rules[name] = writeProduct;
}

}  // namespace baton::onnx::lower
