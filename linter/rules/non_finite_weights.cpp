#include <cstring>
#include <map>
#include <utility>

#include "linter/context.h"

namespace baton::rules {
namespace {

struct Census {
  int64_t nans = 0;
  int64_t positiveInfinities = 0;
  int64_t negativeInfinities = 0;
};

/// Works on the bits, which serves every float format and lets the compiler use vectors.
template <class Bits>
Census countSpecials(const Tensor& tensor, Bits infinity) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  Census census;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    Bits bits;
    std::memcpy(&bits, tensor.data() + i * sizeof(Bits), sizeof(Bits));
    census.nans += static_cast<Bits>(bits & ~kSign) > infinity;
    census.positiveInfinities += bits == infinity;
    census.negativeInfinities += bits == (infinity | kSign);
  }
  return census;
}

Census countSpecials(const Tensor& tensor) {
  if (tensor.dtype() == kFloat64) return countSpecials<uint64_t>(tensor, 0x7FF0000000000000);
  if (tensor.dtype() == kFloat32) return countSpecials<uint32_t>(tensor, 0x7F800000);
  return countSpecials<uint16_t>(tensor, tensor.dtype() == kFloat16 ? 0x7C00 : 0x7F80);
}

/// An editor lints after each key while the weights stay the same, so each is counted once.
Census censusOf(const Tensor& tensor) {
  thread_local std::map<std::weak_ptr<const void>, std::pair<const void*, Census>, std::owner_less<>> known;
  constexpr int64_t kFewElements = 4096;
  constexpr size_t kMostKept = 100'000;
  if (tensor.size() < kFewElements) return countSpecials(tensor.contiguous());
  if (known.size() > kMostKept) known.clear();
  auto& [data, census] = known[tensor.storage()];
  if (std::exchange(data, tensor.data()) != tensor.data()) census = countSpecials(tensor.contiguous());
  return census;
}

PointerSet factorsIn(const LintContext& ctx) {
  const auto multiplies = [](const OpDef& op) {
    return op.fusion == Fusion::Contraction || isOneOf(op.name, {"multiply", "nn.bias_add", "nn.batch_norm"});
  };
  PointerSet factors;
  for (const Call* call : ctx.callsWhere(multiplies, [](const Call&) { return true; })) {
    for (const Expr& arg : call->args()) factors.insert(&ctx.graph.valueOf(*arg));
  }
  return factors;
}

void check(LintContext& ctx) {
  std::optional<PointerSet> factors;
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Constant)) {
    const Type type = node->type();
    const Tensor* value =
        type.isTensor() && type.rank() > 0 && type.dtype().isFloat() ? ctx.constant(node) : nullptr;
    if (!value) continue;
    const Census census = censusOf(*value);
    if (census.negativeInfinities > 0 && !factors) factors = factorsIn(ctx);
    const int64_t infinities =
        census.positiveInfinities + (factors && factors->contains(node) ? census.negativeInfinities : 0);
    if (census.nans + infinities == 0) continue;
    ctx.report(node->range(), "of this constant's {}, {} NaN and {} infinite",
               counted(value->size(), "element"),
               strFormat("{} {}", census.nans, census.nans == 1 ? "is" : "are"), infinities);
  }
}

}  // namespace

Rule non_finite_weights_rule() {
  return {
      .name = "non-finite-weights",
      .group = RuleGroup::Numerics,
      .summary = "A constant tensor holds NaN or infinity.",
      .why =
          "It spreads to every result that depends on it, and usually comes from training that diverged or a "
          "cast that overflowed. Negative infinity counts only in what multiplies, since masks hold it on "
          "purpose. Tensors in the metadata are looked at; weight files are not.",
      .bad = R"(def @main(%x: Tensor[(2), float32]) {
  %x * [1f, nanf]
})",
      .good = R"(def @main(%x: Tensor[(2), float32]) {
  %x * [1f, 2f]
})",
      .check = check,
  };
}

}  // namespace baton::rules
