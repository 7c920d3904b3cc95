#include "compiler/lower/long_sums.h"

#include "compiler/schedule/contraction.h"

namespace baton {

void widenLongSums(loop::Kernel& kernel) {
  constexpr int64_t kMostTerms = 1 << 16;
  kernel.body = loop::Rewriter([](const loop::Scalar& /*before*/, const loop::Scalar& sum) {
    if (sum.op() != loop::Opcode::Reduce || sum.dtype() != kFloat32 ||
        sum.node()->combiner != loop::Opcode::Add)
      return sum;
    const int64_t terms = product(reduceExtents(sum)).known().value_or(0);
    if (terms <= kMostTerms || schedule::isProductSum(sum)) return sum;
    loop::Index operands = sum.node()->operands;
    operands[0] = cast(kFloat64, operands[0]);
    return cast(kFloat32, withOperands(sum, operands));
  })(kernel.body);
}

}  // namespace baton
