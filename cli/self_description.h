// The manual page and the shells' completions, written from the table of commands.
#pragma once

#include "cli/command.h"

namespace baton::cli {

std::string manualPage(const std::vector<Command>& commands);
std::string bashCompletions(const std::vector<Command>& commands);
std::string zshCompletions(const std::vector<Command>& commands);
std::string fishCompletions(const std::vector<Command>& commands);

}  // namespace baton::cli
