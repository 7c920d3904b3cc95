#include "compiler/lower/round_activations.h"

#include "core/analysis/decodings.h"
#include "core/ir/traverse.h"
#include "core/passes/transforms/rules.h"

namespace baton {
namespace {

/// The usual size of a block of weights, and of a block of activations in other runtimes.
constexpr int64_t kBlockSize = 32;

/// The decodings that start from integers.
PointerSet findQuantizedWeights(const Function& function) {
  const std::vector<const ExprNode*> nodes = postOrder(&function);
  const PointerSet decodings = findDecodings(nodes);
  PointerSet quantized;
  for (const ExprNode* node : nodes) {
    if (!decodings.contains(node)) continue;
    for (const Expr& arg : node->children()) {
      const bool isBytes = arg->type().isTensor() && arg->type().dtype().bits == 8;
      if (isBytes || quantized.contains(arg.get())) quantized.insert(node);
    }
  }
  return quantized;
}

/// Whether the call is a matrix product that sums over the last axis of float32 data, not yet rounded.
bool canRound(const Call& call) {
  const bool isTransposed = call.op->findAttr("transpose_a") && call.read().flag("transpose_a");
  return !isTransposed && call.arg(0)->type().dtype() == kFloat32 &&
         !asCallOf(call.arg(0), "qnn.block_dequantize");
}

Expr roundAll(const Function& function, const Module& module, PassContext& /*context*/) {
  const PointerSet quantized = findQuantizedWeights(function);
  const Attrs blocks{{"block_size", kBlockSize}};
  // Several products of one tensor share its rounding.
  PointerMap<Expr> rounded;
  GraphRewriter rewriter(&module);
  return rewriter.run(&function, [&](const Expr& node) -> Expr {
    const Call* product = passes::asCallAmong(node, {"nn.dense", "nn.matmul", "nn.batch_matmul"});
    if (!product || !quantized.contains(product->arg(1).get()) || !canRound(*product)) return {};
    Expr& data = rounded[product->arg(0).get()];
    if (!data) {
      const Expr parts = makeCall("qnn.block_quantize", {product->arg(0)}, blocks);
      data = makeCall("qnn.block_dequantize",
                      {makeProjection(parts, 0), makeProjection(parts, 1), makeScalar(kInt32, 0)}, blocks);
    }
    return withData(*product, data);
  });
}

}  // namespace

Pass roundActivations() {
  return graphPass({"RoundActivations", 0, {}, "Rounds the data of products with quantised weights to int8."},
                   roundAll);
}

}  // namespace baton
