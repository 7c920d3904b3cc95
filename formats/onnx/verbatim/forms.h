// How the parts of an ONNX model are spelled as Relay: the names that the writer of the text and its readers
// share. docs/onnx-text.md describes them for users.
#pragma once

#include <string>

#include "core/ir/extent.h"
#include "core/ops/dialect_operators.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// An initialiser that cannot be a literal or a parameter of its name. It is no node.
inline constexpr std::string_view kInitializer = "initializer";
/// A node whose operator cannot be written as a name.
inline constexpr std::string_view kOddOperator = "node";
/// The call's attribute for such an operator's `op_type` and `domain`, and for any node's `overload`.
inline constexpr const char* kIdentity = "node";
/// What comes before a node's own attribute if it has one of the reserved names.
inline constexpr std::string_view kAttributeEscape = "attribute.";

/// The attributes of functions. A `fn` argument's `role` is the name of the attribute that its graph is.
inline constexpr const char* kRole = "role";
inline constexpr const char* kGraphName = "graph";
inline constexpr const char* kIrVersion = "ir_version";
inline constexpr const char* kMetadata = "metadata_props";
inline constexpr const char* kDetails = "details";
inline constexpr const char* kStandardDomain = "ai.onnx";

/// Relay's type for the port: a `List` for a sequence. An optional tensor is that tensor, and an optional
/// sequence a tuple of one. None unless it has tensors of a known rank. `extentOf` gives each open extent by
/// its name in the file.
Type typeOfPort(const Port& port, FunctionRef<Extent(size_t axis)> extentOf);
/// The port has no type if Relay's says too little, or has none in ONNX.
Port portOf(std::string name, Type type);

/// The attribute's value as text. `stored` gives the name for a tensor that is too large to be spelled out.
std::string spellAttribute(const Attribute& attribute, bool isKindKnown,
                           FunctionRef<std::string(const Tensor&)> stored);
/// What such text means. An integer becomes a float, and a lone number a list, if `wanted` is of that kind.
/// Throws `Refusal`.
Attribute attributeOf(const AttrValue& value, Attribute::Kind wanted);
/// A literal expression for the tensor, if there is one.
std::optional<std::string> spellLiteral(const Tensor& tensor);

std::string spellOpsets(const Opsets& opsets);
Opsets opsetsIn(const AttrValue& value);

}  // namespace baton::onnx
