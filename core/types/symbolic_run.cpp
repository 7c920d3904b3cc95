#include "core/types/symbolic_run.h"

#include "core/loop/symbolic_extents.h"
#include "core/ops/lowering.h"

namespace baton {
namespace {

using loop::Stmt;

/// Runs a kernel's statements with every loop unrolled, so that memory holds expressions.
class Unroller {
 public:
  /// The kernel's course or result depends on something unknown.
  struct Stuck {};

  Lowered argument(Type type, const FollowedValue* value) {
    Lowered tuple;
    for (size_t i = 0; i < type.parts().size(); ++i)
      tuple.fields.push_back(argument(type.parts()[i], value ? value->fields.at(i) : nullptr));
    if (type.isTuple()) return tuple;
    Index shape = TensorInfo::of(type).shape;
    for (Scalar& extent : shape) {
      if (extent.isUnknown()) extent = Scalar::var("n");
    }
    const Buffer buffer("x", type.dtype(), std::move(shape));
    if (value) memory_[buffer.node()] = value->elements;
    return buffer;
  }

  void run(const loop::Block& block) {
    if (--budget_ < 0) throw Stuck();
    for (const Stmt& stmt : block) run(stmt);
  }

  void collect(const Lowered& value, std::vector<Index>& tensors) {
    for (const Lowered& field : value.fields) collect(field, tensors);
    if (!value.isTuple()) tensors.push_back(cellsOf(value.buffer));
  }

 private:
  void run(const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::For:
        for (int64_t i = 0, count = number(stmt.value); i < count; ++i) {
          variables_[stmt.var.node()] = i;
          run(stmt.body);
        }
        return;
      case Stmt::Kind::While:
        while (number(stmt.value) != 0) run(stmt.body);
        return;
      case Stmt::Kind::If:
        return run(number(stmt.value) != 0 ? stmt.body : stmt.otherwise);
      case Stmt::Kind::Let: {
        const Scalar value = evaluate(stmt.value);
        variables_[stmt.var.node()] = value;
        return;
      }
      case Stmt::Kind::Allocate: {
        const int64_t size = number(stmt.buffer.size());
        if (size < 0 || size > budget_) throw Stuck();
        memory_[stmt.buffer.node()] = Index(size, Scalar::ofInteger(stmt.buffer.dtype(), 0));
        return;
      }
      case Stmt::Kind::Store:
        if (number(stmt.predicate) == 0) return;
        return store(stmt.buffer, stmt.index, evaluate(stmt.value));
      case Stmt::Kind::Evaluate:
        evaluate(stmt.value);
        return;
    }
  }

  Index& cellsOf(const Buffer& buffer) {
    if (Index* cells = memory_.find(buffer.node())) return *cells;
    throw Stuck();
  }

  Scalar& cellAt(const Buffer& buffer, const Index& index) {
    const int64_t position = number(buffer.position(index));
    if (position < 0 || position >= std::ssize(cellsOf(buffer))) throw Stuck();
    return cellsOf(buffer)[position];
  }

  void store(const Buffer& buffer, const Index& index, Scalar value) {
    cellAt(buffer, index) = std::move(value);
  }

  int64_t number(const Scalar& value) {
    const Scalar evaluated = evaluate(value);
    if (evaluated.isConstant()) return evaluated.integer();
    const Extent extent = finder_.extentOf(evaluated);
    if (!extent.isConstant()) throw Stuck();
    return extent.constant();
  }

  Scalar evaluate(const Scalar& value) {
    PointerMap<Scalar> answers;
    return evaluate(value, answers);
  }

  Scalar evaluate(const Scalar& value, PointerMap<Scalar>& answers) {
    if (!value.node()) return value;
    if (const Scalar* answer = answers.find(value.node())) return *answer;
    if (value.op() == Opcode::Var)
      return variables_.contains(value.node()) ? variables_.get(value.node()) : value;
    if (value.op() == Opcode::Reduce) return reduced(value, 1);
    Index operands;
    for (const Scalar& operand : value.operands()) operands.push_back(evaluate(operand, answers));
    // Where a check fails at run time, no one sees the value.
    if (value.op() == Opcode::Check && operands[0].is(0)) throw Stuck();
    const Scalar result = value.op() == Opcode::Load    ? loaded(value.node()->buffer, operands)
                          : value.op() == Opcode::Check ? operands[1]
                                                        : withOperands(value, operands);
    return answers[value.node()] = result;
  }

  Scalar loaded(const Buffer& buffer, Index operands) {
    if (number(operands.back()) == 0) return Scalar::ofInteger(buffer.dtype(), 0);
    if (!memory_.contains(buffer.node())) return Scalar::unknown(buffer.dtype());
    operands.pop_back();
    return cellAt(buffer, operands);
  }

  Scalar reduced(const Scalar& reduction, size_t axis) {
    if (--budget_ < 0) throw Stuck();
    if (axis == reduction.operands().size()) return evaluate(reduction.operand(0));
    const Opcode combiner = reduction.node()->combiner;
    Scalar total = identityOf(combiner, reduction.dtype());
    for (int64_t i = 0, count = number(reduction.operand(axis + 1)); i < count; ++i) {
      variables_[reduction.operand(axis).node()] = i;
      total = i == 0 ? reduced(reduction, axis + 2) : binary(combiner, total, reduced(reduction, axis + 2));
    }
    return total;
  }

  loop::ExtentFinder finder_;
  int64_t budget_ = 32 * kMaxFollowedElements;
  PointerMap<Scalar> variables_;
  PointerMap<Index> memory_;
};

}  // namespace

std::vector<Index> runSymbolically(const OpDef& op, const Attrs& attrs, std::span<const Type> types,
                                   std::span<const FollowedValue* const> values) {
  try {
    Unroller unroller;
    std::vector<Lowered> args;
    for (size_t i = 0; i < types.size(); ++i) args.push_back(unroller.argument(types[i], values[i]));
    loop::Block block;
    const Lowered result = Lowering::lowerCall(block, op, std::move(args), attrs, {});
    unroller.run(block);
    std::vector<Index> tensors;
    unroller.collect(result, tensors);
    return tensors;
  } catch (const Unroller::Stuck&) {
    return {};
  } catch (const ProgramError&) {
    return {};
  }
}

}  // namespace baton
