// Typing `onnx.` calls, by converting each one alone.
#pragma once

#include "core/types/dialect.h"

namespace baton::onnx {

std::unique_ptr<DialectTyper> makeTyper(const Module& module);

}  // namespace baton::onnx
