// What `--precision int8` does.
#pragma once

#include "core/passes/manager/pass.h"

namespace baton {

/// Rounds the float32 data of each matrix product whose weights are quantised to blocks of int8, as ONNX's
/// `accuracy_level=4` does.
Pass roundActivations();

}  // namespace baton
