// The commands that the server offers on a document.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace baton::lsp {

enum class CommandKind : uint8_t { Run, Benchmark, Compile, Show, Graph, Resize, Export, Menu, Cancel };

struct Command {
  std::string_view name;
  CommandKind kind;
  /// For a menu.
  std::string_view title;
  /// The short form above a function; empty for a command that is in the menu instead.
  std::string_view lens;
  /// The value of `--target`; empty for the project's own.
  std::string_view target;
  /// The value of `--emit`.
  std::string_view stage;
  /// How the name of the file that it makes ends.
  std::string_view suffix;

  /// The title without the ellipsis that announces a question.
  std::string_view action() const { return title.substr(0, title.find("…")); }
  /// Whether it runs the compiler, which a workspace that is not trusted may not do.
  bool compiles() const { return kind <= CommandKind::Show; }
  /// Whether the file that it makes is a product, and not only for looking at.
  bool isKept() const { return kind == CommandKind::Compile || kind == CommandKind::Export; }
  /// Whether it works on the program as a model, and so on `@main` alone.
  bool needsMain() const { return kind == CommandKind::Resize || kind == CommandKind::Export; }
};

std::span<const Command> allCommands();

/// Null if there is none of that name.
const Command* findCommand(std::string_view name);

}  // namespace baton::lsp
