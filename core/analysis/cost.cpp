#include "core/analysis/cost.h"

#include <utility>

#include "core/ir/make.h"
#include "core/ir/type_extents.h"
#include "core/loop/expand_reductions.h"
#include "core/loop/symbolic_extents.h"
#include "core/loop/walk.h"
#include "core/ops/lower_graph.h"

namespace baton {
namespace {

using loop::Opcode;
using loop::Scalar;
using loop::Stmt;

/// How often something runs: with each open extent taken as 1, and as a formula.
struct Rounds {
  double count = 1;
  Extent formula = 1;
};

class OperationCounter {
 public:
  /// Says which extents of types those of a kernel's buffer are.
  void describe(const loop::Buffer& buffer, Type type) {
    for (int axis = 0; axis < std::min(buffer.rank(), type.rank()); ++axis) {
      if (buffer.dim(axis).node()) inTypes_.replace(buffer.dim(axis), loop::scalarOf(extentAt(type, axis)));
    }
  }

  void count(const loop::Block& block, Rounds rounds) {
    for (const Stmt& stmt : block) {
      seen_ = {};
      if (!stmt.value.isNull() && count(stmt.value, rounds) && stmt.kind == Stmt::Kind::Let)
        dataVariables_.insert(stmt.var.node());
      if (stmt.kind == Stmt::Kind::While) cost += Cost::hidden();
      if (stmt.kind == Stmt::Kind::If) {
        countCostlierSide(stmt, rounds);
      } else {
        count(stmt.body, stmt.kind == Stmt::Kind::For ? repeated(rounds, stmt.value) : rounds);
      }
    }
  }

  Cost cost;

 private:
  void countCostlierSide(const Stmt& branch, Rounds rounds) {
    const Cost before = cost;
    count(branch.body, rounds);
    const Cost taken = std::exchange(cost, before);
    count(branch.otherwise, rounds);
    if (taken.operations >= cost.operations) cost = taken;
  }

  /// Says whether the value is computed from a tensor's elements.
  bool count(const Scalar& value, Rounds rounds) {
    const Opcode op = value.op();
    if (!value.node()) return false;
    if (op == Opcode::Load || op == Opcode::Var)
      return op == Opcode::Load || dataVariables_.contains(value.node());
    if (const bool* known = seen_.find(value.node())) return *known;
    bool isData = false;
    if (op == Opcode::Reduce) {
      for (const Scalar& length : loop::reduceExtents(value)) rounds = repeated(rounds, length);
      isData = count(value.operand(0), rounds);
    } else {
      for (const Scalar& operand : value.operands()) isData |= count(operand, rounds);
    }
    if (isData && (op == Opcode::Reduce || op == Opcode::Fma || op >= Opcode::Add)) {
      const int64_t each = int64_t{value.lanes()} * (op == Opcode::Fma ? 2 : 1);
      cost.operations += rounds.count * static_cast<double>(each);
      cost.operationsFormula = cost.operationsFormula + rounds.formula * each;
      if (op == Opcode::Fma || sumsProducts(value)) {
        cost.multiplyAdds += rounds.count * value.lanes();
        cost.multiplyAddsFormula = cost.multiplyAddsFormula + rounds.formula * value.lanes();
      }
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

  Rounds repeated(const Rounds& rounds, const Scalar& extent) {
    cost.isExact &= extent.isConstant();
    if (!extent.isConstant()) return {rounds.count, rounds.formula * finder_.extentOf(inTypes_(extent))};
    const int64_t times = std::max<int64_t>(extent.integer(), 0);
    return {rounds.count * static_cast<double>(times), rounds.formula * times};
  }

  loop::Rewriter inTypes_;
  loop::ExtentFinder finder_;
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

Cost countAll(const loop::Kernel& kernel, OperationCounter& counter) {
  counter.count(kernel.body, {});
  const Type type = kernel.type();
  for (const Type param : type.params()) counter.cost.bytesRead += bytesIn(param);
  counter.cost.bytesWritten = bytesIn(type.result());
  counter.cost.isExact &= type.isStatic();
  return counter.cost;
}

}  // namespace

Cost Cost::hidden() {
  return {.isExact = false, .operationsFormula = Extent::unknown(), .multiplyAddsFormula = Extent::unknown()};
}

Cost& Cost::operator+=(const Cost& other) {
  operations += other.operations;
  multiplyAdds += other.multiplyAdds;
  bytesRead += other.bytesRead;
  bytesWritten += other.bytesWritten;
  isExact &= other.isExact;
  operationsFormula = operationsFormula + other.operationsFormula;
  multiplyAddsFormula = multiplyAddsFormula + other.multiplyAddsFormula;
  return *this;
}

Cost costOf(const loop::Kernel& kernel) {
  OperationCounter counter;
  return countAll(kernel, counter);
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
    const Expr light = call.withChildren(std::move(args));
    light->setType(call.type());
    const LoweredGraph graph = lowerCall(light->as<Call>());
    OperationCounter counter;
    for (size_t i = 0; i < graph.args.size(); ++i) {
      if (graph.args[i]->type()) counter.describe(graph.kernel.params[i], graph.args[i]->type());
    }
    const std::vector<Type> results = flattenTuple(call.type());
    for (size_t i = 0; i < std::min(results.size(), graph.kernel.results.size()); ++i)
      counter.describe(graph.kernel.results[i], results[i]);
    Cost cost = countAll(graph.kernel, counter);
    cost.bytesRead = bytesRead;
    return cost;
  } catch (const ProgramError&) {
    return std::nullopt;
  }
}

double elementsIn(Type type) { return sumOverTensors(type, Unit::Elements); }
double bytesIn(Type type) { return sumOverTensors(type, Unit::Bytes); }

Extent bytesFormula(Type type) {
  Extent total = 0;
  for (const Type leaf : flattenTuple(type)) {
    if (!leaf.isTensor()) continue;
    Extent size = static_cast<int64_t>(leaf.dtype().bytes());
    for (int axis = 0; axis < leaf.rank(); ++axis) size = size * extentAt(leaf, axis);
    total = total + size;
  }
  return total;
}

std::string quantityText(double count, std::string_view unit) {
  constexpr std::string_view kPrefixes = "kMGTPE";
  size_t steps = 0;
  for (; count >= 1000 && steps < kPrefixes.size(); ++steps) count /= 1000;
  if (steps == 0) return strFormat("{:.0f}{}{}", count, unit.empty() ? "" : " ", unit);
  return strFormat("{:.2f} {}{}", count, kPrefixes[steps - 1], unit);
}

}  // namespace baton
