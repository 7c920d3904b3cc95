// The interpreter's inner loops, which each do one operation on a row of values.
#pragma once

#include <cstddef>

#include "core/loop/scalar.h"

namespace baton::loop::rows {

/// A value of any dtype, held as `evaluateInteger` and `evaluateReal` take it.
union Word {
  int64_t integer;
  double real;
};

/// Strides count elements.
void load(DType dtype, const std::byte* from, int64_t stride, Word* to, int count);
void store(DType dtype, const Word* from, std::byte* to, int64_t stride, int count);

/// Any unary or binary operation on operands of this dtype. `out` may be one of them.
void compute(Opcode op, DType dtype, const Word* a, const Word* b, Word* out, int count);
void cast(DType from, DType to, const Word* values, Word* out, int count);
void bitcast(DType from, DType to, const Word* values, Word* out, int count);

}  // namespace baton::loop::rows
