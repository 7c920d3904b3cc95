// Operators that read, write or find elements by position.
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

Value convertGatherElements(Layer& layer) {
  Value x = layer[0];
  const Value indices = layer[1];
  const int axis = x.axis(layer.integer("axis", 0));
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis && !same(x.dim(other), indices.dim(other))) x = slice(x, other, 0, indices.dim(other));
  }
  return call("gather", {x, indices}, {{"axis", axis}});
}

/// Positions that are counted out from sizes, as those into an attention mask are, span the axes whose names
/// they have, even if those have been flattened.
void tieToCountedPositions(const Scalar& extent, Value indices) {
  if (indices.data().readsInputs) return;
  for (const Scalar& count : concatenated(indices.shape(), {indices.size()}))
    indices.builder().ties().demand(extentOf(extent), extentOf(count), Ties::Stretching::Allowed);
}

Value convertGather(Layer& layer) {
  const int64_t axis = layer.integer("axis", 0);
  tieToCountedPositions(layer[0].dim(axis), layer[1]);
  return take(layer[0], layer[1], axis);
}

Value convertGatherNd(Layer& layer) {
  const Value x = layer[0], indices = layer[1];
  for (const Scalar& extent : x.shape()) tieToCountedPositions(extent, indices);
  return call("gather_nd", {x, moveAxis(indices, -1, 0)}, {{"batch_dims", layer.integer("batch_dims", 0)}});
}

/// `scatter` combines updates with a tensor in one of Relay's modes.
Value scattered(Layer& layer, FunctionRef<Value(Value, Value, const std::string&)> scatter) {
  const Value data = layer[0], updates = layer[2];
  const std::string mode = layer.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (mode == "none") return scatter(data, updates, "update");
  if (mode != "mean") return converted(scatter(widened(data), widened(updates), mode), data.dtype());
  const DType wide = data.dtype().isFloat() ? kFloat64 : data.dtype().isSigned() ? kInt64 : kUInt64;
  const Value one = layer.builder.scalar(Scalar::ofInteger(wide, 1));
  const Value sums = scatter(converted(data, wide), converted(updates, wide), "add");
  const Value counts = scatter(filled(one, data.shape()), filled(one, updates.shape()), "add");
  return converted(arithmetic(wide.isFloat() ? "divide" : "floor_divide", sums, counts), data.dtype());
}

Value convertScatterElements(Layer& layer) {
  return scattered(layer, [&](Value data, Value updates, const std::string& mode) {
    return call("scatter_elements", {data, layer[1], updates},
                {{"axis", layer.integer("axis", 0)}, {"reduction", mode}});
  });
}

Value convertScatterNd(Layer& layer) {
  return scattered(layer, [&](Value data, Value updates, const std::string& mode) {
    return call("scatter_nd", {data, moveAxis(layer[1], -1, 0), updates}, {{"mode", mode}});
  });
}

Value convertTensorScatter(Layer& layer) {
  const Value cache = layer[0], update = layer[1];
  const int axis = cache.axis(layer.integer("axis", -2));
  Value places = positions(layer.builder, update.dim(axis), kInt64, cache.rank() - 1 - axis);
  if (layer.has(2)) places = places + expandDims(layer[2], 1, cache.rank() - 1);
  if (layer.choice("mode", {"linear", "circular"}) == "circular")
    places = arithmetic("floor_mod", places, cache.dim(axis));
  return call("scatter_elements", {cache, broadcastTo(places, update.shape()), update}, {{"axis", axis}});
}

Value convertTopK(Layer& layer) {
  const Value x = layer[0];
  const int axis = x.axis(layer.integer("axis", -1));
  const Scalar count = layer.has(1) ? layer.integerIn(1) : layer.integer("k");
  const Attrs attrs{{"axis", axis}, {"is_ascend", !layer.flag("largest", true)}, {"dtype", kInt64}};
  if ((count > 0).is(1)) return call("topk", {x}, attrs.with("k", count.integer()));
  // Relay reads a count of 0 as all.
  const Value leaders = call("dyn.topk", {x, layer.builder.scalar(count)}, attrs);
  return tupleOf({slice(leaders.field(0), axis, 0, count), slice(leaders.field(1), axis, 0, count)});
}

Value convertCompress(Layer& layer) {
  const Value x = layer.find("axis") ? layer[0] : reshape(layer[0], {layer[0].size()});
  return take(x, squeeze(call("argwhere", {layer[1]}), {1}), layer.integer("axis", 0));
}

Value convertOneHot(Layer& layer) {
  const Scalar depth = layer.integerIn(1);
  const Value given = converted(layer[0], kInt64), indices = where(less(given, 0), given + depth, given);
  const Values args{indices, takeAt(layer[2], 1, 0), takeAt(layer[2], 0, 0)};
  const Attrs attrs{{"axis", layer.integer("axis", -1)}, {"dtype", layer[2].dtype()}};
  if (depth.isConstant()) return call("one_hot", args, attrs.with("depth", depth.integer()));
  return call("dyn.one_hot", {args[0], args[1], args[2], layer.builder.scalar(depth)}, attrs);
}

/// A vector's distinct values: where each first occurs, which of them each element is, and how often each
/// occurs.
struct Distinct {
  Value firsts;
  Value inverse;
  Value counts;
};

enum class Order : uint8_t { Sorted, AsFound };

Distinct distinct(Value keys, Order order) {
  enum : uint8_t { kValues, kFirsts, kInverse, kCount, kCounts };
  const Values found =
      call("unique", {keys}, {{"sorted", order == Order::Sorted}, {"return_counts", true}}).fields();
  const Scalar count = cast(kInt64, keys.builder().numbers(found[kCount])[0]);
  return {converted(slice(found[kFirsts], 0, 0, count), kInt64), converted(found[kInverse], kInt64),
          converted(slice(found[kCounts], 0, 0, count), kInt64)};
}

/// For each element of a vector, the number of distinct ones below it.
Value ranksOf(Value keys) { return distinct(keys, Order::Sorted).inverse; }

/// For each slice along the first axis, a number that orders the slices as a dictionary would.
Value sliceKeys(Value x) {
  constexpr int64_t kMaxSliceSize = 64;
  const Value rows = reshape(x, {x.dim(0), product(entriesFrom(x.shape(), 1))});
  if (!(rows.dim(1) <= kMaxSliceSize).is(1))
    throw Unsupported("only slices of up to {} elements can be compared", kMaxSliceSize);
  Value keys = zeros(x.builder(), {x.dim(0)}, kInt64);
  for (int64_t column = 0; column < rows.dim(1).integer(); ++column) {
    keys = ranksOf(keys * x.dim(0) + ranksOf(takeAt(rows, column, 1)));
  }
  return keys;
}

Value convertUnique(Layer& layer) {
  const Value x = layer.find("axis") ? layer[0] : reshape(layer[0], {layer[0].size()});
  const int64_t axis = layer.integer("axis", 0);
  const Value keys = x.rank() == 1 ? x : sliceKeys(moveAxis(x, axis, 0));
  const Distinct found = distinct(keys, layer.flag("sorted", true) ? Order::Sorted : Order::AsFound);
  return tupleOf({take(x, found.firsts, axis), found.firsts, found.inverse, found.counts});
}

}  // namespace

void addIndexing(Converters& all) {
  all["Compress"] = convertCompress;
  all["Gather"] = convertGather;
  all["GatherElements"] = convertGatherElements;
  all["GatherND"] = convertGatherNd;
  all["NonZero"] = [](Layer& layer) {
    return converted(transpose(call("argwhere", {layer[0]}), {1, 0}), kInt64);
  };
  all["OneHot"] = convertOneHot;
  all["ReverseSequence"] = [](Layer& layer) {
    return call(
        "reverse_sequence", {layer[0], layer[1]},
        {{"seq_axis", layer.integer("time_axis", 0)}, {"batch_axis", layer.integer("batch_axis", 1)}});
  };
  all["Scatter"] = all["ScatterElements"] = convertScatterElements;
  all["ScatterND"] = convertScatterNd;
  all["TensorScatter"] = convertTensorScatter;
  all["TopK"] = convertTopK;
  all["Trilu"] = [](Layer& layer) {
    return call("trilu", {layer[0], layer.has(1) ? layer.scalarIn(1) : layer.builder.scalar(0)},
                {{"upper", layer.flag("upper", true)}});
  };
  all["Unique"] = convertUnique;
  all["ai.onnx.ml.ArrayFeatureExtractor"] = [](Layer& layer) {
    return take(expandDims(layer[0], 0, layer[0].rank() == 1 ? 1 : 0), reshape(layer[1], {layer[1].size()}),
                -1);
  };
}

}  // namespace baton::onnx
