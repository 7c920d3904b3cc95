#include "cli/parse_arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "baton_version.h"

namespace baton::cli {
namespace {

std::string lastName(const Option& option) { return option.names.substr(option.names.rfind(',') + 1); }

void addOption(CLI::App& app, const Option& option) {
  const bool positional = option.names.front() != '-';
  if (!positional && option.value.empty()) {
    app.add_flag(option.names)->description(option.help);
    return;
  }
  CLI::Option* added = app.add_option(option.names)->description(option.help);
  added->type_name(option.value)->required(option.required);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  if (option.repeated) added->take_all();
  if (option.repeated && positional) added->expected(1, -1)->allow_extra_args();
}

}  // namespace

std::variant<Invocation, int> parseArguments(const std::vector<Command>& commands, int argc,
                                             const char* const* argv) {
  CLI::App app("Check, edit, compile and run neural networks, as ONNX, TensorFlow Lite or Relay text.",
               "baton");
  app.set_version_flag("--version", "baton " BATON_VERSION);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    for (const Option& option : command.options) addOption(*subcommand, option);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kFailure;
  }
  for (const Command& command : commands) {
    const CLI::App* subcommand = app.get_subcommand(command.name);
    if (!subcommand->parsed()) continue;
    Invocation invocation{&command, {}};
    for (const Option& option : command.options) {
      const CLI::Option* given = subcommand->get_option(lastName(option));
      if (given->count() > 0) invocation.arguments.values[lastName(option)] = given->results();
    }
    return invocation;
  }
  std::cerr << app.help();
  return kFailure;
}

}  // namespace baton::cli
