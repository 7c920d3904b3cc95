// Writing statements of the loop IR as nested C++ lambdas.
#pragma once

#include "core/loop/arithmetic.h"
#include "core/loop/kernel.h"

namespace baton::loop {

class Builder {
 public:
  using Body = FunctionRef<void()>;
  using LoopBody = FunctionRef<void(const Scalar&)>;
  using NestBody = FunctionRef<void(const Index&)>;

  /// Appends to `block`, which must outlive the builder.
  explicit Builder(Block& block) : block_(&block) {}

  /// A new buffer whose every element is `element(index)`. Prefer this to loops and stores: it fuses with its
  /// neighbours, is vectorised and threaded, runs on a GPU, and takes no memory if it is inlined.
  Buffer compute(const Index& shape, IndexFn element, Symbol name = "t");
  /// An extent that reads memory is read now.
  Buffer allocate(Index shape, DType dtype, Symbol name = "t", Scope scope = Scope::Global);
  /// A mutable variable: a buffer of rank 0, read as `cell()` and written with `set`.
  Buffer cell(const Scalar& initial, Symbol name = "v");

  /// Casts the value to the buffer's element type.
  void store(const Buffer& buffer, Index index, const Scalar& value, const Scalar& predicate = true);
  void set(const Buffer& cell, const Scalar& value) { store(cell, {}, value); }
  /// The value as it is now. Without this, an expression reads memory anew in each statement that uses it.
  Scalar let(const Scalar& value, Symbol name = "v");
  void evaluate(const Scalar& value);

  /// Nested loops whose rounds touch nothing that another writes.
  void forEach(const Index& extents, NestBody body) { nest(extents, body, LoopKind::Independent); }
  /// Nested loops in row-major order.
  void nest(const Index& extents, NestBody body, LoopKind kind = LoopKind::Serial);
  /// From 0 up to, but not including, `extent`, which is evaluated once.
  void loop(const Scalar& extent, LoopBody body, LoopKind kind = LoopKind::Serial, Symbol name = "i");
  void loopWhile(const Scalar& condition, Body body);
  void ifThen(const Scalar& condition, Body body);
  void ifThenElse(const Scalar& condition, Body body, Body otherwise);

  void append(Stmt stmt) { block_->push_back(std::move(stmt)); }
  /// Runs `body` and gives what it built, instead of appending it.
  Block capture(Body body);
  Block& currentBlock() { return *block_; }

 private:
  Block* block_;
};

}  // namespace baton::loop
