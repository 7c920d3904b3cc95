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

void collectReductions(const Scalar& value, Index& open, PointerSet& seen, Index& found) {
  if (!value.node() || !seen.insert(value.node())) return;
  const size_t outerCount = open.size();
  if (value.op() == Opcode::Reduce) {
    for (const Scalar& axis : reduceAxes(value)) open.push_back(axis);
  }
  for (const Scalar& operand : value.operands()) collectReductions(operand, open, seen, found);
  open.resize(outerCount);
  const auto isUsed = [&](const Scalar& axis) { return mentions(value, axis); };
  if (value.op() == Opcode::Reduce && std::none_of(open.begin(), open.end(), isUsed)) found.push_back(value);
}

/// Expands the outer reductions. Those that use their axes follow when their loops are made.
class Expander {
 public:
  explicit Expander(Builder& builder) : builder_(builder) {}

  Scalar expand(const Scalar& value) {
    const Index reductions = outerReductions(value);
    for (const Scalar& reduction : reductions) {
      if (const Scalar pending = rewriter_(reduction); pending.op() == Opcode::Reduce)
        rewriter_.replace(reduction, emit(pending));
    }
    return reductions.empty() ? value : rewriter_(value);
  }

 private:
  Scalar emit(const Scalar& reduction) {
    const Opcode combiner = reduction.node()->combiner;
    const Buffer total = builder_.cell(identityOf(combiner, reduction.dtype()), "total");
    builder_.nest(reduceExtents(reduction), [&](const Index& at) {
      const Scalar term =
          expandReductions(builder_, substitute(reduction.operand(0), reduceAxes(reduction), at));
      builder_.set(total, accumulated(combiner, total(), term));
    });
    return total();
  }

  Builder& builder_;
  Rewriter rewriter_;
};

}  // namespace

Index outerReductions(const Scalar& value) {
  Index open, found;
  PointerSet seen;
  collectReductions(value, open, seen, found);
  return found;
}

Scalar accumulated(Opcode combiner, const Scalar& total, const Scalar& term) {
  const bool fuses = combiner == Opcode::Add && term.op() == Opcode::Mul;
  // A minimum or maximum tests its first operand for NaN, and that test need not wait for the total.
  return fuses ? fma(term.operand(0), term.operand(1), total) : binary(combiner, term, total);
}

Index reduceAxes(const Scalar& reduction) { return everyOtherOperand(reduction, 1); }

Index reduceExtents(const Scalar& reduction) { return everyOtherOperand(reduction, 2); }

Scalar expandReductions(Builder& builder, const Scalar& value) { return Expander(builder).expand(value); }

Block expandReductions(const Block& block) {
  Block result;
  Builder builder(result);
  for (const Stmt& original : block) {
    Stmt stmt = withBodies(original, expandReductions(original.body), expandReductions(original.otherwise));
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
