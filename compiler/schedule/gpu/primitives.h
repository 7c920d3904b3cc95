// What a GPU schedule may ask of the device, as intrinsics of the loop IR. Arithmetic in a scheduled kernel
// is all scalar; vectors exist only to move memory in wide, aligned accesses.
#pragma once

#include <optional>

#include "core/loop/builder.h"

namespace baton::gpu {

using loop::Block;
using loop::Buffer;
using loop::Builder;
using loop::Index;
using loop::Opcode;
using loop::Scalar;
using loop::Scope;
using loop::Stmt;

/// The widest load or store.
inline constexpr int kVectorBytes = 16;
inline constexpr int kWarpThreads = 32;
/// Each buffer in shared memory starts at a multiple of this many bytes.
inline constexpr int64_t kSharedAlignment = 128;

/// An operand marked `&` is a load that only stands for its address.
enum class Primitive : uint8_t {
  ThreadIndex,
  BlockIndex,  ///< (axis), an int32.
  Barrier,     ///< Waits for the block's threads, and shows them each other's stores.
  Pack,        ///< (values...): a vector.
  Lane,        ///< (vector, index).

  // CUDA only.
  ShuffleXor,  ///< (value, mask): the 32-bit value of the warp's thread whose number differs by the mask.
  ApproximateExp2,     ///< (float32), within 2 units in the last place.
  ApproximateInverse,  ///< (float32), within 1 unit in the last place.
  LoadFragments,       ///< (&shared): `ldmatrix`, giving four words.
  MatrixMultiply,      ///< (zero of the operands' type, four words of A, two of B, four sums): `mma`.

  // From sm_80.
  CopyAsync,     ///< (&shared, &global, predicate): starts to copy a vector, or zeros where that is false.
  CommitCopies,  ///< Closes a group of copies.
  AwaitCopies,   ///< (count): waits until at most that many groups are under way.

  // From sm_90.
  AwaitInputs,        ///< Waits for the launch before this one to end.
  ClusterBarrier,     ///< A `Barrier` for all the blocks that differ only along the second axis.
  LoadFromPeer,       ///< (&shared, block): four float32 values of another block in the cluster.
  ShowToTensorCores,  ///< Lets `StartWarpgroupMultiply` see the thread's stores, after the next barrier.
  /// (&left, &right, sums...): a warpgroup starts `wgmma` on two swizzled stages. Gives the sums, not yet
  /// ready.
  StartWarpgroupMultiply,
  AwaitWarpgroupMultiply,  ///< (sums): the same, once they are ready.
};

Scalar call(Primitive primitive, DType dtype, Index operands = {});
/// Runs a primitive that gives no value.
void perform(Builder& builder, Primitive primitive, Index operands = {});
std::optional<Primitive> primitiveOf(const Scalar& value);
bool uses(const Block& block, Primitive primitive);

/// One value stays as it is.
Scalar pack(Index values);
Scalar lane(const Scalar& vector, int index);

/// Runs `body` in a block of its own, so that the shared memory that it allocates is free again afterwards.
void scoped(Builder& builder, Builder::Body body);

}  // namespace baton::gpu
