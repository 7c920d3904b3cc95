#include "core/types/followed_values.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "core/loop/symbolic_extents.h"
#include "core/loop/walk.h"
#include "core/types/call_form.h"
#include "core/types/call_memo.h"
#include "core/types/dialect.h"
#include "core/types/symbolic_run.h"

namespace baton {
namespace {

using loop::Index;
using loop::Scalar;

struct ValueHash {
  size_t operator()(const FollowedValue& value) const {
    size_t hash = 0;
    for (const Scalar& element : value.elements) hash = hashCombine(hash, element.hash());
    for (const FollowedValue* field : value.fields) hash = hashCombine(hash, std::hash<const void*>()(field));
    return hash;
  }
};

struct ValueEqual {
  bool operator()(const FollowedValue& a, const FollowedValue& b) const {
    const auto isSame = [](const Scalar& x, const Scalar& y) {
      return x.isUnknown() ? y.isUnknown() && x.dtype() == y.dtype() : same(x, y);
    };
    return a.fields == b.fields &&
           std::equal(a.elements.begin(), a.elements.end(), b.elements.begin(), b.elements.end(), isSame);
  }
};

/// Null if the value has parts and none of them is known.
const FollowedValue* intern(FollowedValue value) {
  static auto* const kValues = new std::unordered_set<FollowedValue, ValueHash, ValueEqual>;
  static std::mutex mutex;
  const auto isUnknown = [](const Scalar& element) { return element.isUnknown(); };
  const bool hasParts = !value.elements.empty() || !value.fields.empty();
  if (hasParts && std::all_of(value.elements.begin(), value.elements.end(), isUnknown) &&
      std::count(value.fields.begin(), value.fields.end(), nullptr) == std::ssize(value.fields)) {
    return nullptr;
  }
  const std::lock_guard lock(mutex);
  return &*kValues->insert(std::move(value)).first;
}

const FollowedValue* valueOfConstant(const Constant& constant) {
  const Tensor* tensor = nullptr;
  try {
    tensor = constant.value();
  } catch (const ProgramError&) {
    // Whatever needs a damaged constant reports it.
  }
  if (!tensor) return nullptr;
  Index elements;
  const DType dtype = tensor->dtype();
  for (int64_t i = 0; i < tensor->size(); ++i) {
    elements.push_back(dtype.isFloat() ? Scalar::ofReal(dtype, tensor->real(i))
                                       : Scalar::ofInteger(dtype, tensor->integer(i)));
  }
  return intern({std::move(elements)});
}

/// An element in the form that `FollowedValue` holds.
Scalar settled(const Scalar& element, loop::ExtentFinder& finder) {
  constexpr int kMostNodes = 24;
  const DType dtype = element.dtype();
  if (!element.node()) return element;
  if (dtype.isInteger()) return loop::scalarOf(finder.extentOf(element), dtype);
  if (const std::optional<bool> truth = dtype.isBool() ? finder.decide(element) : std::nullopt) return *truth;
  int nodeCount = 0;
  forEachNode(element, [&](const Scalar& /*part*/) { ++nodeCount; });
  return nodeCount <= kMostNodes && finder.isFraction(element) ? element : Scalar::unknown(dtype);
}

/// Takes the tensors of a type from the front of `tensors`.
const FollowedValue* assemble(Type type, std::span<Index>& tensors) {
  FollowedValue value;
  for (const Type field : type.parts()) value.fields.push_back(assemble(field, tensors));
  if (type.isTuple()) return intern(std::move(value));
  value.elements = std::move(tensors.front());
  tensors = tensors.subspan(1);
  if (std::ssize(value.elements) != elementCount(type.shape())) return nullptr;
  loop::ExtentFinder finder;
  for (Scalar& element : value.elements) element = settled(element, finder);
  return intern(std::move(value));
}

bool readsOnlyShape(const OpDef& op) {
  return op.name.ends_with("shape_of") || op.name.ends_with("ndarray_size") || op.name == "evaluate_extents";
}

bool holdsOnly(Type type, bool (*isFit)(Type)) {
  const auto isFitField = [&](Type field) { return holdsOnly(field, isFit); };
  return type.isTuple() ? std::all_of(type.parts().begin(), type.parts().end(), isFitField) : isFit(type);
}

bool isComputableTensor(Type type) { return type.isTensor() && type.dtype().isComputable(); }

}  // namespace

bool isSmallTensor(Type type) {
  // Floats serve only as the scales and regions of resizing, while small layers of them are common.
  constexpr int64_t kMostFloats = 8;
  if (!isComputableTensor(type) || !type.isStatic() || type.dtype().lanes != 1) return false;
  const int64_t limit = type.dtype().isFloat() ? kMostFloats : kMaxFollowedElements;
  const auto isShort = [&](int64_t extent) { return extent <= limit; };
  return std::all_of(type.shape().begin(), type.shape().end(), isShort) &&
         elementCount(type.shape()).value_or(INT64_MAX) <= limit;
}

const FollowedValue* followedValueOf(Type type, std::vector<Index> tensors) {
  std::span<Index> rest = tensors;
  return !type.contains(TypeKind::Data) && tensors.size() == flattenTuple(type).size() ? assemble(type, rest)
                                                                                       : nullptr;
}

const FollowedValue* ValueFollower::follow(const ExprNode& root) {
  if (root.wasFollowed()) return root.followed();
  std::vector<const ExprNode*> stack{&root};
  while (!stack.empty()) {
    const ExprNode& node = *stack.back();
    const size_t depth = stack.size();
    if (!node.wasFollowed()) {
      for (const ExprNode* source : sourcesOf(node)) {
        if (!source->wasFollowed()) stack.push_back(source);
      }
      if (stack.size() > depth) continue;
      node.setFollowed(valueFromSources(node));
    }
    stack.pop_back();
  }
  return root.followed();
}

bool ValueFollower::isComputed(const Call& call) const {
  const OpDef& op = *call.op;
  const auto isComputable = [&](const Expr& arg) { return holdsOnly(typeOf(*arg), isComputableTensor); };
  return (op.lower || op.view || op.identity) && !op.stateful && op.fusion != Fusion::Contraction &&
         holdsOnly(typeOf(call), isSmallTensor) &&
         std::all_of(call.args().begin(), call.args().end(), isComputable);
}

std::vector<const ExprNode*> ValueFollower::sourcesOf(const ExprNode& node) const {
  if (const ExprNode* value = letValues_.get(&node)) return {value};
  if (node.is<Let>()) return {node.as<Let>().body().get()};
  std::vector<const ExprNode*> sources;
  const Call* call = node.tryAs<Call>();
  if (node.is<Tuple>() || node.is<Projection>() ||
      (call && !readsOnlyShape(*call->op) && isComputed(*call))) {
    for (const Expr& child : node.children()) sources.push_back(child.get());
  }
  return sources;
}

const FollowedValue* ValueFollower::valueFromSources(const ExprNode& node) const {
  if (const ExprNode* value = letValues_.get(&node)) return value->followed();
  if (node.is<Let>()) return node.as<Let>().body()->followed();
  if (node.is<Constant>())
    return isSmallTensor(typeOf(node)) ? valueOfConstant(node.as<Constant>()) : nullptr;
  if (node.is<Call>()) return isComputed(node.as<Call>()) ? valueOfCall(node.as<Call>()) : nullptr;
  if (const auto* projection = node.tryAs<Projection>()) {
    const FollowedValue* tuple = projection->tuple()->followed();
    const bool hasField = tuple && projection->index >= 0 && projection->index < std::ssize(tuple->fields);
    return hasField ? tuple->fields[projection->index] : nullptr;
  }
  if (!node.is<Tuple>()) return nullptr;
  FollowedValue tuple;
  for (const Expr& field : node.children()) tuple.fields.push_back(field->followed());
  return intern(std::move(tuple));
}

const FollowedValue* ValueFollower::valueOfCall(const Call& call) const {
  const bool readsValues = !readsOnlyShape(*call.op);
  std::vector<Type> types;
  std::vector<const FollowedValue*> values;
  for (const Expr& arg : call.args()) {
    types.push_back(typeOf(*arg));
    values.push_back(readsValues ? arg->followed() : nullptr);
  }
  if (readsValues && !values.empty() &&
      std::count(values.begin(), values.end(), nullptr) == std::ssize(values))
    return nullptr;

  thread_local CallMemo<const FollowedValue*> memo;
  const CallMemo<const FollowedValue*>::Key key{*call.op, call.attrs, types, values};
  if (const FollowedValue* const* known = memo.find(key)) return *known;
  if (checkCallForm(*call.op, types.size(), call.attrs)) return nullptr;
  const FollowedValue* value =
      followedValueOf(typeOf(call), runSymbolically(*call.op, call.attrs, types, values));
  memo.keep(key, value);
  return value;
}

std::optional<std::vector<Extent>> followedExtents(const Expr& expr) {
  if (!isSmallTensor(expr->type())) return std::nullopt;
  std::vector<Extent> extents(elementCount(expr->type().shape()).value_or(0), Extent::unknown());
  const FollowedValue* value = followedValue(expr);
  loop::ExtentFinder finder;
  for (size_t i = 0; value && i < extents.size(); ++i) extents[i] = finder.extentOf(value->elements[i]);
  return extents;
}

std::optional<Tensor> followedConstant(const Expr& expr) {
  const Type type = expr->type();
  const FollowedValue* value = isSmallTensor(type) ? followedValue(expr) : nullptr;
  const auto isConstant = [](const Scalar& element) { return element.isConstant(); };
  if (!value || !std::all_of(value->elements.begin(), value->elements.end(), isConstant)) return std::nullopt;
  Tensor tensor = Tensor::uninitialized(type.dtype(), type.shape());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Scalar& element = value->elements[i];
    type.dtype().isFloat() ? tensor.setReal(i, element.real()) : tensor.setInteger(i, element.integer());
  }
  return tensor;
}

}  // namespace baton
