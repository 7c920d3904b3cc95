#include "compiler/schedule/cpu/prefetch.h"

#include <algorithm>

#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {

void prefetchLine(ScheduleBuilder& builder, const Scalar& load) {
  builder.evaluate(loop::intrinsic("prefetch", kInt32, {load}));
}

EpilogueLines::EpilogueLines(ScheduleBuilder& builder, const Nest& nest, const Scalar& reduction,
                             const Scalar& column)
    : builder_(builder) {
  const Scalar rest = substitute(nest.value, Index{reduction}, Index{Scalar::var("sum", reduction.dtype())});
  if (containsOp(rest, Opcode::Reduce)) return;
  for (const Scalar& load : loadsOf(rest)) {
    const Buffer& buffer = load.node()->buffer;
    const Scalar& position = positionOf(load);
    const bool isLarge = estimate(buffer.size()) * buffer.dtype().bytes() > tuning::chunkBytes(builder.cpu);
    if (isLarge && !buffer.contents() && !containsOp(position, Opcode::Load) &&
        !containsOp(position, Opcode::Check) && builder.simplifier.stride(position, column).is(1))
      loads_.push_back(buffer.load({position}, 1, true));
  }
}

int64_t EpilogueLines::columnsInLine() const {
  int64_t bytes = 1;
  for (const Scalar& load : loads_) bytes = std::max(bytes, load.dtype().bytes());
  return tuning::kCacheLine / bytes;
}

void EpilogueLines::prefetch(const Index& axes, const Index& values) const {
  for (const Scalar& load : loads_)
    prefetchLine(builder_, builder_.simplifier(substitute(load, axes, values)));
}

}  // namespace baton::schedule
