// Operators that take positions as data, or give them.
#include "formats/tflite/convert/products.h"

namespace baton::tflite {
namespace {

Value convertGather(const Layer& layer) {
  enum : uint8_t { kAxis, kBatchAxes };
  const int axis = layer[0].axis(layer.options.integer(kAxis));
  const int64_t batchAxes = layer.options.integer(kBatchAxes);
  if (batchAxes == 0) return take(layer[0], layer[1], axis);
  return call("take", {layer[0], layer[1]},
              {{"batch_dims", batchAxes < 0 ? batchAxes + layer[1].rank() : batchAxes},
               {"axis", axis},
               {"mode", "fast"}});
}

/// A quantised table is dequantised after its rows are picked.
Value convertEmbeddingLookup(const Layer& layer) {
  const Input table = layer.input(1);
  if (!table.isQuantized() || !layer.output().dtype.isFloat()) return take(table.value, layer[0], 0);
  const Value rows = take(hybridWeight(table).value, layer[0], 0), scales = scalesOf(layer, table);
  const Value own = scales.rank() == 0 ? scales : expandDims(take(scales, layer[0], 0), 1, rows.rank() - 1);
  return converted(converted(rows, kFloat32) * own, layer.output().dtype);
}

/// Quantised updates are summed as steps from the result's zero point.
Value convertScatterNd(const Layer& layer) {
  const auto scattered = [&](const Value& updates) {
    const Value empty = zeros(layer.builder, layer.numbers(2), updates.dtype());
    return call("scatter_nd", {empty, moveAxis(layer[0], -1, 0), updates}, {{"mode", "add"}});
  };
  const Encoding result = layer.output();
  if (!result.isQuantized() || result.zero() == 0) return scattered(layer[1]);
  const Value zero = layer.scalar(kInt32, static_cast<double>(result.zero()));
  return converted(scattered(converted(layer[1], kInt32) - zero) + zero, result.dtype);
}

/// The start is moved so that the whole update fits.
Value convertDynamicUpdateSlice(const Layer& layer) {
  const Value x = layer[0], update = ofRank(layer[1], x.rank());
  const Index starts = layer.numbers(2);
  if (starts.size() != x.rank()) throw Refusal("it needs a start for each axis");
  Values places;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value own = positions(layer.builder, update.dim(axis), kInt64, x.rank() - 1 - axis);
    places.push_back(
        broadcastTo(own + clamp(starts[axis], 0, x.dim(axis) - update.dim(axis)), update.shape()));
  }
  return places.empty() ? update : call("scatter_nd", {x, stack(places, 0), update});
}

Value convertOneHot(const Layer& layer) {
  return call(
      "one_hot", {layer[0], reshape(layer[2], {}), reshape(layer[3], {})},
      {{"depth", layer.constant(1)}, {"axis", layer.options.integer(0)}, {"dtype", layer[2].dtype()}});
}

Value convertTopK(const Layer& layer) {
  const Scalar count = cast(kInt64, layer.builder.numbers(reshape(layer[1], {}))[0]);
  const Attrs attrs{{"dtype", layer.output(1).dtype}};
  if ((count > 0).is(1)) return call("topk", {layer[0]}, attrs.with("k", count.integer()));
  // Relay reads a count of 0 as all.
  Values leaders = call("dyn.topk", {layer[0], layer.builder.scalar(count)}, attrs).fields();
  for (Value& part : leaders) part = slice(part, -1, 0, count);
  return tupleOf(leaders);
}

Value convertSparseToDense(const Layer& layer) {
  return call("sparse_to_dense", {layer[0], layer[2], reshape(layer[3], {})},
              {{"output_shape", layer.constants(1)}});
}

}  // namespace

void addIndexing(Converters& all) {
  all["DYNAMIC_UPDATE_SLICE"] = convertDynamicUpdateSlice;
  all["EMBEDDING_LOOKUP"] = convertEmbeddingLookup;
  all["GATHER"] = convertGather;
  all["GATHER_ND"] = [](const Layer& layer) {
    return call("gather_nd", {layer[0], moveAxis(layer[1], -1, 0)});
  };
  all["ONE_HOT"] = convertOneHot;
  all["SCATTER_ND"] = convertScatterNd;
  all["SPARSE_TO_DENSE"] = convertSparseToDense;
  all["TOPK_V2"] = convertTopK;
  all["WHERE"] = [](const Layer& layer) { return converted(call("argwhere", {layer[0]}), kInt64); };
}

}  // namespace baton::tflite
