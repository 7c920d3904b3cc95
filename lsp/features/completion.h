// What can be typed at a place.
#pragma once

#include <string>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

/// The values are the protocol's.
enum class CompletionKind : uint8_t {
  Function = 3,
  Constructor = 4,
  Variable = 6,
  Type = 7,
  Attribute = 10,
  Value = 12,
  Keyword = 14,
};

struct Completion {
  std::string label;
  CompletionKind kind = CompletionKind::Value;
  std::string detail;
  std::string documentation;
  /// What to insert for a client that has snippets, if that is more than the label.
  std::string snippet;
  /// What the client should match the typed word against, if not the label.
  std::string filter;
};

struct Completions {
  /// The text that an item replaces.
  SourceRange range;
  /// The most likely first.
  std::vector<Completion> items;
  /// Some were left out, so the client should ask again as the word grows.
  bool incomplete = false;
};

Completions completionsAt(Document& document, uint32_t offset);

}  // namespace baton::lsp
