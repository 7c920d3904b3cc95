#include "compiler/schedule/gpu/primitives.h"

#include <algorithm>

#include "core/loop/walk.h"

namespace baton::gpu {
namespace {

constexpr std::string_view kNames[] = {"gpu.thread_index",
                                       "gpu.block_index",
                                       "gpu.barrier",
                                       "gpu.pack",
                                       "gpu.lane",
                                       "gpu.exchange",
                                       "gpu.approximate_exp2",
                                       "gpu.approximate_inverse",
                                       "gpu.load_fragments",
                                       "gpu.matrix_multiply",
                                       "gpu.copy_async",
                                       "gpu.commit_copies",
                                       "gpu.await_copies",
                                       "gpu.await_inputs",
                                       "gpu.cluster_barrier",
                                       "gpu.load_from_peer",
                                       "gpu.show_to_tensor_cores",
                                       "gpu.start_group_multiply",
                                       "gpu.await_group_multiply"};
static_assert(std::size(kNames) == static_cast<size_t>(Primitive::AwaitWarpgroupMultiply) + 1);

}  // namespace

Scalar call(Primitive primitive, DType dtype, Index operands) {
  return loop::intrinsic(kNames[static_cast<size_t>(primitive)], dtype, std::move(operands));
}

void perform(Builder& builder, Primitive primitive, Index operands) {
  builder.evaluate(call(primitive, kInt32, std::move(operands)));
}

std::optional<Primitive> primitiveOf(const Scalar& value) {
  if (value.op() != Opcode::Intrinsic) return std::nullopt;
  const auto* found = std::find(std::begin(kNames), std::end(kNames), value.node()->name.str());
  if (found == std::end(kNames)) return std::nullopt;
  return static_cast<Primitive>(found - kNames);
}

bool uses(const Block& block, Primitive primitive) {
  bool found = false;
  loop::forEachStmt(block, [&](const Stmt& stmt) { found |= primitiveOf(stmt.value) == primitive; });
  return found;
}

Scalar pack(Index values) {
  if (values.size() == 1) return values[0];
  const DType dtype = values[0].dtype().withLanes(static_cast<int>(values.size()));
  return call(Primitive::Pack, dtype, std::move(values));
}

Scalar lane(const Scalar& vector, int index) {
  return vector.lanes() == 1 ? vector : call(Primitive::Lane, vector.dtype().element(), {vector, index});
}

void scoped(Builder& builder, Builder::Body body) {
  builder.append(
      {.kind = Stmt::Kind::For, .var = Scalar::var("once"), .value = 1, .body = builder.capture(body)});
}

}  // namespace baton::gpu
