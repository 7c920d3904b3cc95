// Comparing programs by structure. Names of bound variables, source ranges and attributes that are written
// with their default value do not count; which steps are shared does.
#pragma once

#include "core/ir/module.h"

namespace baton {

/// Free variables must be the very same, unless `mapFreeVars` lets them pair up in order of first use. The
/// types of variables are compared where both sides know them.
bool alphaEqual(const Expr& a, const Expr& b, bool mapFreeVars = false);
bool alphaEqual(Type a, Type b);
/// The order of definitions does not count.
bool alphaEqual(const Module& a, const Module& b);

/// Equal for whatever is alpha-equal, and the same in every run.
size_t structuralHash(const Expr& expr);
size_t structuralHash(const Module& module);

/// Whether leaving the attribute out would mean the same.
bool isDefaultAttr(const Call& call, const Attr& attr);
/// Compare and hash what a node holds apart from its children and its types.
bool sameOperation(const ExprNode& a, const ExprNode& b);
size_t hashOperation(const ExprNode& node);
/// Covers the dtype, the shape and the elements.
size_t hashContents(const Tensor& tensor);

}  // namespace baton
