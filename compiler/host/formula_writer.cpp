#include "compiler/host/formula_writer.h"

#include "compiler/schedule/gpu/grid.h"
#include "core/support/error.h"

namespace baton::gpu {

FormulaWriter::FormulaWriter(std::vector<BatonImageTerm>& terms, const Index& extents) : terms_(terms) {
  for (int64_t i = 0; i < std::ssize(extents); ++i)
    written_[extents[i].node()] = {extents[i], add(kBatonExtentTerm, i)};
}

std::optional<int64_t> FormulaWriter::write(const Scalar& formula) {
  bool isKnown = true;
  forEachNode(formula, [&](const Scalar& part) {
    isKnown &= written_.contains(part.node()) || isHostArithmetic(part);
  });
  return isKnown ? std::optional(termOf(formula)) : std::nullopt;
}

int64_t FormulaWriter::add(BatonTermKind kind, int64_t left, int64_t right) {
  terms_.push_back({kind, left, right});
  return std::ssize(terms_) - 1;
}

int64_t FormulaWriter::termOf(const Scalar& value) {
  if (value.isConstant()) return add(kBatonConstantTerm, value.integer());
  if (const auto* known = written_.find(value.node())) return known->second;
  const int64_t term = lower(value);
  written_[value.node()] = {value, term};
  return term;
}

int64_t FormulaWriter::lower(const Scalar& value) {
  const int64_t a = termOf(value.operand(0));
  const auto negated = [&](int64_t truth) { return add(kBatonSubtractTerm, termOf(1), truth); };
  if (value.op() == Opcode::Cast) return a;
  if (value.op() == Opcode::Not) return negated(a);
  const int64_t b = termOf(value.operand(1));
  const auto remainder = [&](BatonTermKind division) {
    return add(kBatonSubtractTerm, a, add(kBatonMultiplyTerm, add(division, a, b), b));
  };
  switch (value.op()) {
    case Opcode::Add:
      return add(kBatonAddTerm, a, b);
    case Opcode::Sub:
      return add(kBatonSubtractTerm, a, b);
    case Opcode::Mul:
      return add(kBatonMultiplyTerm, a, b);
    case Opcode::Div:
      return add(kBatonDivideTerm, a, b);
    case Opcode::Rem:
      return remainder(kBatonDivideTerm);
    case Opcode::FloorDiv:
      return add(kBatonFloorDivideTerm, a, b);
    case Opcode::FloorMod:
      return remainder(kBatonFloorDivideTerm);
    case Opcode::Min:
    case Opcode::And:
      return add(kBatonMinTerm, a, b);
    case Opcode::Max:
    case Opcode::Or:
      return add(kBatonMaxTerm, a, b);
    case Opcode::Eq:
      return add(kBatonEqualTerm, a, b);
    case Opcode::Ne:
      return negated(add(kBatonEqualTerm, a, b));
    case Opcode::Lt:
      return add(kBatonLessTerm, a, b);
    case Opcode::Le:
      return negated(add(kBatonLessTerm, b, a));
    case Opcode::Select: {
      const int64_t otherwise = termOf(value.operand(2));
      return add(kBatonAddTerm, otherwise, add(kBatonMultiplyTerm, a, add(kBatonSubtractTerm, b, otherwise)));
    }
    default:
      BATON_UNREACHABLE("the host's arithmetic has terms");
  }
}

}  // namespace baton::gpu
