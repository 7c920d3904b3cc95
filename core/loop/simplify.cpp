#include "core/loop/simplify.h"

#include <algorithm>
#include <numeric>

#include "core/loop/arithmetic.h"
#include "core/loop/walk.h"

namespace baton::loop {
namespace {

/// No tensor has more elements along an axis.
constexpr int64_t kLargestExtent = int64_t{1} << 46;

/// Whether the other terms are all multiples of something that the constant term is not.
bool isNeverZero(const Polynomial& value) {
  int64_t step = 0;
  for (const Polynomial::Term& term : value.terms()) {
    if (term.coefficient <= -kLargestExtent) return false;
    if (!term.atoms.empty()) step = std::gcd(step, term.coefficient);
  }
  return step > 1 && value.coefficientOf({}) % step != 0;
}

}  // namespace

void Simplifier::bind(const Scalar& var, const Scalar& extent) {
  const Scalar limit = (*this)(extent);
  const int64_t most = std::min(bounds(limit).high, kLargestExtent);
  Atom& atom = atoms_[atomOf(var)];
  atom.range = {0, std::max<int64_t>(most - 1, 0)};
  atom.limit = limit;
  atom.isData = false;
}

void Simplifier::bind(const Index& vars, const Index& extents) {
  for (size_t i = 0; i < vars.size(); ++i) bind(vars[i], extents[i]);
}

Scalar Simplifier::freshVar(Symbol name, const Scalar& extent) {
  Scalar var = Scalar::var(name);
  bind(var, extent);
  return var;
}

void Simplifier::bindExtents(const Kernel& kernel) {
  for (const Buffer& param : kernel.params) {
    for (const Scalar& extent : param.shape()) {
      if (extent.op() == Opcode::Var) atoms_[atomOf(extent)] = {extent, {0, kLargestExtent}};
    }
  }
}

Scalar Simplifier::intern(const Scalar& value) {
  if (!value.node() || value.op() == Opcode::Var) return value;
  const auto [first, last] = interned_.equal_range(value.hash());
  for (auto entry = first; entry != last; ++entry) {
    if (same(entry->second, value)) return entry->second;
  }
  interned_.emplace(value.hash(), value);
  return value;
}

Scalar Simplifier::operator()(const Scalar& value) {
  if (!value.node()) return value;
  if (const auto* answer = answers_.find(value.node())) return answer->second;
  Scalar result = intern(simplifyNode(value));
  answers_[value.node()] = {value, result};
  if (result.node()) answers_[result.node()] = {result, result};
  return result;
}

Index Simplifier::operator()(const Index& values) {
  Index results;
  results.reserve(values.size());
  for (const Scalar& value : values) results.push_back((*this)(value));
  return results;
}

Scalar Simplifier::simplifyNode(const Scalar& value) {
  const Node& node = *value.node();
  if (node.op == Opcode::Var) {
    const int* atom = atomNumbers_.find(&node);
    return atom && atoms_[*atom].limit.is(1) ? Scalar(0) : value;
  }
  if (node.op == Opcode::Reduce) return simplifyReduction(value);
  if (node.op == Opcode::Load) {
    const Index index(node.operands.begin(), node.operands.end() - 1);
    return withOperands(value, {(*this)(node.buffer.position(index)), (*this)(node.operands.back())});
  }
  const Index operands = (*this)(node.operands);
  if (isBinary(node.op) && operands[0].dtype() == kInt64) {
    if (Scalar result = simplifyIndexOperation(node.op, operands[0], operands[1]); !result.isNull())
      return result;
  }
  if (node.op == Opcode::Neg && node.dtype == kInt64) return toScalar(polynomialOf(operands[0]) * -1);
  return withOperands(value, operands);
}

Scalar Simplifier::simplifyReduction(const Scalar& reduction) {
  Index operands{Scalar()};
  Rewriter rename;
  for (size_t i = 1; i < reduction.operands().size(); i += 2) {
    Scalar axis = reduction.operand(i);
    const Scalar extent = (*this)(rename(reduction.operand(i + 1)));
    const Scalar limit = atoms_[atomOf(axis)].limit;
    if (limit.isNull()) {
      bind(axis, extent);
    } else if (!same(limit, extent)) {
      // Copies of one reduction may have come to differ in extent.
      axis = freshVar(axis.node()->name, extent);
      rename.replace(reduction.operand(i), axis);
    }
    if (!extent.is(1)) operands.insert(operands.end(), {axis, extent});
  }
  operands[0] = (*this)(rename(reduction.operand(0)));
  return operands.size() == 1 ? operands[0] : withOperands(reduction, operands);
}

Scalar Simplifier::simplifyIndexOperation(Opcode op, const Scalar& left, const Scalar& right) {
  constexpr size_t kMostTerms = 24, kHighestDegree = 4;
  const Polynomial a = polynomialOf(left), b = polynomialOf(right);
  // Comparing by the difference is sound only where neither side wraps.
  const auto isSafe = [&] {
    return boundsOf(a).low > -Interval::kUnbounded && boundsOf(b).low > -Interval::kUnbounded;
  };
  const auto atLeast = [&](const Polynomial& x, const Polynomial& y) {
    return isSafe() && isNonNegative(x - y);
  };
  switch (op) {
    case Opcode::Add:
    case Opcode::Sub:
      if (a.terms().size() + b.terms().size() > kMostTerms) return {};
      return toScalar(rejoinDigits(op == Opcode::Add ? a + b : a - b));
    case Opcode::Mul:
      // `i * (n != 1)` is how an index is broadcast over an unknown extent; below `n` it is `i`.
      if (right.op() == Opcode::Cast && right.operand(0).op() == Opcode::Ne &&
          right.operand(0).operand(1).is(1) && right.operand(0).operand(0).dtype() == kInt64 &&
          isBelow(a, polynomialOf(right.operand(0).operand(0)))) {
        return left;
      }
      if (a.terms().size() * b.terms().size() > kMostTerms || a.degree() + b.degree() > kHighestDegree)
        return {};
      return toScalar(a * b);
    case Opcode::Div:
    case Opcode::Rem:
    case Opcode::FloorDiv:
    case Opcode::FloorMod: {
      if (b.terms().size() != 1 || b.terms()[0].coefficient < 0 || !isSafe() || boundsOf(b).low < 0)
        return {};
      if ((op == Opcode::Div || op == Opcode::Rem) && !isNonNegative(a)) return {};
      const bool wantsQuotient = op == Opcode::Div || op == Opcode::FloorDiv;
      return toScalar(wantsQuotient ? quotient(a, b.terms()[0]) : remainder(a, b.terms()[0]));
    }
    case Opcode::Min:
      return atLeast(b, a) ? left : atLeast(a, b) ? right : Scalar();
    case Opcode::Max:
      return atLeast(a, b) ? left : atLeast(b, a) ? right : Scalar();
    case Opcode::Lt:
      return atLeast(b, a + 1) ? Scalar(true) : atLeast(a, b) ? Scalar(false) : Scalar();
    case Opcode::Le:
      return atLeast(b, a) ? Scalar(true) : atLeast(a, b + 1) ? Scalar(false) : Scalar();
    case Opcode::Eq:
    case Opcode::Ne:
      return atLeast(a, b + 1) || atLeast(b, a + 1) || (isSafe() && isNeverZero(a - b))
                 ? Scalar(op == Opcode::Ne)
                 : Scalar();
    default:
      return {};
  }
}

Block Simplifier::operator()(const Block& block) {
  Block result;
  const auto splice = [&](const Block& inner) {
    for (Stmt& stmt : (*this)(inner)) result.push_back(std::move(stmt));
  };
  for (const Stmt& stmt : block) {
    const Scalar value = (*this)(stmt.value);
    if (stmt.kind == Stmt::Kind::If && value.isConstant()) {
      splice(value.is(0) ? stmt.otherwise : stmt.body);
      continue;
    }
    if (stmt.kind == Stmt::Kind::For) {
      if (bounds(value).high <= 0) continue;
      bind(stmt.var, value);
    }
    const Scalar predicate = (*this)(stmt.predicate);
    if (predicate.is(0) || (stmt.kind == Stmt::Kind::Evaluate && value.isConstant())) continue;
    // A store that covers its buffer must stay recognisable by its axes, even those of extent 1.
    Index index = stmt.index;
    for (Scalar& entry : index) entry = entry.op() == Opcode::Var ? entry : (*this)(entry);
    result.push_back({stmt.kind, stmt.loop, stmt.var, stmt.kind == Stmt::Kind::For ? stmt.value : value,
                      stmt.buffer, std::move(index), predicate, (*this)(stmt.body), (*this)(stmt.otherwise)});
  }
  return result;
}

Scalar Simplifier::stride(const Scalar& value, const Scalar& var) {
  const auto [growth, rest] = polynomialOf((*this)(value)).dividedBy({{atomOf(var)}, 1});
  for (const Polynomial* part : {&growth, &rest}) {
    for (const Polynomial::Term& term : part->terms()) {
      for (const int atom : term.atoms) {
        if (mentions(atoms_[atom].value, var)) return {};
      }
    }
  }
  return toScalar(growth);
}

Polynomial Simplifier::polynomialOf(const Scalar& simplified) {
  if (simplified.isConstant()) return simplified.integer();
  if (const Polynomial* known = polynomials_.find(simplified.node())) return *known;
  return Polynomial::ofAtom(atomOf(simplified));
}

Scalar Simplifier::toScalar(const Polynomial& polynomial) {
  if (const std::optional<int> atom = polynomial.asAtom()) return atoms_[*atom].value;
  // Atoms are numbered as they are bound, so outer loops' terms come first and can be hoisted together.
  Scalar sum = 0;
  for (const Polynomial::Term& term : polynomial.terms()) {
    if (term.atoms.empty()) continue;
    Scalar factors = 1;
    for (const int atom : term.atoms) factors = intern(factors * atoms_[atom].value);
    sum = intern(term.coefficient == -1 && !sum.is(0) ? sum - factors
                                                      : sum + intern(factors * term.coefficient));
  }
  sum = intern(sum + polynomial.coefficientOf({}));
  if (sum.node()) {
    polynomials_[sum.node()] = polynomial;
    answers_[sum.node()] = {sum, sum};
  }
  return sum;
}

}  // namespace baton::loop
