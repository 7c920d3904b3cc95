// The language server.
#pragma once

#include <string>

namespace baton::lsp {

struct ServerOptions {
  int input = 0;
  int output = 1;
  /// The `baton` program, which compiles and runs as a child process.
  std::string program;
  std::string version;
};

/// Serves one client until it sends `exit` or closes the input. Returns the protocol's exit code: 0 if
/// `shutdown` came first, else 1.
int serve(const ServerOptions& options);

}  // namespace baton::lsp
