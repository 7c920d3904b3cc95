// Sequences, and optional values, which are sequences of at most one item.
#include <algorithm>

#include "formats/onnx/builder/control.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// A longer sequence is built by a loop.
constexpr int64_t kMaxLength = 1 << 16;

Value convertConstruct(Layer& layer) {
  if (std::ranges::any_of(layer.inputs(), isSequence)) throw Refusal("a sequence can hold only tensors");
  return sequenceOf(layer.builder, layer.inputs());
}

/// The position that an input gives in a tuple, if it is a constant. It must be below the length plus
/// `extra`.
std::optional<size_t> fixedPosition(Layer& layer, size_t input, size_t extra = 0) {
  if (!layer[0].isTuple()) return std::nullopt;
  const size_t length = layer[0].fields().size();
  const Scalar position =
      simplified(layer.has(input) ? fromEnd(layer.integerIn(input), length) : Scalar(length + extra) - 1);
  if (!position.isConstant()) return std::nullopt;
  if (!inRange(position, length + extra).is(1))
    throw Misfit(Fault::AxisOutOfRange, "the position is outside a sequence of {}",
                 counted(length, "tensor"));
  return position.integer();
}

/// How many items lie at or after the position that an input gives.
Value itemsFrom(Layer& layer, Value list, size_t input) {
  const Value position = converted(layer.scalarIn(input), kInt64);
  return where(less(position, 0), -position, lengthOf(list) - position);
}

/// Moves the last `count` items of one list to the end of another sequence, and gives both.
Values moveItems(Value from, Value to, Value count) {
  ProgramBuilder& builder = from.builder();
  return repeatRounds(builder, {builder.numbers(count)[0], {from, to}},
                      [](Value /*round*/, const Values& lists) {
                        return Round{{withoutLast(lists[0]), appended(lists[1], lastOf(lists[0]))}};
                      });
}

/// Changes the end of what is left of a list without its last `count` items.
Value changedBefore(Value list, Value count, FunctionRef<Value(Value)> change) {
  const Values parts = moveItems(list, sequenceOf(list.builder(), {}), count);
  return moveItems(parts[1], change(parts[0]), count)[1];
}

Value convertAt(Layer& layer) {
  if (const std::optional<size_t> position = fixedPosition(layer, 1)) return layer[0].field(*position);
  const Value list = asList(layer[0]);
  return itemFromEnd(list, itemsFrom(layer, list, 1) - 1);
}

Value convertInsert(Layer& layer) {
  if (isSequence(layer[1])) throw Refusal("a sequence can hold only tensors");
  if (!layer.has(2) || (layer[0].isTuple() && layer[0].fields().empty())) return appended(layer[0], layer[1]);
  if (const std::optional<size_t> position = fixedPosition(layer, 2, 1)) {
    Values items = layer[0].fields();
    items.insert(items.begin() + *position, layer[1]);
    return sequenceOf(layer.builder, items);
  }
  const Value list = asList(layer[0]);
  return changedBefore(list, itemsFrom(layer, list, 2),
                       [&](Value front) { return appended(front, layer[1]); });
}

Value convertErase(Layer& layer) {
  if (const std::optional<size_t> position = fixedPosition(layer, 1)) {
    Values items = layer[0].fields();
    items.erase(items.begin() + *position);
    return sequenceOf(layer.builder, items);
  }
  const Value list = asList(layer[0]);
  return layer.has(1) ? changedBefore(list, itemsFrom(layer, list, 1) - 1, withoutLast) : withoutLast(list);
}

Value convertConcat(Layer& layer) {
  const int64_t axis = layer.integer("axis");
  const bool stacks = layer.flag("new_axis");
  if (!isList(layer[0].type()))
    return stacks ? stack(layer[0].fields(), axis) : concatenate(layer[0].fields(), axis);
  const Loop loop{.count = layer.builder.numbers(lengthOf(layer[0]))[0],
                  .state = {reversed(layer[0])},
                  .concatenates = !stacks};
  const Values results = repeatRounds(layer.builder, loop, [&](Value /*round*/, const Values& rest) {
    return Round{{withoutLast(rest[0])}, {stacks ? lastOf(rest[0]) : moveAxis(lastOf(rest[0]), axis, 0)}};
  });
  return moveAxis(results[1], 0, axis);
}

/// The sequences whose items `make` gives for each position. `make` may carry a state.
Values mapPositions(ProgramBuilder& builder, const Scalar& count, Values state, size_t sequenceCount,
                    FunctionRef<Round(Value, const Values&)> make) {
  const size_t stateCount = state.size();
  state.resize(stateCount + sequenceCount, sequenceOf(builder, {}));
  const Values results =
      repeatRounds(builder, {.count = count, .state = state, .unrollLimit = kMaxLength},
                   [&](Value position, const Values& carried) {
                     Round round = make(position, {carried.begin(), carried.begin() + stateCount});
                     if (round.collected.size() != sequenceCount)
                       throw Refusal("its body gives {}", counted(round.collected.size(), "value"));
                     for (size_t i = 0; i < sequenceCount; ++i)
                       round.state.push_back(appended(carried[stateCount + i], round.collected[i]));
                     return Round{round.state};
                   });
  return {results.begin() + stateCount, results.end()};
}

Value convertSplit(Layer& layer) {
  const Value x = layer[0];
  const int axis = x.axis(layer.integer("axis", 0));
  if (layer.has(1) && layer[1].rank() > 0 && layer[1].size().isConstant())
    return sequenceOf(layer.builder, splitExactly(x, axis, layer.integersIn(1)));
  const auto number = [&](Value scalar) { return layer.builder.numbers(scalar)[0]; };
  if (layer.has(1) && layer[1].rank() > 0) {
    const Value lengths = converted(layer[1], kInt64);
    return mapPositions(layer.builder, lengths.size(), {layer.builder.scalar(0)}, 1,
                        [&](Value position, const Values& start) {
                          const Value end = start[0] + take(lengths, position, 0);
                          return Round{{end}, {slice(x, axis, number(start[0]), number(end))}};
                        })[0];
  }
  const Scalar length = layer.has(1) ? layer.integerIn(1) : 1,
               count = simplified(ceilDiv(x.dim(axis), length));
  if ((length > 0).is(0)) throw Refusal("`split` must be at least 1");
  const auto part = [&](const Scalar& position) {
    const bool keepsAxis = layer.has(1) || layer.flag("keepdims", true);
    if (keepsAxis && length.is(1) && !position.isConstant())
      return expandDims(takeAt(x, position, axis), axis);
    return keepsAxis ? slice(x, axis, length * position, length * (position + 1)) : takeAt(x, position, axis);
  };
  if (!(count <= kMaxLength).is(1)) {
    return mapPositions(layer.builder, count, {}, 1, [&](Value position, const Values& /*state*/) {
      return Round{{}, {part(number(position))}};
    })[0];
  }
  Values parts;
  for (int64_t i = 0; i < count.integer(); ++i) parts.push_back(part(i));
  return sequenceOf(layer.builder, parts);
}

Value convertMap(Layer& layer) {
  const Values inputs = layer.inputs();
  const Scalar count = layer.builder.numbers(lengthOf(layer[0]))[0];
  if (count.is(0)) return tupleOf(Values(layer.outputCount(), layer[0]));
  const auto isWalked = [&](Value input) {
    return isSequence(input) && !(input.isTuple() && count.isConstant());
  };
  Values lists;
  for (const Value input : inputs) {
    if (isWalked(input)) lists.push_back(reversed(asList(input)));
  }
  return tupleOf(
      mapPositions(layer.builder, count, lists, layer.outputCount(), [&](Value position, Values rests) {
        Values items = inputs;
        auto rest = rests.begin();
        for (Value& item : items) {
          if (isWalked(item)) {
            item = lastOf(*rest);
            *rest = withoutLast(*rest);
            ++rest;
          } else if (item.isTuple()) {
            if (!(count == item.fields().size()).is(1)) throw Refusal("the sequences differ in length");
            item = item.field(position.constant()->integer(0));
          }
        }
        return Round{rests, layer.run("body", items)};
      }));
}

Value convertGetElement(Layer& layer) {
  if (!isSequence(layer[0])) return layer[0];
  if (isList(layer[0].type())) return lastOf(layer[0]);
  if (layer[0].fields().empty()) throw Misfit(Fault::AxisOutOfRange, "the optional value is empty");
  return layer[0].fields().size() == 1 ? layer[0].field(0) : layer[0];
}

}  // namespace

void addSequences(Converters& all) {
  all["ConcatFromSequence"] = convertConcat;
  all["Optional"] = [](Layer& layer) {
    return sequenceOf(layer.builder, layer.has(0) ? Values{layer[0]} : Values());
  };
  all["OptionalGetElement"] = convertGetElement;
  all["OptionalHasElement"] = [](Layer& layer) {
    return layer.has(0) && isSequence(layer[0]) ? less(0, lengthOf(layer[0]))
                                                : layer.builder.scalar(layer.has(0));
  };
  all["SequenceAt"] = convertAt;
  all["SequenceConstruct"] = all["SequenceEmpty"] = convertConstruct;
  all["SequenceErase"] = convertErase;
  all["SequenceInsert"] = convertInsert;
  all["SequenceLength"] = [](Layer& layer) { return lengthOf(layer[0]); };
  all["SequenceMap"] = convertMap;
  all["SplitToSequence"] = convertSplit;
}

}  // namespace baton::onnx
