// Reversing and masking sequences.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void relateReverse(OpContext& ctx) {
  if (!ctx.isNone("axis")) ctx.axis("axis", ctx.tensor(0).rank());
  relateSameTensor(ctx);
}

void lowerReverse(Lowering& k) {
  const Buffer& data = k.arg(0);
  k.define([&](Index at) {
    for (int axis = 0; axis < data.rank(); ++axis) {
      if (k.isNone("axis") || axis == k.axis("axis", data.rank())) at[axis] = data.dim(axis) - 1 - at[axis];
    }
    return data.at(at);
  });
}

void expectLengths(OpContext& ctx, const TensorInfo& data, int batchAxis) {
  ctx.expect(1, {{data.dim(batchAxis)}, ctx.tensor(1).dtype}, "one length for each sequence", 0);
}

void relateReverseSequence(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.axis("seq_axis", data.rank());
  ctx.requireInteger(1);
  expectLengths(ctx, data, ctx.axis("batch_axis", data.rank()));
  ctx.result(data);
}

void lowerReverseSequence(Lowering& k) {
  const Buffer &data = k.arg(0), &lengths = k.arg(1);
  const int axis = k.axis("seq_axis", data.rank()), batchAxis = k.axis("batch_axis", data.rank());
  k.define([&](const Index& at) {
    const Scalar length = min(cast(kInt64, lengths(at[batchAxis])), data.dim(axis));
    return data.at(withEntry(at, axis, select(at[axis] < length, length - 1 - at[axis], at[axis])));
  });
}

void relateSequenceMask(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 2);
  const int64_t axis = ctx.integer("axis");
  ctx.require(axis == 0 || axis == 1, Fault::AxisOutOfRange, onAttr("axis"),
              "`axis` is {}, but must be 0 or 1", axis);
  expectLengths(ctx, data, axis == 0 ? 1 : 0);
  ctx.result(data);
}

void lowerSequenceMask(Lowering& k) {
  const Buffer &data = k.arg(0), &lengths = k.arg(1);
  const int64_t axis = k.integer("axis");
  const Scalar mask = cast(data.dtype(), Scalar(k.real("mask_value")));
  k.define([&](const Index& at) { return select(at[axis] < lengths(at[1 - axis]), data.at(at), mask); });
}

}  // namespace

void add_sequence_ops(OperatorSet& operators) {
  operators.add({
      .name = "reverse",
      .doc = "Reverses the order of the elements along an axis.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ReverseAttrs",
      .attrs = {{"axis", AttrKind::Int, kNone, "The axis to reverse; `None` reverses all."}},
      .fusion = Fusion::Injective,
      .relate = relateReverse,
      .lower = lowerReverse,
  });
  operators.add({
      .name = "reverse_sequence",
      .doc = "Reverses the start of each sequence in a batch.",
      .args = {{"data", "The batch of sequences."},
               {"seq_lengths", "How many elements to reverse in each; it is held to the sequence's length."}},
      .attrsClass = "relay.attrs.ReverseSequenceAttrs",
      .attrs = {{"seq_axis", AttrKind::Int, 1, "The axis that a sequence runs along."},
                {"batch_axis", AttrKind::Int, 0, "The axis that tells sequences apart."}},
      .fusion = Fusion::Injective,
      .relate = relateReverseSequence,
      .lower = lowerReverseSequence,
  });
  operators.add({
      .name = "sequence_mask",
      .doc = "Replaces what lies beyond the length of each sequence in a batch.",
      .args = {{"data", "Tensor whose first two axes are time and batch, in either order."},
               {"valid_length", "The length of each sequence."}},
      .attrsClass = "relay.attrs.SequenceMaskAttrs",
      .attrs = {{"mask_value", AttrKind::Float, 0.0, "The value to put there."},
                {"axis", AttrKind::Int, 0, "The axis of time, 0 or 1."}},
      .fusion = Fusion::Injective,
      .relate = relateSequenceMask,
      .lower = lowerSequenceMask,
  });
}

}  // namespace baton::ops
