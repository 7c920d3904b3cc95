#include "core/loop/expand_reductions.h"

#include <algorithm>

#include "core/loop/walk.h"

namespace baton::loop {
namespace {

Index everyOtherOperand(const Scalar& reduction, size_t first) {
  Index picked;
  for (size_t i = first; i < reduction.operands().size(); i += 2) picked.push_back(reduction.operand(i));
  return picked;
}

/// Expands, innermost first, the reductions that use no axis of one around them. The others follow when
/// that one's loops are made.
class Expander {
 public:
  explicit Expander(Builder& builder) : builder_(builder) {}

  Scalar expand(const Scalar& value) {
    collect(value);
    return rewriter_(value);
  }

 private:
  void collect(const Scalar& value) {
    if (!value.node() || !seen_.insert(value.node())) return;
    const size_t outerCount = openAxes_.size();
    if (value.op() == Opcode::Reduce) {
      for (const Scalar& axis : reduceAxes(value)) openAxes_.push_back(axis);
    }
    for (const Scalar& operand : value.operands()) collect(operand);
    openAxes_.resize(outerCount);
    const auto isUsed = [&](const Scalar& axis) { return mentions(value, axis); };
    if (value.op() == Opcode::Reduce && std::none_of(openAxes_.begin(), openAxes_.end(), isUsed)) {
      const Scalar total = emit(rewriter_(value));
      rewriter_.replace(value, total);
    }
  }

  Scalar emit(const Scalar& reduction) {
    const Opcode combiner = reduction.node()->combiner;
    const Buffer total = builder_.cell(identityOf(combiner, reduction.dtype()), "total");
    builder_.nest(reduceExtents(reduction), [&](const Index& at) {
      const Scalar term =
          expandReductions(builder_, substitute(reduction.operand(0), reduceAxes(reduction), at));
      const bool fuses = combiner == Opcode::Add && term.op() == Opcode::Mul;
      builder_.set(total,
                   fuses ? fma(term.operand(0), term.operand(1), total()) : binary(combiner, total(), term));
    });
    return total();
  }

  Builder& builder_;
  Rewriter rewriter_;
  PointerSet seen_;
  Index openAxes_;
};

}  // namespace

Index reduceAxes(const Scalar& reduction) { return everyOtherOperand(reduction, 1); }

Index reduceExtents(const Scalar& reduction) { return everyOtherOperand(reduction, 2); }

Scalar expandReductions(Builder& builder, const Scalar& value) {
  return containsOp(value, Opcode::Reduce) ? Expander(builder).expand(value) : value;
}

Block expandReductions(const Block& block) {
  Block result;
  Builder builder(result);
  for (const Stmt& original : block) {
    Stmt stmt{original.kind,
              original.loop,
              original.var,
              original.value,
              original.buffer,
              original.index,
              original.predicate,
              expandReductions(original.body),
              expandReductions(original.otherwise)};
    if (stmt.kind == Stmt::Kind::While && containsOp(stmt.value, Opcode::Reduce)) {
      const Buffer going = builder.cell(expandReductions(builder, stmt.value), "going");
      Builder tail(stmt.body);
      tail.set(going, expandReductions(tail, stmt.value));
      stmt.value = going();
    }
    Expander expander(builder);
    for (Scalar& entry : stmt.index) entry = expander.expand(entry);
    stmt.predicate = expander.expand(stmt.predicate);
    stmt.value = expander.expand(stmt.value);
    builder.append(std::move(stmt));
  }
  return result;
}

}  // namespace baton::loop
