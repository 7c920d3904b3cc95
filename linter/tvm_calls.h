// The calls whose attributes TVM would parse from text.
#pragma once

#include "formats/tvm/attributes.h"
#include "linter/context.h"

namespace baton {

struct WrittenChange {
  const Call* call;
  tvm::AttributeChange change;
};

/// What `tvm::attributeChanges` asks of each call, as far as the text does not have it and could. A call that
/// takes its attributes from the metadata needs no change, and one that must be replaced gets none.
std::vector<WrittenChange> tvmAttributeChanges(const LintContext& ctx);

/// The `name=value` of a call; null if the text has none.
SyntaxNode writtenAttribute(const LintContext& ctx, const Call& call, std::string_view name);

}  // namespace baton
