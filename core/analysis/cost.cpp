#include "core/analysis/cost.h"

#include <utility>

#include "core/ir/make.h"
#include "core/loop/expand_reductions.h"
#include "core/loop/walk.h"
#include "core/ops/lower_graph.h"

namespace baton {
namespace {

using loop::Opcode;
using loop::Scalar;
using loop::Stmt;

class OperationCounter {
 public:
  void count(const loop::Block& block, double rounds) {
    for (const Stmt& stmt : block) {
      seen_ = {};
      if (!stmt.value.isNull() && count(stmt.value, rounds) && stmt.kind == Stmt::Kind::Let)
        dataVariables_.insert(stmt.var.node());
      if (stmt.kind == Stmt::Kind::While) cost.isExact = false;
      if (stmt.kind == Stmt::Kind::If) {
        countCostlierSide(stmt, rounds);
      } else {
        count(stmt.body, stmt.kind == Stmt::Kind::For ? rounds * extent(stmt.value) : rounds);
      }
    }
  }

  Cost cost;

 private:
  void countCostlierSide(const Stmt& branch, double rounds) {
    const Cost before = cost;
    count(branch.body, rounds);
    const Cost taken = std::exchange(cost, before);
    count(branch.otherwise, rounds);
    if (taken.operations >= cost.operations) cost = taken;
  }

  /// Says whether the value is computed from a tensor's elements.
  bool count(const Scalar& value, double rounds) {
    const Opcode op = value.op();
    if (!value.node()) return false;
    if (op == Opcode::Load || op == Opcode::Var)
      return op == Opcode::Load || dataVariables_.contains(value.node());
    if (const bool* known = seen_.find(value.node())) return *known;
    bool isData = false;
    if (op == Opcode::Reduce) {
      for (const Scalar& length : loop::reduceExtents(value)) rounds *= extent(length);
      isData = count(value.operand(0), rounds);
    } else {
      for (const Scalar& operand : value.operands()) isData |= count(operand, rounds);
    }
    if (isData && (op == Opcode::Reduce || op == Opcode::Fma || op >= Opcode::Add)) {
      cost.operations += rounds * value.lanes() * (op == Opcode::Fma ? 2 : 1);
      if (op == Opcode::Fma || sumsProducts(value)) cost.multiplyAdds += rounds * value.lanes();
    }
    return seen_[value.node()] = isData;
  }

  /// A sum of squares is a statistic, not a layer's work.
  static bool sumsProducts(const Scalar& value) {
    if (value.op() != Opcode::Reduce || value.node()->combiner != Opcode::Add) return false;
    const Scalar& term =
        value.operand(0).op() == Opcode::Select ? value.operand(0).operand(1) : value.operand(0);
    return term.op() == Opcode::Mul && !same(term.operand(0), term.operand(1));
  }

  double extent(const Scalar& value) {
    cost.isExact &= value.isConstant();
    return value.isConstant() ? std::max(value.real(), 0.0) : 1;
  }

  PointerMap<bool> seen_;
  PointerSet dataVariables_;
};

enum class Unit : uint8_t { Elements, Bytes };

double sumOverTensors(Type type, Unit unit) {
  double total = 0;
  for (const Type leaf : flattenTuple(type)) {
    if (!leaf.isTensor()) continue;
    double size = unit == Unit::Bytes ? static_cast<double>(leaf.dtype().bytes()) : 1;
    for (const int64_t extent : leaf.shape()) size *= extent < 0 ? 1 : static_cast<double>(extent);
    total += size;
  }
  return total;
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  operations += other.operations;
  multiplyAdds += other.multiplyAdds;
  bytesRead += other.bytesRead;
  bytesWritten += other.bytesWritten;
  isExact &= other.isExact;
  return *this;
}

Cost costOf(const loop::Kernel& kernel) {
  OperationCounter counter;
  counter.count(kernel.body, 1);
  const Type type = kernel.type();
  for (const Type param : type.params()) counter.cost.bytesRead += bytesIn(param);
  counter.cost.bytesWritten = bytesIn(type.result());
  counter.cost.isExact &= type.isStatic();
  return counter.cost;
}

std::optional<Cost> costOf(const Call& call) {
  if (call.op->identity || call.op->view) return Cost();
  const auto isKnown = [](Type type) { return type && !type.contains(TypeKind::Unknown); };
  if (!isKnown(call.type())) return std::nullopt;
  // Variables stand for large constants, which would otherwise be decoded.
  Exprs args;
  double bytesRead = 0;
  for (const Expr& arg : call.args()) {
    if (!isKnown(arg->type())) return std::nullopt;
    bytesRead += bytesIn(arg->type());
    args.push_back(arg->is<Constant>() && elementsIn(arg->type()) > 64 ? Expr(makeVar("weight")) : arg);
    if (args.back() != arg) args.back()->setType(arg->type());
  }
  try {
    Cost cost = costOf(lowerCall(call.withChildren(std::move(args))->as<Call>()).kernel);
    cost.bytesRead = bytesRead;
    return cost;
  } catch (const ProgramError&) {
    return std::nullopt;
  }
}

double elementsIn(Type type) { return sumOverTensors(type, Unit::Elements); }
double bytesIn(Type type) { return sumOverTensors(type, Unit::Bytes); }

std::string quantityText(double count, std::string_view unit) {
  constexpr std::string_view kPrefixes = "kMGTPE";
  size_t steps = 0;
  for (; count >= 1000 && steps < kPrefixes.size(); ++steps) count /= 1000;
  if (steps == 0) return strFormat("{:.0f}{}{}", count, unit.empty() ? "" : " ", unit);
  return strFormat("{:.2f} {}{}", count, kPrefixes[steps - 1], unit);
}

}  // namespace baton
