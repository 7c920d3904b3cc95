#include "core/loop/builder.h"

#include <utility>

#include "core/loop/walk.h"

namespace baton::loop {
namespace {

Stmt loopOver(const Scalar& var, const Scalar& extent, LoopKind kind, Block body) {
  return {.kind = Stmt::Kind::For,
          .loop = kind,
          .var = var,
          .value = cast(kInt64, extent),
          .body = std::move(body)};
}

void appendNest(Block& block, const Index& axes, const Index& extents, LoopKind kind, Block body) {
  for (size_t axis = axes.size(); axis-- > 0;) {
    Stmt wrapped = loopOver(axes[axis], extents[axis], kind, std::move(body));
    body = Block();
    body.push_back(std::move(wrapped));
  }
  block.insert(block.end(), std::make_move_iterator(body.begin()), std::make_move_iterator(body.end()));
}

}  // namespace

Block Builder::capture(Body body) {
  Block inner;
  struct Restore {
    Block*& current;
    Block* outer;
    ~Restore() { current = outer; }
  } const restore{block_, std::exchange(block_, &inner)};
  body();
  return inner;
}

Buffer Builder::compute(const Index& shape, IndexFn element, Symbol name) {
  const Index axes = indexVars(shape.size());
  Scalar value;
  Block body = capture([&] { value = element(axes); });
  Buffer buffer = allocate(shape, value.dtype(), name);
  Builder(body).store(buffer, axes, value);
  appendNest(*block_, axes, buffer.shape(), LoopKind::Independent, std::move(body));
  return buffer;
}

Buffer Builder::allocate(Index shape, DType dtype, Symbol name, Scope scope) {
  for (Scalar& extent : shape) {
    if (containsOp(extent, Opcode::Load)) extent = let(cast(kInt64, extent), "n");
  }
  Buffer buffer(name, dtype, std::move(shape), scope);
  append({.kind = Stmt::Kind::Allocate, .buffer = buffer});
  return buffer;
}

Buffer Builder::cell(const Scalar& initial, Symbol name) {
  Buffer buffer = allocate({}, initial.dtype(), name, Scope::Local);
  set(buffer, initial);
  return buffer;
}

void Builder::store(const Buffer& buffer, Index index, const Scalar& value, const Scalar& predicate) {
  BATON_CHECK(index.size() == 1 || index.size() == buffer.rank(),
              "an index has one entry, or one for each axis");
  if (predicate.is(0)) return;
  for (Scalar& entry : index) entry = cast(kInt64, entry);
  Scalar stored = cast(buffer.dtype(), value);
  if (buffer.dtype().lanes > 1) stored = broadcast(stored, buffer.dtype().lanes);
  append({.kind = Stmt::Kind::Store,
          .value = stored,
          .buffer = buffer,
          .index = std::move(index),
          .predicate = predicate});
}

Scalar Builder::let(const Scalar& value, Symbol name) {
  if (!value.node() || value.op() == Opcode::Var) return value;
  Scalar var = Scalar::var(name, value.dtype());
  append({.kind = Stmt::Kind::Let, .var = var, .value = value});
  return var;
}

void Builder::evaluate(const Scalar& value) {
  if (value.node()) append({.kind = Stmt::Kind::Evaluate, .value = value});
}

void Builder::nest(const Index& extents, NestBody body, LoopKind kind) {
  const Index axes = indexVars(extents.size());
  appendNest(*block_, axes, extents, kind, capture([&] { body(axes); }));
}

void Builder::loop(const Scalar& extent, LoopBody body, LoopKind kind, Symbol name) {
  if (extent.isConstant() && extent.integer() <= 0) return;
  if (extent.is(1) && kind < LoopKind::BlockX) return body(0);
  const Scalar var = Scalar::var(name);
  append(loopOver(var, extent, kind, capture([&] { body(var); })));
}

void Builder::loopWhile(const Scalar& condition, Body body) {
  append({.kind = Stmt::Kind::While, .value = cast(kBool, condition), .body = capture(body)});
}

void Builder::ifThen(const Scalar& condition, Body body) {
  ifThenElse(condition, body, [] {});
}

void Builder::ifThenElse(const Scalar& condition, Body body, Body otherwise) {
  if (condition.isConstant()) return condition.is(0) ? otherwise() : body();
  append({.kind = Stmt::Kind::If,
          .value = cast(kBool, condition),
          .body = capture(body),
          .otherwise = capture(otherwise)});
}

}  // namespace baton::loop
