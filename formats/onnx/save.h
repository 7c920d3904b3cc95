// Saving a module of `onnx.` calls as an ONNX file.
#pragma once

#include "core/ir/module.h"
#include "formats/onnx/read/model.h"
#include "project/outputs.h"

namespace baton::onnx {

/// The model for `@main` and the local functions. They may hold only `onnx.` calls, `let`s, tuples,
/// projections and constants; anything else throws `ProgramError`. The weights, by the names of their
/// parameters, become initialisers. The module may have type errors, and its values then lack their
/// `value_info`.
Model modelOf(const Module& module, const NamedTensors& weights);

/// False if a parameter of `@main` was an initialiser of the model that it came from, and has no weight now.
bool hasAllWeights(const Module& module, const NamedTensors& weights);

/// Tensors that were external, and the large ones of a model past 2 GB, go into `PATH.data`. A failure leaves
/// both files as they were. Throws `Error`.
void saveModel(const Model& model, const std::string& path, Outputs outputs);

inline void saveModel(const Module& module, const NamedTensors& weights, const std::string& path,
                      Outputs outputs) {
  saveModel(modelOf(module, weights), path, std::move(outputs));
}

}  // namespace baton::onnx
