// A document's outline.
#pragma once

#include <string>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

/// The values are the protocol's.
enum class OutlineKind : uint8_t { Layer = 2, DataType = 10, Function = 12, Variable = 13, Constructor = 22 };

struct OutlineEntry {
  std::string name;
  OutlineKind kind = OutlineKind::Variable;
  SourceRange range;
  SourceRange nameRange;
  std::string detail;
  std::vector<OutlineEntry> children;
};

/// Functions, and data types with their constructors. It needs no type checking.
std::vector<OutlineEntry> definitionsOf(Document& document);

/// The first call of each layer that a `span=` comment names, up to some thousands. Nor does this need types.
std::vector<OutlineEntry> layersOf(Document& document);

/// The definitions, with each function's layers, and its parameters and bindings with their types; in a very
/// long file, only the first thousands of those.
std::vector<OutlineEntry> outlineOf(Document& document);

}  // namespace baton::lsp
