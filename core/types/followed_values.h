// The elements of small tensors that are made of constants and extents, such as shapes.
//
// They are worked out only when a relation asks for them, by running the operators' own computations on
// symbolic scalars, and are then kept in the nodes.
#pragma once

#include <functional>

#include "core/ir/expr.h"
#include "core/ir/extent.h"
#include "core/loop/scalar.h"
#include "core/support/pointer_map.h"

namespace baton {

/// Tensors up to this size have their elements followed, which covers all arithmetic on shapes.
inline constexpr int64_t kMaxFollowedElements = 64;

/// Each distinct value is stored once for the life of the process, so pointers to them can be compared.
struct FollowedValue {
  /// A tensor's, in row-major order and in its dtype. An integer is a constant, symbolic or unknown; a float
  /// or a bool may also be a little arithmetic on symbolic scalars.
  loop::Index elements;
  /// A tuple's; null where nothing is known.
  std::vector<const FollowedValue*> fields;
};

/// Whether the elements of a tensor of this type can be followed.
bool isSmallTensor(Type type);

class ValueFollower {
 public:
  /// For nodes that have their types.
  ValueFollower() = default;
  explicit ValueFollower(std::function<Type(const ExprNode&)> typeOf) : typeOf_(std::move(typeOf)) {}

  /// Lets `follow` see through a variable.
  void bind(const Var& var, const ExprNode& value) { letValues_[&var] = &value; }
  /// Null if nothing is known. Each node is worked out once, however often it is asked for.
  const FollowedValue* follow(const ExprNode& root);

 private:
  Type typeOf(const ExprNode& node) const { return typeOf_ ? typeOf_(node) : node.type(); }
  std::vector<const ExprNode*> sourcesOf(const ExprNode& node) const;
  const FollowedValue* valueFromSources(const ExprNode& node) const;
  bool isComputed(const Call& call) const;
  const FollowedValue* valueOfCall(const Call& call) const;

  std::function<Type(const ExprNode&)> typeOf_;
  PointerMap<const ExprNode*> letValues_;
};

/// What is known of a typed expression's elements; null if nothing is.
inline const FollowedValue* followedValue(const Expr& expr) { return ValueFollower().follow(*expr); }

/// The elements of a typed integer tensor, each unknown unless it is followed. Nothing unless it is small.
std::optional<std::vector<Extent>> followedExtents(const Expr& expr);
/// The value of a typed expression, if all its elements are followed and are constants.
std::optional<Tensor> followedConstant(const Expr& expr);

}  // namespace baton
