#include "compiler/host/prologue.h"

#include <algorithm>

#include "core/loop/builder.h"
#include "core/loop/walk.h"

namespace baton::host {
namespace {

using loop::Block;
using loop::Buffer;
using loop::Index;
using loop::Opcode;
using loop::Scalar;
using loop::Stmt;

/// The code generator can cut a function between statements, and its time grows with the square of what it
/// cannot cut. The extent of a concatenation is a sum of any length.
constexpr size_t kMostNodesInStatement = 128;

/// A check is an effect, so it can move only from where it is sure to be reached.
enum class Checks : uint8_t { Move, Stay };

/// A large buffer of static shape is among these, since it may belong to a variant that is not chosen.
bool declaresTemporary(const Stmt& stmt) {
  constexpr int64_t kMostLeftToScratch = 32 << 10;
  if (stmt.kind != Stmt::Kind::Allocate) return false;
  const int64_t count = elementCount(stmt.buffer.staticShape()).value_or(INT64_MAX);
  return count > kMostLeftToScratch / stmt.buffer.dtype().bytes();
}

bool holdsTemporary(const Stmt& outer) {
  bool found = false;
  loop::forEachStmt({&outer, 1}, [&](const Stmt& stmt) { found |= declaresTemporary(stmt); });
  return found;
}

void dropUnusedLets(Block& block) {
  PointerSet used;
  Block kept;
  for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
    if (stmt->kind == Stmt::Kind::Let && !used.contains(stmt->var.node()) &&
        !containsOp(stmt->value, Opcode::Check))
      continue;
    loop::forEachNode({&*stmt, 1}, [&](const Scalar& part) { used.insert(part.node()); });
    kept.push_back(std::move(*stmt));
  }
  block.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

class Splitter {
 public:
  explicit Splitter(const loop::Kernel& kernel) : kernel_(kernel) {
    for (const Buffer& param : kernel.params)
      loop::forEachNode(param.shape(), [&](const Scalar& extent) { standIns_[extent.node()] = extent; });
    for (size_t i = 0; i < kernel.results.size(); ++i) resultPositions_[kernel.results[i].node()] = i;
  }

  std::optional<SplitKernel> run() {
    split_.prologue.params = kernel_.params;
    split_.prologue.results.resize(kernel_.results.size());
    split_.rest = {kernel_.params, kernel_.results, kernel_.returnsTuple};
    for (const Stmt& stmt : kernel_.body) {
      if (stmt.kind == Stmt::Kind::Evaluate && moveCheck(stmt)) continue;
      split_.rest.body.push_back(stmt);
      if (stmt.kind == Stmt::Kind::Let) {
        bind(stmt, Checks::Move);
      } else if (stmt.kind == Stmt::Kind::Allocate && resultPositions_.contains(stmt.buffer.node())) {
        if (!declareResult(stmt.buffer)) return std::nullopt;
      } else if (holdsTemporary(stmt)) {
        findTemporaries(stmt, {});
      }
    }
    declareTemporaries();
    split_.prologue.returnsTuple = split_.prologue.results.size() != 1;
    dropUnusedLets(split_.prologue.body);
    return std::move(split_);
  }

 private:
  /// What is known of the place of a statement.
  struct Place {
    /// It is not reached if this is false. A variant that a kernel does not choose thus takes no memory.
    Scalar condition = true;
    bool isParallel = false;
  };
  struct Temporary {
    Buffer buffer;
    /// In the prologue's terms, the largest that any of its declarations asks for.
    Index shape;
    bool isForEachThread = false;
    bool dependsOnData = false;
  };

  /// The value in the prologue's terms; null unless it follows from the extents and the number of threads.
  Scalar hoisted(const Scalar& value, Checks checks) {
    bool follows = true;
    size_t nodeCount = 0;
    loop::forEachNode(value, [&](const Scalar& part) {
      const Opcode op = part.op();
      ++nodeCount;
      follows &= op != Opcode::Load && op != Opcode::Reduce &&
                 (op != Opcode::Intrinsic || part.node()->name == "threads") &&
                 (op != Opcode::Check || checks == Checks::Move) &&
                 (op != Opcode::Var || !standIns_.get(part.node()).isNull());
    });
    if (!follows) return {};
    return loop::Rewriter([&](const Scalar& before, const Scalar& rebuilt) {
      if (before.op() == Opcode::Var) return standIns_.get(before.node());
      return nodeCount > kMostNodesInStatement ? prologue_.let(rebuilt) : rebuilt;
    })(value);
  }

  /// As `hoisted`, but a value that cannot be known may be replaced by one that it never exceeds. The last
  /// band of an image, say, has no more rows than the others.
  Scalar upperBound(const Scalar& value, int depth = 0) {
    constexpr int kMostDepth = 8;
    if (const Scalar exact = hoisted(value, Checks::Stay); !exact.isNull()) return exact;
    if (depth == kMostDepth || value.dtype() != kInt64) return {};
    if (value.op() == Opcode::Var) {
      const Scalar definition = definitions_.get(value.node());
      return definition.isNull() ? definition : upperBound(definition, depth + 1);
    }
    if (value.op() == Opcode::Min) {
      const Scalar a = upperBound(value.operand(0), depth + 1), b = upperBound(value.operand(1), depth + 1);
      return a.isNull() ? b : b.isNull() ? a : min(a, b);
    }
    const bool keepsOrder = value.op() == Opcode::Add || value.op() == Opcode::Mul ||
                            value.op() == Opcode::Div || value.op() == Opcode::FloorDiv;
    if (!keepsOrder || value.operand(1).known().value_or(0) <= 0) return {};
    const Scalar first = upperBound(value.operand(0), depth + 1);
    return first.isNull() ? first : binary(value.op(), first, value.operand(1));
  }

  bool moveCheck(const Stmt& evaluation) {
    const Scalar value = hoisted(evaluation.value, Checks::Move);
    if (!value.isNull()) prologue_.evaluate(value);
    return !value.isNull();
  }

  /// Copies of a block bind the same variable, so each binding gets a variable of its own.
  void bind(const Stmt& let, Checks checks) {
    definitions_[let.var.node()] = let.value;
    const Scalar value = let.value.lanes() == 1 ? hoisted(let.value, checks) : Scalar();
    standIns_[let.var.node()] = value.isNull() ? value : prologue_.let(value, let.var.node()->name);
  }

  bool declareResult(const Buffer& result) {
    Index shape;
    for (const Scalar& extent : result.shape()) {
      shape.push_back(hoisted(extent, Checks::Move));
      if (shape.back().isNull()) return false;
    }
    Buffer& declared = split_.prologue.results[resultPositions_.get(result.node())];
    declared = prologue_.allocate(std::move(shape), result.dtype(), result.name());
    return true;
  }

  void findTemporaries(const Stmt& stmt, Place place) {
    if (stmt.kind == Stmt::Kind::Let) return bind(stmt, Checks::Stay);
    if (declaresTemporary(stmt)) return noteTemporary(stmt.buffer, place);
    Place otherwise = place;
    if (stmt.kind == Stmt::Kind::For) {
      standIns_[stmt.var.node()] = definitions_[stmt.var.node()] = {};
      place.isParallel |= stmt.loop == loop::LoopKind::Parallel;
    } else if (stmt.kind == Stmt::Kind::If) {
      if (const Scalar condition = hoisted(stmt.value, Checks::Stay); !condition.isNull()) {
        otherwise.condition = prologue_.let(place.condition && !condition, "reached");
        place.condition = prologue_.let(place.condition && condition, "reached");
      }
    }
    for (const Stmt& inner : stmt.body) findTemporaries(inner, place);
    for (const Stmt& inner : stmt.otherwise) findTemporaries(inner, otherwise);
  }

  void noteTemporary(const Buffer& buffer, const Place& place) {
    if (temporaryPositions_.insert(buffer.node())) {
      temporaryPositions_[buffer.node()] = temporaries_.size();
      temporaries_.push_back({buffer, Index(buffer.rank(), 0)});
    }
    Temporary& temporary = temporaries_[temporaryPositions_.get(buffer.node())];
    temporary.isForEachThread |= place.isParallel;
    for (int axis = 0; axis < buffer.rank(); ++axis) {
      const Scalar extent = upperBound(buffer.dim(axis));
      temporary.dependsOnData |= extent.isNull();
      if (temporary.dependsOnData) return;
      temporary.shape[axis] = max(temporary.shape[axis], select(place.condition, cast(kInt64, extent), 0));
    }
  }

  void declareTemporaries() {
    std::erase_if(temporaries_, [](const Temporary& temporary) { return temporary.dependsOnData; });
    std::ranges::stable_partition(temporaries_, [](const Temporary& one) { return !one.isForEachThread; });
    for (const Temporary& temporary : temporaries_) {
      const Buffer& buffer = temporary.buffer;
      split_.prologue.results.push_back(prologue_.allocate(temporary.shape, buffer.dtype(), buffer.name()));
      split_.temporaries.buffers.push_back(buffer);
      split_.temporaries.forEachThread += temporary.isForEachThread;
    }
  }

  const loop::Kernel& kernel_;
  SplitKernel split_;
  loop::Builder prologue_{split_.prologue.body};
  /// The prologue's value for each of the kernel's variables; null for one that it cannot know.
  PointerMap<Scalar> standIns_;
  PointerMap<Scalar> definitions_;
  PointerMap<size_t> resultPositions_, temporaryPositions_;
  std::vector<Temporary> temporaries_;
};

}  // namespace

std::optional<SplitKernel> splitOffPrologue(const loop::Kernel& kernel) { return Splitter(kernel).run(); }

std::optional<loop::Kernel> prologueOfView(const loop::Kernel& kernel) {
  loop::Kernel prologue{kernel.params, kernel.results, kernel.returnsTuple};
  for (const Stmt& stmt : kernel.body) {
    if (stmt.kind == Stmt::Kind::Allocate && stmt.buffer != kernel.results.front()) return std::nullopt;
    if (stmt.kind != Stmt::Kind::For && stmt.kind != Stmt::Kind::Store) prologue.body.push_back(stmt);
  }
  return prologue;
}

}  // namespace baton::host
