#include "compiler/schedule/gpu/compensation.h"

namespace baton::gpu {

bool needsCompensation(Opcode combiner, DType dtype, int64_t additions) {
  return combiner == Opcode::Add && dtype == kFloat32 && additions > tuning::kMostPlainAdditions;
}

Compensation::Compensation(Grid& grid, Buffer totals, Opcode combiner, const Scalar& additions)
    : builder_(grid.builder), totals_(std::move(totals)) {
  if (!needsCompensation(combiner, totals_.dtype(), grid.simplifier.bounds(additions).high)) return;
  carried_ = builder_.allocate(totals_.shape(), totals_.dtype(), "carried", Scope::Local);
  forEachTotal([&](const Index& at) { builder_.store(carried_, at, 0); });
}

void Compensation::carry() {
  forEachTotal([&](const Index& at) {
    const Scalar before = builder_.let(carried_.at(at));
    const Scalar recent = builder_.let(totals_.at(at));
    const Scalar after = builder_.let(before + recent);
    const Scalar lost = builder_.let(recent - (after - before));
    builder_.store(carried_, at, after);
    // Once the sum is infinite nothing is lost, and the difference of two infinities would make it NaN.
    builder_.store(totals_, at, select(abs(lost) < loop::highest(lost.dtype()), lost, 0.0));
  });
}

void Compensation::finish() {
  forEachTotal([&](const Index& at) { builder_.store(totals_, at, carried_.at(at) + totals_.at(at)); });
}

void Compensation::forEachTotal(FunctionRef<void(const Index&)> visit) const {
  if (!isNeeded()) return;
  for (int64_t position = 0; position < totals_.size().integer(); ++position)
    visit(unflatten(position, totals_.shape()));
}

}  // namespace baton::gpu
