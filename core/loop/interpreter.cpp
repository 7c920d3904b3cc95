#include "core/loop/interpreter.h"

#include <algorithm>

#include "core/loop/interpreter_program.h"
#include "core/loop/interpreter_views.h"

namespace baton::loop {
namespace {

using rows::Code;
using rows::Instruction;
using rows::Memory;
using rows::Register;
using rows::Step;
using rows::Word;
using Registers = std::span<Register* const>;

constexpr int kRowLength = 512;
/// What starting an instruction costs, in operations on single elements.
constexpr int kInstructionCost = 24;

struct OutOfBudget {};

[[noreturn]] void fail(const std::string& message, SourceRange range = {}) {
  throw ProgramError("run-time-error", message, range);
}

bool allUniform(Registers registers) {
  return std::all_of(registers.begin(), registers.end(),
                     [](const Register* value) { return value->isUniform(); });
}

int64_t laneOf(const Register& value, int lane) {
  if (!value.isLinear) return value.lanes[lane].integer;
  return static_cast<int64_t>(static_cast<uint64_t>(value.first()) +
                              static_cast<uint64_t>(value.stride) * lane);
}

std::byte* addressOf(Tensor& tensor, Registers index, int lane) {
  const bool isFlat = index.size() != tensor.rank();
  int64_t offset = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    const int64_t at = laneOf(*index[axis], lane), extent = isFlat ? tensor.size() : tensor.shape()[axis];
    if (at < 0 || at >= extent) fail(strFormat("index {} is out of range for an extent of {}", at, extent));
    offset += isFlat ? at : at * tensor.strides()[axis];
  }
  return tensor.mutableData() + offset * tensor.dtype().bytes();
}

/// Calls `move(first lane, address, stride, count)` for each run of lanes where the predicate holds.
template <class Move>
void forEachRun(Memory& memory, Registers index, const Register& predicate, int count, Move move) {
  if (!memory.tensor) fail("a buffer is used before it is allocated");
  Tensor& tensor = *memory.tensor;
  const bool isLinear =
      std::all_of(index.begin(), index.end(), [](const Register* at) { return at->isLinear; });
  for (int begin = 0, end = 0; begin < count; begin = end) {
    const bool isOn = laneOf(predicate, begin) != 0;
    end = isOn && !isLinear ? begin + 1 : predicate.isUniform() ? count : begin + 1;
    while (isLinear && end < count && (laneOf(predicate, end) != 0) == isOn) ++end;
    if (!isOn) continue;
    std::byte* const first = addressOf(tensor, index, begin);
    const int64_t steps = end - begin - 1;
    const int64_t stride =
        steps ? (addressOf(tensor, index, end - 1) - first) / tensor.dtype().bytes() / steps : 0;
    move(begin, first, stride, end - begin);
  }
}

/// Steps to the next index in row-major order; false after the last.
bool advance(Shape& index, const Shape& extents) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < extents[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

bool isEmpty(const Shape& extents) {
  return std::any_of(extents.begin(), extents.end(), [](int64_t extent) { return extent <= 0; });
}

Shape valuesOf(Registers registers) {
  Shape values;
  for (const Register* value : registers) values.push_back(value->first());
  return values;
}

class Machine {
 public:
  explicit Machine(Budget& budget) : budget_(budget) {}

  void run(const std::vector<Step>& steps) {
    for (const Step& step : steps) run(step);
  }

 private:
  void run(const Step& step) {
    spend(1);
    run(step.code);
    switch (step.stmt->kind) {
      case Stmt::Kind::For:
        return runNest(step);
      case Stmt::Kind::While:
        for (; step.in[0]->first(); run(step.code)) {
          spend(1);
          run(step.body);
        }
        return;
      case Stmt::Kind::If:
        return run(step.in[0]->first() ? step.body : step.otherwise);
      case Stmt::Kind::Let:
        *step.vars[0] = *step.in[0];
        return;
      case Stmt::Kind::Allocate:
        return allocate(*step.memory, step.stmt->buffer.dtype(), valuesOf(step.in));
      case Stmt::Kind::Store:
        return store(step);
      case Stmt::Kind::Evaluate:
        return;
    }
  }

  void runNest(const Step& step) {
    Shape rounds = valuesOf(step.in), index(rounds.size(), 0);
    if (isEmpty(rounds)) return;
    // The innermost axis reads memory in order, but a 3x3 kernel's is too short to pay.
    constexpr int64_t kShortRow = 32;
    const size_t rowAxis = rounds.back() >= kShortRow
                               ? rounds.size() - 1
                               : std::max_element(rounds.begin(), rounds.end()) - rounds.begin();
    const int64_t rowExtent = rounds[rowAxis], length = step.runsInRows ? kRowLength : 1;
    rounds[rowAxis] = (rowExtent - 1) / length + 1;
    do {
      spend(1);
      const int64_t start = index[rowAxis] * length;
      count_ = static_cast<int>(std::min(length, rowExtent - start));
      for (size_t axis = 0; axis < index.size(); ++axis) step.vars[axis]->setLinear(index[axis]);
      step.vars[rowAxis]->setLinear(start, count_ > 1);
      run(step.body);
    } while (advance(index, rounds));
    count_ = 1;
  }

  void allocate(Memory& memory, DType dtype, Shape shape) {
    if (memory.tensor && memory.tensor->shape() == shape) return;
    if (elementCount(shape).value_or(std::numeric_limits<int64_t>::max()) > budget_.elements)
      throw OutOfBudget();
    memory.tensor = Tensor::uninitialized(dtype, std::move(shape));
  }

  void store(const Step& step) {
    spend(count_);
    const Word* values = step.in[0]->expand(count_);
    forEachRun(*step.memory, Registers(step.in).subspan(2), *step.in[1], count_,
               [&](int lane, std::byte* to, int64_t stride, int count) {
                 rows::store(step.memory->tensor->dtype(), values + lane, to, stride, count);
               });
  }

  void run(const Code& code) {
    for (const Instruction& instruction : code) {
      if (instruction.node->op == Opcode::Reduce) {
        reduce(instruction);
      } else if (!computeLinear(instruction)) {
        compute(instruction, allUniform(instruction.in) ? 1 : count_);
      }
    }
  }

  static bool computeLinear(const Instruction& instruction) {
    const Opcode op = instruction.node->op;
    if (instruction.node->dtype != kInt64 || op < Opcode::Add || op > Opcode::Mul) return false;
    const Register &a = *instruction.in[0], &b = *instruction.in[1];
    if (!a.isLinear || !b.isLinear || (op == Opcode::Mul && a.stride != 0 && b.stride != 0)) return false;
    const uint64_t x = a.first(), y = b.first(), dx = a.stride, dy = b.stride;
    const auto set = [&](uint64_t value, uint64_t step) {
      instruction.out->setLinear(static_cast<int64_t>(value), static_cast<int64_t>(step));
    };
    op == Opcode::Add   ? set(x + y, dx + dy)
    : op == Opcode::Sub ? set(x - y, dx - dy)
                        : set(x * y, x * dy + dx * y);
    return true;
  }

  /// A check's message, with the numbers that it shows as one round of a row has them.
  static std::string messageOf(const Instruction& check, int round, int count) {
    std::string message = check.node->name.str();
    for (size_t i = 2; i < check.in.size(); ++i) {
      const std::string placeholder = "{" + std::to_string(i - 2) + "}";
      for (size_t at = 0; (at = message.find(placeholder, at)) != std::string::npos;)
        message.replace(at, placeholder.size(), std::to_string(check.in[i]->expand(count)[round].integer));
    }
    return message;
  }

  void compute(const Instruction& instruction, int count) {
    spend(count);
    const Node& node = *instruction.node;
    Word* const out = instruction.out->prepare(count);
    if (node.op == Opcode::Load) return load(instruction, out, count);
    const Word* in[3] = {};
    for (size_t i = 0; i < std::min(instruction.in.size(), std::size(in)); ++i)
      in[i] = instruction.in[i]->expand(count);
    const DType operandType = node.operands[0].dtype();
    switch (node.op) {
      case Opcode::Check:
        for (int i = 0; i < count; ++i) {
          if (!in[0][i].integer) fail(messageOf(instruction, i, count), node.range);
          out[i] = in[1][i];
        }
        return;
      case Opcode::Select:
        for (int i = 0; i < count; ++i) out[i] = in[0][i].integer ? in[1][i] : in[2][i];
        return;
      case Opcode::Cast:
        return rows::cast(operandType, node.dtype, in[0], out, count);
      case Opcode::Bitcast:
        return rows::bitcast(operandType, node.dtype, in[0], out, count);
      case Opcode::Fma:
        rows::compute(Opcode::Mul, operandType, in[0], in[1], out, count);
        return rows::compute(Opcode::Add, operandType, out, in[2], out, count);
      default:
        return rows::compute(node.op, operandType, in[0], in[isBinary(node.op)], out, count);
    }
  }

  static void load(const Instruction& instruction, Word* out, int count) {
    const Register& predicate = *instruction.in.back();
    if (!predicate.isUniform() || !predicate.first()) std::fill_n(out, count, Word{0});
    forEachRun(*instruction.memory, Registers(instruction.in).first(instruction.in.size() - 1), predicate,
               count, [&](int lane, const std::byte* from, int64_t stride, int length) {
                 rows::load(instruction.node->dtype, from, stride, out + lane, length);
               });
  }

  /// Each lane may have its own extents. One that has run out stays on its last index, and adds nothing.
  void reduce(const Instruction& instruction) {
    const Registers in = instruction.in;
    Word* const total = instruction.out->prepare(count_);
    std::fill_n(total, count_, in[1]->lanes[0]);
    Shape extents;
    bool isRagged = false;
    for (size_t i = 3; i < in.size(); i += 2) {
      const Word* lanes = in[i]->expand(count_);
      extents.push_back(std::max_element(lanes, lanes + count_, [](Word a, Word b) {
                          return a.integer < b.integer;
                        })->integer);
      isRagged |= !in[i]->isUniform();
    }
    if (isEmpty(extents)) return;
    Shape index(extents.size(), 0);
    std::vector<Word> masked;
    // A sum of floats is rounded only at its end, so that a long one keeps its digits.
    const DType dtype = instruction.node->dtype;
    const bool isWide = dtype.isFloat() && instruction.node->combiner == Opcode::Add;
    do {
      spend(count_);
      for (size_t axis = 0; axis < index.size(); ++axis)
        setAxis(*in[2 + 2 * axis], *in[3 + 2 * axis], index[axis]);
      run(instruction.term);
      const Word* term = in[0]->expand(count_);
      if (isRagged) {
        masked.assign(term, term + count_);
        maskFinishedLanes(in, index, masked);
        term = masked.data();
      }
      rows::compute(instruction.node->combiner, isWide ? kFloat64 : dtype, total, term, total, count_);
    } while (advance(index, extents));
    if (isWide) rows::cast(kFloat64, dtype, total, total, count_);
  }

  void setAxis(Register& axis, const Register& extent, int64_t position) const {
    if (extent.isUniform()) return axis.setLinear(position);
    Word* lanes = axis.prepare(count_);
    for (int i = 0; i < count_; ++i)
      lanes[i].integer = std::max<int64_t>(std::min(position, laneOf(extent, i) - 1), 0);
  }

  static void maskFinishedLanes(Registers in, const Shape& index, std::vector<Word>& terms) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      for (size_t lane = 0; lane < terms.size(); ++lane) {
        if (index[axis] >= laneOf(*in[3 + 2 * axis], static_cast<int>(lane))) terms[lane] = in[1]->lanes[0];
      }
    }
  }

  void spend(int lanes) {
    budget_.work -= lanes + kInstructionCost;
    if (budget_.work < 0) throw OutOfBudget();
  }

  Budget& budget_;
  /// The length of the current row.
  int count_ = 1;
};

void bindArguments(rows::Program& program, const Kernel& kernel, std::span<const Tensor> args) {
  PointerSet bound;
  for (size_t i = 0; i < args.size(); ++i) {
    const Buffer& param = kernel.params[i];
    bool fits = param.dtype() == args[i].dtype() && param.rank() == args[i].rank();
    for (int axis = 0; fits && axis < param.rank(); ++axis) {
      const Scalar& extent = param.dim(axis);
      if (!extent.isConstant() && bound.insert(extent.node()))
        program.variable(extent).setLinear(args[i].shape()[axis]);
      fits = args[i].shape()[axis] ==
             (extent.isConstant() ? extent.integer() : program.variable(extent).first());
    }
    if (!fits)
      fail(strFormat("argument {} has type `{}`, which the kernel does not take", i + 1, Type::of(args[i])));
    Memory& memory = program.memory(param);
    memory.tensor = memory.isReadFlat ? args[i].contiguous() : args[i];
  }
}

}  // namespace

std::optional<std::vector<Tensor>> interpret(const Kernel& kernel, std::span<const Tensor> args,
                                             Budget& budget) {
  BATON_CHECK(args.size() == kernel.params.size(), "a kernel gets one argument for each parameter");
  if (auto views = resultsAsViews(kernel, args)) return views;
  rows::Program program(kernel);
  bindArguments(program, kernel, args);
  try {
    Machine(budget).run(program.steps());
  } catch (const OutOfBudget&) {
    return std::nullopt;
  }
  std::vector<Tensor> results;
  for (const Buffer& result : kernel.results) results.push_back(program.memory(result).tensor.value());
  return results;
}

std::vector<Tensor> interpret(const Kernel& kernel, std::span<const Tensor> args) {
  Budget unlimited;
  return interpret(kernel, args, unlimited).value();
}

}  // namespace baton::loop
