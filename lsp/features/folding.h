// The parts of a document that can be folded away.
#pragma once

#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

/// Lines count from 0; the first stays in sight.
struct Fold {
  uint32_t firstLine = 0;
  uint32_t lastLine = 0;
  bool isComment = false;
};

std::vector<Fold> foldsOf(Document& document);

}  // namespace baton::lsp
