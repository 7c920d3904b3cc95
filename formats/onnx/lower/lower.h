// Rewriting a program so that it holds only ONNX's nodes, in the opset that is wanted.
#pragma once

#include <optional>

#include "core/ir/module.h"

namespace baton::onnx {

/// The oldest opset that has the ranges, scatters and resizes which Relay's operators need.
inline constexpr int64_t kOldestWrittenOpset = 11;

/// Whether `@main` is a model's graph, with none of Relay's own operators in it.
bool isVerbatim(const Module& module);

/// The typed module as `saveModel` takes it. Its `onnx.` calls stay as they are, unless `opset` spells them
/// otherwise; without one the module keeps its own. The weights are by the names of their parameters, and
/// only the scales and zero points among them are looked at. Throws `ProgramError` at what ONNX cannot
/// express.
Module lowerToOnnx(const Module& module, const NamedTensors& weights, std::optional<int64_t> opset,
                   Diagnostics& warnings);

}  // namespace baton::onnx
