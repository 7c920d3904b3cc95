#include "core/ir/type.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unordered_set>

#include "core/ir/extent.h"
#include "core/ir/type_table.h"
#include "core/support/pointer_map.h"
#include "core/support/strings.h"

namespace baton {
namespace {

struct NodeHash {
  size_t operator()(const TypeNode& node) const { return node.hash; }
};
struct NodeEqual {
  bool operator()(const TypeNode& a, const TypeNode& b) const {
    return a.kind == b.kind && a.dtype == b.dtype && a.shape == b.shape && a.name == b.name &&
           a.hole == b.hole && a.typeParams == b.typeParams && a.parts == b.parts;
  }
};

struct Tables {
  std::mutex mutex;
  std::unordered_set<TypeNode, NodeHash, NodeEqual> types;
  std::unordered_set<const TypeNode*> kept;
};

std::atomic<uint64_t> generation = 0;

Tables& tables() {
  static auto* const instance = new Tables;
  return *instance;
}

}  // namespace

void keepTypesSoFar() {
  Type::unknown();
  const std::lock_guard lock(tables().mutex);
  for (const TypeNode& node : tables().types) tables().kept.insert(&node);
}

size_t freeableTypeCount() {
  const std::lock_guard lock(tables().mutex);
  return tables().types.size() - tables().kept.size();
}

void freeTypes() {
  const std::lock_guard lock(tables().mutex);
  std::erase_if(tables().types, [](const TypeNode& node) { return !tables().kept.contains(&node); });
  ++generation;
}

uint64_t typeGeneration() { return generation.load(std::memory_order_relaxed); }

std::string shapeText(std::span<const int64_t> shape) {
  std::string text = "(";
  for (const int64_t dim : shape) {
    if (text.size() > 1) text += ", ";
    text += Extent::ofDim(dim).str();
  }
  return text + ")";
}

Type Type::intern(TypeNode node) {
  node.kindsWithin = 1 << static_cast<int>(node.kind);
  node.isStatic = true;
  node.depth = node.size = 1;
  node.hash = hashCombine(hashCombine(node.kindsWithin + (size_t{node.hole} << 8), node.dtype.key()),
                          node.name.hash());
  for (const int64_t dim : node.shape) {
    node.hash = hashCombine(node.hash, dim);
    node.isStatic &= dim >= 0;
  }
  for (const Type part : node.parts) {
    node.hash = hashCombine(node.hash, part.node_->hash);
    node.kindsWithin |= part.node_->kindsWithin;
    node.isStatic &= part.isStatic();
    node.depth = std::max(node.depth, part.depth() + 1);
    node.size = std::min<uint32_t>(node.size + part.size(), 1U << 30);
  }
  const std::lock_guard lock(tables().mutex);
  auto found = tables().types.find(node);
  if (found == tables().types.end()) found = tables().types.insert(std::move(node)).first;
  Type type;
  type.node_ = &*found;
  return type;
}

Type Type::tensor(Shape shape, DType dtype) {
  return intern({.kind = TypeKind::Tensor, .dtype = dtype, .shape = std::move(shape)});
}
Type Type::tuple(std::vector<Type> fields) {
  return intern({.kind = TypeKind::Tuple, .parts = std::move(fields)});
}
Type Type::function(std::vector<Type> params, Type result, std::vector<Symbol> typeParams) {
  params.push_back(result);
  return intern(
      {.kind = TypeKind::Function, .typeParams = std::move(typeParams), .parts = std::move(params)});
}
Type Type::reference(Type content) { return intern({.kind = TypeKind::Reference, .parts = {content}}); }
Type Type::data(Symbol name, std::vector<Type> arguments) {
  return intern({.kind = TypeKind::Data, .name = name, .parts = std::move(arguments)});
}
Type Type::variable(Symbol name) { return intern({.kind = TypeKind::Variable, .name = name}); }
Type Type::hole(uint32_t number) { return intern({.kind = TypeKind::Hole, .hole = number}); }
Type Type::unknown() {
  static const Type kUnknown = intern({.kind = TypeKind::Unknown});
  return kUnknown;
}

Type Type::withParts(std::vector<Type> parts) const {
  if (parts == node_->parts) return *this;
  return intern({.kind = kind(), .name = name(), .typeParams = typeParams(), .parts = std::move(parts)});
}

std::string Type::str() const {
  if (!node_) return "_";
  switch (kind()) {
    case TypeKind::Tensor:
      return rank() == 0 ? dtype().str() : "Tensor[" + shapeText(shape()) + ", " + dtype().str() + "]";
    case TypeKind::Tuple:
      return "(" + join(parts()) + (parts().size() == 1 ? ",)" : ")");
    case TypeKind::Function:
      return strFormat("fn {}({}) -> {}", typeParams().empty() ? "" : "[" + join(typeParams()) + "]",
                       join(params()), result());
    case TypeKind::Reference:
      return "ref(" + content().str() + ")";
    case TypeKind::Data:
      return name().str() + "[" + join(parts()) + "]";
    case TypeKind::Variable:
      return name().str();
    case TypeKind::Hole:
    case TypeKind::Unknown:
      break;
  }
  return "_";
}

std::vector<Type> flattenTuple(Type type) {
  if (!type.isTuple()) return {type};
  std::vector<Type> leaves;
  for (const Type field : type.parts()) {
    for (const Type leaf : flattenTuple(field)) leaves.push_back(leaf);
  }
  return leaves;
}

}  // namespace baton
