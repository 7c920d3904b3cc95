// What the server is started with.
#pragma once

#include <string>

#include "core/support/system/descriptor.h"

namespace baton::lsp {

struct ServerOptions {
  int input = kStandardInput;
  int output = kStandardOutput;
  /// The `baton` program, which compiles and runs as a child process. Empty if it has no compiler.
  std::string program;
  std::string version;
};

}  // namespace baton::lsp
