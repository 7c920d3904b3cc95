// Where a name is defined and used.
#pragma once

#include <optional>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

struct Occurrence {
  SourceRange range;
  bool isDefinition = false;
};

std::optional<SourceRange> definitionAt(Document& document, uint32_t offset);

/// In order. For an operator, these are its calls.
std::vector<Occurrence> occurrencesAt(Document& document, uint32_t offset);

/// The same, but of very many only those around the offset.
std::vector<Occurrence> highlightsAt(Document& document, uint32_t offset);

}  // namespace baton::lsp
