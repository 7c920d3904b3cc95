// Each binding's shape, and what Run and Benchmark measured, shown in the text.
#pragma once

#include <string>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

struct InlayHint {
  uint32_t offset = 0;
  std::string label;
  /// A type follows a name directly; a measurement stands apart, at the end of the statement.
  bool isType = true;
};

std::vector<InlayHint> inlayHintsIn(Document& document, SourceRange range);

}  // namespace baton::lsp
