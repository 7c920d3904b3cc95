// What is under the pointer.
#pragma once

#include <optional>
#include <string>

#include "lsp/documents/document.h"

namespace baton::lsp {

struct Hover {
  SourceRange range;
  std::string markdown;
};

std::optional<Hover> hoverAt(Document& document, uint32_t offset);

}  // namespace baton::lsp
