// The language server.
#pragma once

#include "lsp/session/options.h"

namespace baton::lsp {

/// Serves one client until it sends `exit` or closes the input. Returns the protocol's exit code: 0 if
/// `shutdown` came first, else 1.
int serve(const ServerOptions& options);

}  // namespace baton::lsp
