// ONNX's operators as Relay's: their records, and the node that a call stands for.
#pragma once

#include "core/ir/module.h"
#include "formats/onnx/schema/signature.h"
#include "formats/onnx/verbatim/forms.h"

namespace baton::onnx {

const DialectOperators& operatorRecords();
/// Whether such a record describes an input that may be left out.
bool isOptional(const ArgSpec& argument);

/// The node for a call of an `onnx.` operator or of a local function, with its operator and attributes. It
/// has no name and no inputs yet, and its outputs have no names. Throws `ProgramError`.
Node nodeOfCall(const ExprNode& call, const Module& module);

/// What nodes call a global that is a local function.
Model::FunctionKey keyOfFunction(Symbol name, const Function& function);

/// The arguments of such a call.
std::span<const Expr> argumentsOf(const ExprNode& call);
/// Whether an argument is the `()` that stands for an optional input that is left out.
inline bool isLeftOut(const ExprNode& argument) {
  return argument.is<Tuple>() && argument.children().empty();
}

/// Whether the call is an initialiser or a `Constant` whose argument holds its elements.
bool holdsData(const ExprNode& call);

/// Those of `@main`, or if it has no such attribute, `kDefaultOpset`.
Opsets opsetsOf(const Module& module);

}  // namespace baton::onnx
