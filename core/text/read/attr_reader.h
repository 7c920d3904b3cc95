// Reading the attributes of calls, functions, variables and modules.
#pragma once

#include <unordered_map>

#include "core/text/read/read_context.h"

namespace baton {

/// The name of an `Attribute` or `Entry`.
Symbol attributeName(SyntaxNode attribute);

class AttrTextReader {
 public:
  explicit AttrTextReader(ReadContext& context) : context_(context) {}

  /// Reads the `Attribute` and `Entry` nodes among the siblings; the last of a name wins. A model repeats a
  /// few lists many times, so each spelling is read once.
  Attrs read(SyntaxNode::Iterator from, SyntaxNode::Iterator to);
  /// Reads an attributes object such as `meta[relay.attrs.ScanopAttrs][0]`. `op` may be null.
  Attrs readStored(SyntaxNode meta, const OpDef* op);

 private:
  AttrValue readValue(SyntaxNode node);
  AttrValue readNumber(SyntaxNode node);
  AttrValue readRecord(SyntaxNode node);

  ReadContext& context_;
  std::unordered_map<std::string_view, Attrs> lists_;
};

}  // namespace baton
