#include "formats/onnx/builder/sequences.h"

#include "core/ir/literals.h"
#include "core/ir/make.h"

namespace baton::onnx {
namespace {

Type listOf(Type item) { return Type::data(kListType, {written(item)}); }

Type itemTypeOf(Value list) {
  if (!isList(list.type())) throw Refusal("a tensor is given where a sequence is needed");
  return list.type().content();
}

Value applied(ProgramBuilder& builder, const Expr& callee, const Values& arguments, Type result) {
  const Expr apply = makeApply(callee, builder.exprs(arguments));
  apply->setType(withFreshNames(result));
  return builder.adopt(apply);
}

Value libraryCall(std::string_view name, const Values& arguments, Type result) {
  return applied(arguments.front().builder(), makeGlobal(strFormat("{}{}", kLibraryPrefix, name)), arguments,
                 result);
}

Value constructed(ProgramBuilder& builder, const char* constructor, const Values& fields, Type list) {
  return applied(builder, makeConstructor(kListType, constructor), fields, list);
}

/// Inference keeps the fixed extents of what goes into a list, so those that are to vary must be hidden.
Value declaredAs(Type type, Value value) {
  return written(value.type()) == type ? value : value.builder().declared(value, type);
}

}  // namespace

Value sequenceOf(ProgramBuilder& builder, const Values& items) {
  const Value sequence = builder.tuple(items);
  sequence.data().isSequence = true;
  return sequence;
}

Type commonType(Type a, Type b, std::string_view what) {
  if (a.isTensor() && b.isTensor() && a.dtype() == b.dtype() && a.rank() == b.rank()) {
    Shape shape = a.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != b.shape()[axis]) shape[axis] = kAnyDim;
    }
    return Type::tensor(std::move(shape), a.dtype());
  }
  if (a.isTensor() || b.isTensor())
    throw Unsupported("{} {} and {}, which have no common type; fixing the inputs' shapes may help", what, a,
                      b);
  std::vector<Type> items = a.parts();
  if (a.isTuple() && b.isTuple() && items.size() == b.parts().size()) {
    for (size_t i = 0; i < items.size(); ++i) items[i] = commonType(items[i], b.parts()[i], what);
    return Type::tuple(std::move(items));
  }
  items.insert(items.end(), b.parts().begin(), b.parts().end());
  Type item = items.front();
  for (const Type other : items) item = commonType(item, other, what);
  return listOf(item);
}

Value inFormOf(Type type, Value value) {
  ProgramBuilder& builder = value.builder();
  if (!value.isTuple()) return isList(type) ? declaredAs(type, value) : value;
  Values items = value.fields();
  if (type.isTuple()) {
    for (size_t i = 0; i < items.size(); ++i)
      items[i] = declaredAs(written(type.parts()[i]), inFormOf(type.parts()[i], items[i]));
    return sequenceOf(builder, items);
  }
  Value list = builder.declared(constructed(builder, "Nil", {}, type), type);
  for (const Value item : items)
    list = constructed(builder, "Cons", {declaredAs(type.content(), inFormOf(type.content(), item)), list},
                       type);
  return list;
}

Value asList(Value sequence) {
  if (isList(sequence.type())) return sequence;
  if (sequence.fields().empty()) throw Refusal("the sequence is empty");
  return inFormOf(commonType(sequence.type(), Type::tuple({}), "the sequence holds"), sequence);
}

Value lastOf(Value list) { return libraryCall("hd", {list}, itemTypeOf(list)); }
Value withoutLast(Value list) { return libraryCall("tl", {list}, list.type()); }
Value itemFromEnd(Value list, Value distance) {
  return libraryCall("nth", {list, converted(distance, kInt32)}, itemTypeOf(list));
}
Value reversed(Value list) { return libraryCall("rev", {list}, list.type()); }

Value lengthOf(Value sequence) {
  if (!isList(sequence.type())) return sequence.builder().scalar(sequence.fields().size());
  return converted(libraryCall("length", {sequence}, Type::scalar(kInt32)), kInt64);
}

Value appended(Value sequence, Value item) {
  if (!isList(sequence.type())) {
    Values items = sequence.fields();
    items.push_back(item);
    return sequenceOf(item.builder(), items);
  }
  const Type type = commonType(sequence.type(), Type::tuple({item.type()}), "the sequence would hold");
  return constructed(item.builder(), "Cons", {declaredAs(type.content(), item), declaredAs(type, sequence)},
                     type);
}

}  // namespace baton::onnx
