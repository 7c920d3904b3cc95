// Giving a document's inputs other sizes, as `baton export --shape` does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

// Sizes are written as for `--shape`, with `;` between the inputs: `image=1,3,224,224; mask=1,224,224`.

std::string currentSizes(Document& document);

/// The sizes with a name in place of the batch; empty if the first input has no fixed batch.
std::string sizesWithOpenBatch(Document& document);

struct Rewrite {
  std::vector<TextEdit> edits;
  /// What replaces the metadata section, if that changes.
  std::optional<std::string> metadata;
};

/// Lines that stay the same are left alone, and no comment is lost. Throws as `exportText` does.
Rewrite withSizes(Document& document, const std::string& sizes);

}  // namespace baton::lsp
