// The functions that commands are offered on.
#pragma once

#include <string>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

struct CommandTarget {
  /// Without the `@`.
  std::string name;
  SourceRange nameRange;
};

/// The document's Relay functions, but in a very long list only the first ones and `@main`.
std::vector<CommandTarget> commandTargetsOf(Document& document);

}  // namespace baton::lsp
