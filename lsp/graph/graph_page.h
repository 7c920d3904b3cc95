// The graph view: one HTML file that needs nothing else. Its sources are in `editors/graph`.
#pragma once

#include <string>

#include "lsp/graph/graph_data.h"

namespace baton::lsp {

std::string graphPage(const Program& program, const GraphOptions& options = {});

}  // namespace baton::lsp
