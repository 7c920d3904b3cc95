#include "cli/command.h"

#include <charconv>
#include <sstream>

#include "core/support/error.h"

namespace baton::cli {

namespace commands {
#define BATON_ENTRY(name) Command name##_command();
#include "commands.inc"
#undef BATON_ENTRY
}  // namespace commands

std::vector<Command> allCommands() {
  return {
#define BATON_ENTRY(name) commands::name##_command(),
#include "commands.inc"  // NOLINT(readability-duplicate-include)
#undef BATON_ENTRY
  };
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? values.at(name) : std::vector<std::string>();
}

std::string Arguments::text(const std::string& name, const std::string& otherwise) const {
  return has(name) ? values.at(name).back() : otherwise;
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  std::vector<std::string> items;
  for (const std::string& value : all(name)) {
    std::istringstream stream(value);
    for (std::string item; std::getline(stream >> std::ws, item, ',');) {
      if (!item.empty()) items.push_back(item);
    }
  }
  return items;
}

int64_t Arguments::integer(const std::string& name, int64_t otherwise, int64_t least, int64_t most) const {
  if (!has(name)) return otherwise;
  const std::string given = text(name);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), value);
  if (error != std::errc() || end != given.data() + given.size() || value < least || value > most) {
    throw Error("{} takes a whole number from {} to {}, not `{}`", name, least, most, given);
  }
  return value;
}

}  // namespace baton::cli
