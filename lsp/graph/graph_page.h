// The graph view: one HTML file that needs nothing else. Its sources are in `editors/graph`.
#pragma once

#include <string>

#include "project/load.h"

namespace baton::lsp {

/// The page for every Relay function of the program, which may have errors.
std::string graphPage(const Program& program);

}  // namespace baton::lsp
