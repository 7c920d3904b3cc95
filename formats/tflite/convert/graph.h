// Converting a model's operators, in the order in which they run.
#pragma once

#include "formats/tflite/convert/states.h"

namespace baton::tflite {

/// The model's outputs, followed by the next value of each state. Throws `Refusal`, which lists every
/// operator that is in the way, or `Error`.
Values convertModel(ProgramBuilder& builder, Parameters& parameters, const Model& model,
                    const Values& inputs);

}  // namespace baton::tflite
