#include <cstdio>
#include <new>

#include "cli/command.h"
#include "cli/parse_arguments.h"
#include "core/support/error.h"

namespace baton::cli {

int runProgram(int argc, const char* const* argv) {
  const std::vector<Command> commands = allCommands();
  const auto parsed = parseArguments(commands, argc, argv);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  const auto& invocation = std::get<Invocation>(parsed);
  try {
    return invocation.command->run(invocation.arguments);
  } catch (const ProgramError& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return kFindings;
  } catch (const Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  } catch (const std::bad_alloc&) {
    std::fputs("error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "internal error: %s\n", error.what());
  }
  return kFailure;
}

}  // namespace baton::cli
