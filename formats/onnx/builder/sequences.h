// Sequences of tensors. One whose length is known while converting is a tuple. Any other is a `List` of the
// standard library, with its last item first, so that a loop appends in constant time.
#pragma once

#include "formats/onnx/builder/shapes.h"

namespace baton::onnx {

inline constexpr const char* kListType = "std.List";
inline bool isList(Type type) { return type.is(TypeKind::Data) && type.name() == kListType; }
inline bool isSequence(Value value) { return value.isTuple() || isList(value.type()); }

/// A tuple that is one value, and not the outputs of a node.
Value sequenceOf(ProgramBuilder& builder, const Values& items);

/// The type that covers both, with `?` where their extents differ. Sequences of different lengths give a
/// list. `what` starts the refusal if there is none.
Type commonType(Type a, Type b, std::string_view what);
/// The value in the form of such a type, so a tuple may become a list.
Value inFormOf(Type type, Value value);
/// Refuses an empty tuple, whose items have no type.
Value asList(Value sequence);

/// These take a list, unless they say otherwise. An item that is not there is an error at run time.
Value lastOf(Value list);
Value withoutLast(Value list);
Value itemFromEnd(Value list, Value distance);
Value reversed(Value list);
/// For a tuple too.
Value lengthOf(Value sequence);
Value appended(Value sequence, Value item);

}  // namespace baton::onnx
