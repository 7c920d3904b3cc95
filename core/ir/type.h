// Types. Each distinct type is stored once for the life of the process, so `==` compares pointers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/ir/dtype.h"
#include "core/ir/tensor.h"
#include "core/support/symbol.h"

namespace baton {

/// The extent `?`. A word below it stands for a name or a formula, which `Extent::ofDim` gives.
inline constexpr int64_t kAnyDim = -1;
/// `(1, ?, n + 8)`.
std::string shapeText(std::span<const int64_t> shape);

enum class TypeKind : uint8_t {
  Tensor,
  Tuple,
  Function,
  Reference,
  Data,      ///< A data type applied to arguments: `List[int32]`.
  Variable,  ///< A declared type parameter, known by its name.
  Hole,      ///< Not inferred yet. Its number has meaning only within one run of the solver.
  Unknown,   ///< Cannot be known, or its error is already reported. It agrees with every type.
};

struct TypeNode {
  TypeKind kind;
  DType dtype;
  Shape shape;
  Symbol name;
  uint32_t hole = 0;
  std::vector<Symbol> typeParams;
  std::vector<class Type> parts;
  /// Derived from the above.
  uint8_t kindsWithin = 0;
  bool isStatic = true;
  uint32_t depth = 1;
  uint32_t size = 1;
  size_t hash = 0;
};

/// The default value is "no type": an absent annotation, or a node that has not been inferred.
class Type {
 public:
  Type() = default;
  static Type tensor(Shape shape, DType dtype);
  static Type scalar(DType dtype) { return tensor({}, dtype); }
  static Type of(const Tensor& value) { return tensor(value.shape(), value.dtype()); }
  static Type tuple(std::vector<Type> fields);
  static Type function(std::vector<Type> params, Type result, std::vector<Symbol> typeParams = {});
  static Type reference(Type content);
  static Type data(Symbol name, std::vector<Type> arguments = {});
  static Type variable(Symbol name);
  static Type hole(uint32_t number);
  static Type unknown();

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Type&) const = default;
  const TypeNode* node() const { return node_; }
  TypeKind kind() const { return node_->kind; }
  bool is(TypeKind kind) const { return node_ && node_->kind == kind; }
  bool isTensor() const { return is(TypeKind::Tensor); }
  bool isTuple() const { return is(TypeKind::Tuple); }
  /// Whether the type or any part of it has this kind.
  bool contains(TypeKind kind) const { return (node_->kindsWithin >> static_cast<int>(kind)) & 1; }
  /// No extent within it is `?`, a name or a formula.
  bool isStatic() const { return node_->isStatic; }
  /// Nesting, and the number of parts when written out (saturating); both serve to enforce limits.
  uint32_t depth() const { return node_->depth; }
  uint32_t size() const { return node_->size; }

  const Shape& shape() const { return node_->shape; }
  int rank() const { return static_cast<int>(node_->shape.size()); }
  DType dtype() const { return node_->dtype; }
  /// A tuple's fields, a data type's arguments, a reference's content, or a function's parameters and result.
  const std::vector<Type>& parts() const { return node_->parts; }
  Type withParts(std::vector<Type> parts) const;
  std::span<const Type> params() const { return std::span(parts()).first(parts().size() - 1); }
  Type result() const { return parts().back(); }
  Type content() const { return parts().front(); }
  const std::vector<Symbol>& typeParams() const { return node_->typeParams; }
  Symbol name() const { return node_->name; }
  uint32_t holeNumber() const { return node_->hole; }

  /// TVM's spelling, for messages; holes and unknown types are `_`.
  std::string str() const;

 private:
  static Type intern(TypeNode node);
  const TypeNode* node_ = nullptr;
};

/// The tensor types within nested tuples, depth first.
std::vector<Type> flattenTuple(Type type);

}  // namespace baton

template <>
struct std::hash<baton::Type> {
  size_t operator()(baton::Type type) const { return std::hash<const void*>()(type.node()); }
};
