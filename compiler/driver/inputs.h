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

/// What becomes of an input that is not given. One that is made up gets seeded values, and 1 for each `?`.
enum class MissingInputs : uint8_t { Refuse, MakeUp };

/// Takes each input from the first source that has it. Throws `Error` for one that does not fit.
Inputs gatherInputs(const Signature& function, std::span<KeyedTensors* const> sources,
                    MissingInputs missing = MissingInputs::Refuse);

/// Gives seeded values to the constants of a typed module that have none, and returns their names. A value
/// depends only on the constant's name and type, so two programs that are compared get the same.
std::vector<std::string> makeUpConstants(Module& module);

}  // namespace baton
