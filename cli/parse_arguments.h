// The command line parser, kept apart because its library is slow to compile.
#pragma once

#include <variant>
#include <vector>

#include "cli/command.h"

namespace baton::cli {

struct Invocation {
  const Command* command;
  Arguments arguments;
};

/// Gives an exit code instead when it has printed help, the version or a usage error.
std::variant<Invocation, int> parseArguments(const std::vector<Command>& commands, int argc,
                                             const char* const* argv);

}  // namespace baton::cli
