#include "core/loop/interpreter_program.h"

#include <algorithm>
#include <bit>

#include "core/loop/arithmetic.h"
#include "core/loop/expand_reductions.h"
#include "core/loop/walk.h"

namespace baton::loop::rows {
namespace {

using Kind = Stmt::Kind;

bool isIndependentLoop(const Stmt& stmt) {
  return stmt.kind == Kind::For && (stmt.loop == LoopKind::Independent || stmt.loop == LoopKind::Parallel);
}

bool isStraight(const Block& block) {
  return std::all_of(block.begin(), block.end(), [](const Stmt& stmt) {
    return stmt.kind == Kind::Let || stmt.kind == Kind::Store || stmt.kind == Kind::Evaluate;
  });
}

}  // namespace

void Register::setLinear(int64_t value, int64_t step) {
  lanes[0].integer = value;
  isLinear = true;
  stride = step;
}

Word* Register::expand(int count) {
  if (!isLinear || count == 1) return lanes.data();
  if (lanes.size() < count) lanes.resize(count);
  Word* row = lanes.data();
  const uint64_t start = first(), step = stride;
  for (int i = 1; i < count; ++i) row[i].integer = static_cast<int64_t>(start + i * step);
  return row;
}

Word* Register::prepare(int count) {
  if (lanes.size() < count) lanes.resize(count);
  isLinear = count == 1;
  stride = 0;
  return lanes.data();
}

Register& Program::variable(const Scalar& var) {
  Register*& slot = variables_[var.node()];
  return *(slot ? slot : slot = &registers_.emplace_back());
}

Memory& Program::memory(const Buffer& buffer) {
  Memory*& slot = buffers_[buffer.node()];
  return *(slot ? slot : slot = &memories_.emplace_back());
}

std::vector<Step> Program::translate(const Block& block) {
  std::vector<Step> steps;
  for (const Stmt& stmt : block) steps.push_back(translate(stmt));
  return steps;
}

Step Program::translate(const Stmt& stmt) {
  Step step{.stmt = &stmt};
  open_.assign(1, {});
  const auto add = [&](const Scalar& value) { step.in.push_back(translate(value).value); };
  if (stmt.buffer) step.memory = &memory(stmt.buffer);
  if (!stmt.var.isNull()) step.vars.push_back(&variable(stmt.var));
  if (!stmt.value.isNull()) add(stmt.value);
  if (stmt.kind == Kind::Store) add(stmt.predicate);
  for (const Scalar& entry : stmt.kind == Kind::Allocate ? stmt.buffer.shape() : stmt.index) add(entry);

  const Stmt* innermost = &stmt;
  Index axes{stmt.var};
  while (isIndependentLoop(*innermost) && innermost->body.size() == 1 &&
         isIndependentLoop(innermost->body[0])) {
    const Stmt& inner = innermost->body[0];
    if (std::any_of(axes.begin(), axes.end(),
                    [&](const Scalar& axis) { return mentions(inner.value, axis); }))
      break;
    innermost = &inner;
    axes.push_back(inner.var);
    step.vars.push_back(&variable(inner.var));
    add(inner.value);
  }
  step.runsInRows = isIndependentLoop(stmt) && isStraight(innermost->body);
  step.code = std::move(open_[0].code);
  step.body = translate(innermost->body);
  step.otherwise = translate(stmt.otherwise);
  return step;
}

Program::Operand Program::translate(const Scalar& value) {
  const Opcode op = value.op();
  if (!value.dtype().isComputable() || op == Opcode::Unknown ||
      (op >= Opcode::Broadcast && op <= Opcode::Intrinsic))
    throw ProgramError("cannot-compile",
                       strFormat("`{}` of {} cannot be interpreted", opcodeName(op), value.dtype()), {});
  if (value.isConstant()) {
    Register& constant = registers_.emplace_back();
    constant.lanes[0] = value.dtype().isFloat() ? Word{.real = value.real()} : Word{value.integer()};
    return {&constant};
  }
  for (auto level = open_.rbegin(); level != open_.rend(); ++level) {
    if (const Operand* known = level->known.find(value.node())) return *known;
  }
  if (op == Opcode::Var) return {&variable(value)};
  if (op == Opcode::Reduce) return translateReduction(value);
  Instruction instruction{.node = value.node()};
  uint64_t levels = 0;
  for (const Scalar& operand : value.operands()) {
    const Operand translated = translate(operand);
    instruction.in.push_back(translated.value);
    levels |= translated.levels;
  }
  if (op == Opcode::Load) {
    instruction.memory = &memory(value.node()->buffer);
    instruction.memory->isReadFlat |= value.operands().size() - 1 != value.node()->buffer.rank();
  }
  return emit(std::move(instruction), levels);
}

Program::Operand Program::translateReduction(const Scalar& value) {
  BATON_CHECK(open_.size() < 64, "reductions nest only a few deep");
  Instruction instruction{.node = value.node()};
  instruction.in = {nullptr, translate(identityOf(value.node()->combiner, value.dtype())).value};
  const uint64_t ownLevel = uint64_t{1} << (open_.size() - 1);
  uint64_t levels = 0;
  Level inner;
  const Index axes = reduceAxes(value), extents = reduceExtents(value);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Operand extent = translate(extents[i]), axis{&registers_.emplace_back(), ownLevel};
    inner.known[axes[i].node()] = axis;
    instruction.in.insert(instruction.in.end(), {axis.value, extent.value});
    levels |= extent.levels;
  }
  open_.push_back(std::move(inner));
  const Operand term = translate(value.operand(0));
  instruction.in[0] = term.value;
  instruction.term = std::move(open_.back().code);
  open_.pop_back();
  return emit(std::move(instruction), (levels | term.levels) & ~ownLevel);
}

// An instruction goes outside every reduction that it does not depend on.
Program::Operand Program::emit(Instruction instruction, uint64_t levels) {
  Level& level = open_[std::bit_width(levels)];
  instruction.out = &registers_.emplace_back();
  const Operand result = level.known[instruction.node] = {instruction.out, levels};
  level.code.push_back(std::move(instruction));
  return result;
}

}  // namespace baton::loop::rows
