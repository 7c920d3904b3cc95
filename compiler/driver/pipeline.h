// The order of the compiler's stages.
#pragma once

#include <vector>

#include "compiler/driver/back_end.h"
#include "core/passes/manager/pass.h"

namespace baton {

/// The passes that take a checked module as far as `stage`. The context's level and disabled passes decide
/// which of them run.
std::vector<Pass> compilerPasses(const BuildSettings& settings, const PassContext& context, BackEnd& backEnd,
                                 Stage stage);

/// The choices within passes that have a level of their own, and that can be disabled by name as passes can.
std::vector<PassInfo> compilerTechniques();

}  // namespace baton
