#include "compiler/driver/guard_indices.h"

#include "core/loop/arithmetic.h"
#include "core/loop/simplify.h"
#include "core/loop/walk.h"

namespace baton {
namespace {

using loop::Opcode;
using loop::Scalar;

class IndexGuard {
 public:
  explicit IndexGuard(const loop::Kernel& kernel) {
    simplifier_.bindExtents(kernel);
    loop::forEachStmt(kernel.body, [&](const loop::Stmt& stmt) {
      if (stmt.kind == loop::Stmt::Kind::For) learnRange(stmt.var, stmt.value);
    });
    loop::forEachNode(kernel.body, [&](const Scalar& value) {
      for (size_t i = 1; value.op() == Opcode::Reduce && i < value.operands().size(); i += 2)
        learnRange(value.operand(i), value.operand(i + 1));
    });
  }

  loop::Block guard(const loop::Block& body) {
    loop::Block guarded = loop::Rewriter(
        [&](const Scalar& before, const Scalar& value) { return guardLoad(before, value); })(body);
    guardStores(guarded);
    return guarded;
  }

 private:
  void learnRange(const Scalar& var, const Scalar& extent) {
    rangesHold_ &= ranged_.insert(var.node());
    if (rangesHold_ && var.dtype() == kInt64 && extent.dtype() == kInt64) simplifier_.bind(var, extent);
  }

  Scalar guardLoad(const Scalar& before, const Scalar& value) {
    // These only name addresses, which may be anywhere.
    if (value.op() == Opcode::Intrinsic &&
        (value.node()->name == "prefetch" || value.node()->name == "same_address"))
      return before;
    if (value.op() != Opcode::Load) return value;
    const loop::Buffer& buffer = value.node()->buffer;
    const loop::Index index(value.operands().begin(), value.operands().end() - 1);
    const int lanes = value.lanes() / buffer.dtype().lanes;
    return buffer.load(index, lanes, checked(buffer, index, lanes, value.operands().back(), "reads"));
  }

  void guardStores(loop::Block& block) {
    for (loop::Stmt& stmt : block) {
      guardStores(stmt.body);
      guardStores(stmt.otherwise);
      if (stmt.kind != loop::Stmt::Kind::Store) continue;
      const int lanes = std::max(stmt.value.lanes() / stmt.buffer.dtype().lanes, stmt.predicate.lanes());
      stmt.predicate = checked(stmt.buffer, stmt.index, lanes, stmt.predicate, "writes");
    }
  }

  /// The predicate, which now also fails the kernel if it lets an access fall outside the buffer.
  Scalar checked(const loop::Buffer& buffer, const loop::Index& index, int lanes, const Scalar& predicate,
                 std::string_view verb) {
    Scalar position = buffer.position(index), inside;
    if (position.lanes() == 1) {
      inside = position >= 0 && position <= buffer.size() - lanes;
      if (rangesHold_ && simplifier_(inside).is(1)) return predicate;
      if (predicate.lanes() > 1) position = ramp(position, 1, lanes);
    }
    if (position.lanes() > 1) inside = inRange(position, buffer.size());
    const Scalar safe = inside || !predicate;
    return check(safe.lanes() > 1 ? horizontal(Opcode::And, safe) : safe, predicate,
                 strFormat("the PrimFunc {} outside `%{}`", verb, buffer.name()), {});
  }

  loop::Simplifier simplifier_;
  PointerSet ranged_;
  /// False if a variable has several ranges, so that nothing can be concluded from one.
  bool rangesHold_ = true;
};

}  // namespace

Expr guardIndices(const PrimFunc& function) {
  if (function.attrs.isSet("unchecked")) return &function;
  loop::Kernel kernel = *function.kernel;
  kernel.body = IndexGuard(kernel).guard(kernel.body);
  return makePrimFunc(std::move(kernel), function.attrs, function.range());
}

}  // namespace baton
