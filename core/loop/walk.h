// Walking and rewriting the loop IR.
#pragma once

#include <functional>

#include "core/loop/kernel.h"
#include "core/support/function_ref.h"
#include "core/support/pointer_map.h"

namespace baton::loop {

/// Meets each node once, operands first. Constants are not nodes.
void forEachNode(std::span<const Scalar> roots, FunctionRef<void(const Scalar&)> visit);
inline void forEachNode(const Scalar& root, FunctionRef<void(const Scalar&)> visit) {
  forEachNode({&root, 1}, visit);
}
/// The same for every expression in a block, the extents of its buffers included.
void forEachNode(std::span<const Stmt> block, FunctionRef<void(const Scalar&)> visit);
/// Meets each statement before those inside it.
void forEachStmt(std::span<const Stmt> block, FunctionRef<void(const Stmt&)> visit);
/// The expressions that the statement itself evaluates.
std::vector<Scalar> expressionsOf(const Stmt& stmt);

Stmt withBodies(const Stmt& stmt, Block body, Block otherwise);

bool containsOp(const Scalar& root, Opcode op);
bool mentions(const Scalar& root, const Scalar& var);

/// Rewrites from the leaves up, and remembers its answers, so sharing survives across calls.
class Rewriter {
 public:
  /// Gets a node as it was, and rebuilt from its rewritten operands; gives its replacement.
  using Step = std::function<Scalar(const Scalar& before, const Scalar& rebuilt)>;
  explicit Rewriter(Step step = nullptr) : step_(std::move(step)) {}

  /// Fixes the answer for a node, usually a variable.
  void replace(const Scalar& node, Scalar replacement);
  void replace(std::span<const Scalar> nodes, std::span<const Scalar> replacements);
  /// Redirects loads, stores and the declaration of a buffer.
  void replace(const Buffer& buffer, Buffer replacement);

  Scalar operator()(const Scalar& value);
  Index operator()(const Index& values);
  /// A buffer whose extents change becomes a new buffer.
  Block operator()(const Block& block);

 private:
  Buffer replacementOf(const Buffer& buffer) const;

  Step step_;
  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Scalar, Scalar>> answers_;
  PointerMap<std::pair<Buffer, Buffer>> buffers_;
};

Scalar substitute(const Scalar& root, std::span<const Scalar> vars, std::span<const Scalar> values);

/// A nest of independent loops around one store, which is how nearly every operator is written.
struct Map {
  Index axes;
  Index extents;
  const Stmt* store;
  /// Whether it writes each element of its buffer once, with the axes as the index.
  bool coversBuffer() const;
};
std::optional<Map> asMap(const Stmt& stmt);

}  // namespace baton::loop
