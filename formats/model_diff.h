// What differs between two models: their nodes, the shapes of their values, and their weights.
#pragma once

#include <string>

#include "project/load.h"

namespace baton {

/// A unified diff of the nodes, then a line for each value whose type differs and each weight that does.
/// Empty if nothing does. The programs may have type errors.
std::string diffModels(const Program& before, const Program& after);

}  // namespace baton
