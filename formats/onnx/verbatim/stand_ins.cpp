#include "formats/onnx/verbatim/stand_ins.h"

#include "formats/onnx/builder/sequences.h"

namespace baton::onnx {
namespace {

Type asConvertersHaveIt(Type type) {
  if (type.isTensor()) {
    const ElementType element = ElementType::spelled(type.dtype());
    if (element.dtype.isVoid())
      throw Unsupported("the element type `{}` is not supported",
                        element.number == 0 ? type.dtype().str() : std::string(element.name));
    return Type::tensor(type.shape(), element.dtype);
  }
  if (!type.isTuple() && !isList(type)) throw Unsupported("a value of type `{}` is not supported", type);
  std::vector<Type> fields = type.parts();
  for (Type& field : fields) field = asConvertersHaveIt(field);
  return type.withParts(std::move(fields));
}

}  // namespace

Value standInFor(ProgramBuilder& builder, const std::string& name, Type type, const FollowedValue* followed) {
  const Type held = asConvertersHaveIt(type);
  const Value value = builder.standIn(name, withFreshNames(held), followed);
  value.data().isPacked = held != type;
  value.data().isSequence = type.isTuple();
  return value;
}

}  // namespace baton::onnx
