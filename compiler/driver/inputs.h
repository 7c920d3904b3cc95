// Finding a function's inputs among the tensors that the user gave.
#pragma once

#include "compiler/driver/executable.h"

namespace baton {

struct Inputs {
  /// Row-major, in the order of the signature.
  std::vector<Tensor> tensors;
  /// The names of those that were made up.
  std::vector<std::string> random;
};

/// Takes each input from the first source that has it. Throws `Error` for one that does not fit, and for
/// those that are missing, unless `allowsRandom`: they then get seeded values, and 1 for each `?`.
Inputs gatherInputs(const Signature& function, std::span<KeyedTensors* const> sources,
                    bool allowsRandom = false);

}  // namespace baton
