// What the standard attention operators share with those of ONNX Runtime.
#pragma once

#include "formats/onnx/expand/layer.h"

namespace baton::onnx {

/// (batch, time, heads * size) as (batch, heads, time, size), and back.
Value splitHeads(Value x, const Scalar& heads);
Value joinHeads(Value x);

/// What happens to the products of queries and keys before their softmax, in order. Each is optional.
struct Scoring {
  /// By default, 1 over the root of a head's size.
  std::optional<double> scale;
  /// Scores are squeezed between this and its negative, unless it is 0.
  double cap = 0;
  Value bias;
  /// A key gets no weight where this is false.
  Value visible;
  /// One more score in each row, which takes weight but has no value.
  Value sink;
};

struct Attended {
  Value products, capped, scores, weights;
  /// As (batch, heads, time, size).
  Value output;
};

/// Takes tensors of (batch, heads, time, size), and computes in float32 at least. Several heads of `query`
/// may share each head of `key` and `value`.
Attended attend(Value query, Value key, Value value, const Scoring& scoring);

/// Turns pairs of the first `size` elements of each head of `x`, by angles given as (batch, time, size / 2).
Value rotated(Value x, Value cosine, Value sine, const Scalar& size, bool interleaved);

/// The positions of a node's optional inputs.
struct AttentionInputs {
  size_t mask, past, scoreBias;
};

/// ONNX Runtime's `Attention` after its first product, which gave queries, keys and values side by side.
Value attendToProjections(Layer& layer, Value projected, DType dtype, const AttentionInputs& inputs);

/// Adds ONNX Runtime's operators.
void addRuntimeAttention(Converters& all);

}  // namespace baton::onnx
