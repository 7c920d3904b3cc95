#include "compiler/schedule/common/costs.h"

#include <algorithm>

namespace baton::schedule {

bool isTranscendental(loop::Opcode op) {
  using enum loop::Opcode;
  constexpr loop::Opcode kFunctions[] = {Pow,  Exp,  Log,  Log2, Log10, Erf,  Sin,   Cos,   Tan,
                                         Asin, Acos, Atan, Sinh, Cosh,  Tanh, Asinh, Acosh, Atanh};
  return std::ranges::find(kFunctions, op) != std::end(kFunctions);
}

}  // namespace baton::schedule
