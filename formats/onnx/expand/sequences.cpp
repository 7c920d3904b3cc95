// Sequences whose length is known while importing, which become tuples, and optional tensors.
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

constexpr int64_t kMaxLength = 1 << 16;

Value sequenceOf(Layer& layer, const Values& items) {
  for (const Value item : items) {
    if (item.isTuple()) throw Refusal("a sequence can hold only tensors");
  }
  return sequenceOf(layer.builder, items);
}

/// The position that an input gives in a sequence, which must be below `limit`.
size_t positionIn(Layer& layer, size_t input, size_t limit) {
  const size_t length = layer[0].fields().size();
  const Scalar position = layer.has(input) ? fromEnd(layer.integerIn(input), length) : Scalar(limit) - 1;
  if (!inRange(position, limit).is(1))
    throw Unsupported("the position must be a constant within the sequence");
  return position.integer();
}

Value convertInsert(Layer& layer) {
  Values items = layer[0].fields();
  items.insert(items.begin() + positionIn(layer, 2, items.size() + 1), layer[1]);
  return sequenceOf(layer, items);
}

Value convertErase(Layer& layer) {
  Values items = layer[0].fields();
  items.erase(items.begin() + positionIn(layer, 1, items.size()));
  return sequenceOf(layer, items);
}

Value convertSplitToSequence(Layer& layer) {
  const Value x = layer[0];
  const int axis = x.axis(layer.integer("axis", 0));
  if (layer.has(1) && layer[1].rank() > 0)
    return sequenceOf(layer, splitExactly(x, axis, layer.integersIn(1)));
  const Scalar length = layer.has(1) ? layer.integerIn(1) : 1, count = ceilDiv(x.dim(axis), length);
  if (!(length > 0 && count <= kMaxLength).is(1)) throw Unsupported("the number of parts must be fixed");
  Values parts;
  for (int64_t i = 0; i < count.integer(); ++i) {
    const bool keepsAxis = layer.has(1) || layer.flag("keepdims", true);
    parts.push_back(keepsAxis ? slice(x, axis, length * i, length * (i + 1)) : takeAt(x, i, axis));
  }
  return sequenceOf(layer, parts);
}

}  // namespace

void addSequences(Converters& all) {
  all["ConcatFromSequence"] = [](Layer& layer) {
    const Values& items = layer[0].fields();
    const int64_t axis = layer.integer("axis");
    return layer.flag("new_axis") ? stack(items, axis) : concatenate(items, axis);
  };
  all["OptionalGetElement"] = [](Layer& layer) { return layer[0]; };
  all["OptionalHasElement"] = [](Layer& layer) { return layer.builder.scalar(layer.has(0)); };
  all["SequenceAt"] = [](Layer& layer) {
    return layer[0].field(positionIn(layer, 1, layer[0].fields().size()));
  };
  all["SequenceConstruct"] =
      all["SequenceEmpty"] = [](Layer& layer) { return sequenceOf(layer, layer.inputs()); };
  all["SequenceErase"] = convertErase;
  all["SequenceInsert"] = convertInsert;
  all["SequenceLength"] = [](Layer& layer) { return layer.builder.scalar(layer[0].fields().size()); };
  all["SplitToSequence"] = convertSplitToSequence;
}

}  // namespace baton::onnx
