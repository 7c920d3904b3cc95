#include "cli/self_description.h"

#include "baton_version.h"
#include "core/support/strings.h"

namespace baton::cli {
namespace {

bool isPositional(const Option& option) { return option.names.front() != '-'; }

std::vector<std::string> spellings(const Option& option) {
  const size_t comma = option.names.find(',');
  if (comma == std::string::npos) return {option.names};
  return {option.names.substr(0, comma), option.names.substr(comma + 1)};
}

/// Puts a backslash before each of the special characters.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char character : text) {
    if (special.find(character) != std::string_view::npos) result += '\\';
    result += character;
  }
  return result;
}

/// `\&` keeps a line that starts with a dot or a quote from being a request.
std::string roff(std::string_view text) { return "\\&" + escaped(text, "\\-`"); }
std::string shellWord(std::string_view text) { return '"' + escaped(text, "\\\"$`") + '"'; }
std::string fishWord(std::string_view text) { return '\'' + escaped(text, "\\'") + '\''; }

std::string manualEntry(const Option& option) {
  const std::string value = option.choices.empty() ? option.value : join(option.choices, "|");
  return strFormat(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(spellings(option))), roff(value),
                   roff(option.help));
}

std::string bashCase(const Command& command) {
  std::vector<std::string> flags{"--help"};
  std::string positional, values;
  for (const Option& option : command.options) {
    const std::string choices = join(option.choices, " ");
    if (isPositional(option)) {
      positional += choices;
      continue;
    }
    for (const std::string& name : spellings(option)) flags.push_back(name);
    if (!option.value.empty())
      values += strFormat(" {}) words={} ;;", join(spellings(option), "|"), shellWord(choices));
  }
  return strFormat("    {}) flags={}\n      case $3 in{} *) words={} ;; esac ;;\n", command.name,
                   shellWord(join(flags, " ")), values, shellWord(positional));
}

std::string zshSpecifications(const Option& option) {
  const std::string action = option.choices.empty() ? "_files" : "(" + join(option.choices, " ") + ")";
  const std::string star = option.repeated ? "*" : "";
  if (isPositional(option)) return " " + shellWord(strFormat("{}:{}:{}", star, option.names, action));
  const std::string value =
      option.value.empty() ? "" : strFormat(":{}:{}", escaped(option.value, ":"), action);
  std::string words;
  for (const std::string& name : spellings(option))
    words += " " + shellWord(strFormat("{}{}[{}]{}", star, name, escaped(option.help, "[]:"), value));
  return words;
}

std::string fishFlags(const Option& option) {
  std::string flags;
  if (!isPositional(option)) {
    for (const std::string& name : spellings(option))
      flags += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    if (!option.value.empty()) flags += " -r";
  }
  if (!option.choices.empty()) flags += " -f -a " + fishWord(join(option.choices, " "));
  return flags;
}

}  // namespace

std::string manualPage(const std::vector<Command>& commands) {
  std::string page = ".TH BATON 1 \"\" \"baton " BATON_VERSION
                     "\"\n"
                     ".SH NAME\nbaton \\- check, format, lint, compile and run Relay text\n"
                     ".SH SYNOPSIS\n.B baton\n.I COMMAND\n.RI [ OPTIONS ]\n.SH COMMANDS\n";
  for (const Command& command : commands) {
    page += strFormat(".SS baton {}\n{}\n", command.name, roff(command.summary));
    for (const Option& option : command.options) page += manualEntry(option);
  }
  return page +
         ".SH EXIT STATUS\n0 for success, 1 if the program has errors or findings, and 2 for any other "
         "failure.\n"
         ".SH FILES\n.TP\n.I baton.toml\nA project's settings. The nearest one above a file applies.\n";
}

std::string bashCompletions(const std::vector<Command>& commands) {
  std::string names, cases;
  for (const Command& command : commands) {
    names += command.name + " ";
    cases += bashCase(command);
  }
  return "_baton() {\n  local flags=\"--help --version\" words=\n  ((COMP_CWORD == 1)) && words=" +
         shellWord(names) + "\n  ((COMP_CWORD == 1)) || case ${COMP_WORDS[1]} in\n" + cases +
         "  esac\n  [[ $2 == -* ]] && words=$flags\n"
         "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
         "complete -o default -F _baton baton\n";
}

std::string zshCompletions(const std::vector<Command>& commands) {
  std::string summaries, cases;
  for (const Command& command : commands) {
    summaries += "  " + shellWord(command.name + ":" + command.summary) + "\n";
    cases += strFormat("  {}) _arguments --help", command.name);
    for (const Option& option : command.options) cases += zshSpecifications(option);
    cases += " ;;\n";
  }
  return "#compdef baton\nlocal -a summaries=(\n" + summaries +
         ")\nif ((CURRENT == 2)); then\n  _describe command summaries\n  return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in\n" +
         cases + "esac\n";
}

std::string fishCompletions(const std::vector<Command>& commands) {
  std::string lines;
  for (const Command& command : commands) {
    lines += strFormat("complete -c baton -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                       fishWord(command.summary));
    for (const Option& option : command.options) {
      if (const std::string flags = fishFlags(option); !flags.empty())
        lines += strFormat("complete -c baton -n '__fish_seen_subcommand_from {}'{} -d {}\n", command.name,
                           flags, fishWord(option.help));
    }
  }
  return lines;
}

}  // namespace baton::cli
