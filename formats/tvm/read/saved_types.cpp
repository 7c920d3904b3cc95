#include "formats/tvm/read/saved_types.h"

#include "core/syntax/lexical.h"
#include "core/types/limits.h"

namespace baton::tvm {

Type SavedTypes::read(const Node& node) {
  constexpr size_t kBytesOfPart = 32;
  const Type type = part(node, 0);
  graph_.charge(type.size() * kBytesOfPart);
  return type.is(TypeKind::Unknown) ? Type() : type;
}

Type SavedTypes::part(const Node& node, uint32_t depth) {
  if (const Type known = known_.get(&node)) return known;
  // This also ends a type that holds itself.
  if (depth > kMaxTypeDepth) throw Error("{}", tooLargeMessage());
  const Type type = convert(node, depth + 1);
  if (isTooLarge(type)) throw Error("{}", tooLargeMessage());
  return known_[&node] = type;
}

Type SavedTypes::convert(const Node& node, uint32_t depth) {
  const std::string_view name = classOf(node);
  if (name.empty() || name == "IncompleteType") return Type::unknown();
  if (name == "TensorType") return tensor(node);
  if (name == "TupleType") return Type::tuple(parts(node, "fields", depth));
  if (name == "RefType") return Type::reference(part(graph_.at(node, "value"), depth));
  if (name == "TypeVar") return variable(node);
  if (name == "GlobalTypeVar") return Type::data(nameOf(node));
  if (name == "TypeCall") {
    const Symbol dataType = nameOf(graph_.require(node, "func", "GlobalTypeVar"));
    return Type::data(dataType, parts(node, "args", depth));
  }
  if (name == "FuncType") {
    std::vector<Symbol> typeParams = parameters(node, "type_params");
    std::vector<Type> params = parts(node, "arg_types", depth);
    return Type::function(std::move(params), part(graph_.at(node, "ret_type"), depth), std::move(typeParams));
  }
  // A call of a function in TIR has such types, which Relay's text cannot spell.
  if (name == "PrimType" || name == "PointerType") return Type::unknown();
  throw Error("a `{}` stands where a type belongs", node.typeKey);
}

std::vector<Type> SavedTypes::parts(const Node& holder, std::string_view field, uint32_t depth) {
  std::vector<Type> types;
  for (const Node* item : graph_.items(holder, field)) types.push_back(part(*item, depth));
  return types;
}

Type SavedTypes::tensor(const Node& node) {
  Shape shape;
  for (const Node* extent : graph_.items(node, "shape")) shape.push_back(graph_.objects().dim(*extent));
  if (const std::optional<std::string> excess = shapePastLimit(shape)) throw Error("{}", *excess);
  const std::optional<DType> dtype = DType::parse(node.field("dtype"));
  if (!dtype) throw Error("{} is not a dtype", quote(node.field("dtype").substr(0, 30)));
  return Type::tensor(std::move(shape), *dtype);
}

Type SavedTypes::variable(const Node& node) {
  std::string name = graph_.text(node, "name_hint");
  if (!isIdentifier(name) || name == "_" || DType::parse(name)) name = "T";
  while (!variableNames_.insert(name).second) name += strFormat("_{}", variableNames_.size());
  return Type::variable(name);
}

std::vector<Symbol> SavedTypes::parameters(const Node& holder, std::string_view field) {
  std::vector<Symbol> names;
  for (const Node* item : graph_.items(holder, field)) {
    if (classOf(*item) != "TypeVar")
      throw Error("a `{}` stands where a type parameter belongs", item->typeKey);
    names.push_back(part(*item, 0).name());
  }
  return names;
}

DataTypeDef SavedTypes::definition(const Node& typeData) {
  DataTypeDef type{.name = nameOf(graph_.require(typeData, "header", "GlobalTypeVar")),
                   .typeParams = parameters(typeData, "type_vars")};
  for (const Node* constructor : graph_.items(typeData, "constructors")) {
    type.constructors.push_back({nameOf(*constructor)});
    for (const Node* field : graph_.items(*constructor, "inputs")) {
      const Type written = read(*field);
      type.constructors.back().fields.push_back(written ? written : Type::unknown());
    }
  }
  return type;
}

}  // namespace baton::tvm
