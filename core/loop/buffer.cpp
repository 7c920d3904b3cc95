#include <algorithm>

#include "core/ir/type.h"
#include "core/loop/arithmetic.h"
#include "core/support/error.h"

namespace baton::loop {

Buffer::Buffer(Symbol name, DType dtype, Index shape, Scope scope) {
  auto* node = new BufferNode;
  node_ = node;
  node->name = name;
  node->dtype = dtype;
  node->scope = scope;
  for (const Scalar& extent : shape) {
    BATON_CHECK(!extent.isUnknown(), "a buffer's extents can be computed");
    node->shape.push_back(cast(kInt64, extent));
  }
}

Buffer::Buffer(Tensor contents, Symbol name) : Buffer(name, contents.dtype(), toIndex(contents.shape())) {
  const_cast<BufferNode*>(node())->contents = std::move(contents);
}

Scalar Buffer::size() const { return product(shape()); }

Shape Buffer::staticShape() const {
  Shape extents;
  for (const Scalar& extent : shape()) extents.push_back(extent.known().value_or(kAnyDim));
  return extents;
}

bool Buffer::isStatic() const {
  return std::all_of(shape().begin(), shape().end(),
                     [](const Scalar& extent) { return extent.isConstant(); });
}

Scalar Buffer::position(const Index& index) const {
  if (index.size() == 1) return cast(kInt64, index[0]);
  BATON_CHECK(index.size() == shape().size(), "an index has one entry, or one for each axis");
  Scalar flat = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) flat = flat * shape()[axis] + cast(kInt64, index[axis]);
  return flat;
}

Scalar Buffer::at(Index index) const {
  int lanes = 1;
  for (const Scalar& entry : index) lanes = std::max(lanes, entry.lanes());
  return load(std::move(index), lanes, true);
}

Scalar Buffer::load(Index index, int lanes, const Scalar& predicate) const {
  BATON_CHECK(index.size() == 1 || index.size() == shape().size(),
              "an index has one entry, or one for each axis");
  const DType loaded = dtype().withLanes(dtype().lanes * lanes);
  const bool isEmpty =
      std::any_of(shape().begin(), shape().end(), [](const Scalar& extent) { return extent.is(0); });
  if (isEmpty || predicate.is(0)) return Scalar::ofInteger(loaded, 0);
  for (Scalar& entry : index) entry = cast(kInt64, entry);
  if (const Tensor* known = contents(); known && lanes == 1) {
    const Scalar flat = known->size() == 1 ? Scalar(0) : position(index);
    if (flat.isConstant() && inRange(flat, known->size()).is(1)) {
      const Scalar value = loaded.isFloat() ? Scalar::ofReal(loaded, known->real(flat.integer()))
                                            : Scalar::ofInteger(loaded, known->integer(flat.integer()));
      return select(predicate, value, Scalar::ofInteger(loaded, 0));
    }
  }
  index.push_back(predicate);
  Node node(Opcode::Load, loaded, std::move(index));
  node.buffer = *this;
  return Scalar::of(std::move(node));
}

Scalar Buffer::broadcastAt(const Index& index) const {
  BATON_CHECK(index.size() >= shape().size(), "broadcasting drops no axis");
  Index own(index.end() - rank(), index.end());
  for (int axis = 0; axis < rank(); ++axis) {
    // An extent that is unknown until the kernel runs may turn out to be 1.
    if (!dim(axis).isConstant()) own[axis] = min(own[axis], dim(axis) - 1);
    if (dim(axis).is(1)) own[axis] = 0;
  }
  return at(std::move(own));
}

Scalar Buffer::atOr(const Index& index, const Scalar& outside) const {
  Scalar inside = true;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    inside = inside && inRange(cast(kInt64, index[axis]), index.size() == 1 ? size() : shape().at(axis));
  }
  const Scalar loaded = guarded(inside, at(index)), fill = cast(dtype(), outside);
  const bool masksToFill = loaded.op() == Opcode::Load && same(fill, Scalar::ofInteger(dtype(), 0));
  return masksToFill ? loaded : select(inside, loaded, fill);
}

}  // namespace baton::loop
