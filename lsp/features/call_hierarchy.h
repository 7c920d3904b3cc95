// Which global functions call which.
#pragma once

#include <optional>
#include <vector>

#include "lsp/features/document_symbols.h"

namespace baton::lsp {

struct CallEdge {
  /// The function at the other end.
  OutlineEntry function;
  /// Where the caller names the callee.
  std::vector<SourceRange> sites;
};

/// The function that is named at the offset.
std::optional<OutlineEntry> functionAt(Document& document, uint32_t offset);

/// The name has its `@`.
std::vector<CallEdge> callersOf(Document& document, std::string_view name);
std::vector<CallEdge> calleesOf(Document& document, std::string_view name);

}  // namespace baton::lsp
