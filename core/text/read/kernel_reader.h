// Reading PrimFuncs.
#pragma once

#include "core/text/read/attr_reader.h"
#include "core/text/read/type_reader.h"

namespace baton {

/// A definition that has errors gives a Relay function of its signature, so that calls of it are still
/// checked.
Expr readPrimFunc(SyntaxNode definition, ReadContext& context, TypeReader& types, AttrTextReader& attrs);

}  // namespace baton
