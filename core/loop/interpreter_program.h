// A kernel as the interpreter runs it: each expression is a list of instructions over registers.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "core/loop/interpreter_rows.h"
#include "core/loop/kernel.h"
#include "core/support/pointer_map.h"

namespace baton::loop::rows {

/// One value for each element of the current row. Indices are mostly linear, which costs nothing to compute
/// and turns loads into strided copies.
struct Register {
  /// If linear, only the first is kept up to date, and lane `i` is that plus `i * stride`.
  std::vector<Word> lanes{Word{0}};
  bool isLinear = true;
  int64_t stride = 0;

  bool isUniform() const { return isLinear && stride == 0; }
  int64_t first() const { return lanes[0].integer; }
  void setLinear(int64_t value, int64_t step = 0);
  /// Every lane, written out.
  Word* expand(int count);
  /// Room for a result; one of a single lane is uniform.
  Word* prepare(int count);
};

struct Memory {
  std::optional<Tensor> tensor;
  /// Some load gives a row-major position for an index, which a strided view could not follow.
  bool isReadFlat = false;
};

struct Instruction;
using Code = std::vector<Instruction>;

struct Instruction {
  const Node* node;
  Register* out;
  /// For a `Reduce`: the term, the identity, then each axis and its extent.
  std::vector<Register*> in;
  Memory* memory = nullptr;
  /// For a `Reduce`: the part of the term that depends on its axes.
  Code term;
};

struct Step {
  const Stmt* stmt;
  /// Computes `in`: the value; for a store also the predicate and the index; for an allocation the extents;
  /// for a loop the extent of each of `vars`.
  Code code;
  std::vector<Register*> in;
  /// Several for a nest of independent loops.
  std::vector<Register*> vars;
  /// The nest's body is straight-line code, so many rounds can run as one row.
  bool runsInRows = false;
  Memory* memory = nullptr;
  std::vector<Step> body;
  std::vector<Step> otherwise;
};

/// The kernel must outlive it.
class Program {
 public:
  explicit Program(const Kernel& kernel) : steps_(translate(kernel.body)) {}

  const std::vector<Step>& steps() const { return steps_; }
  Register& variable(const Scalar& var);
  Memory& memory(const Buffer& buffer);

 private:
  struct Operand {
    Register* value = nullptr;
    /// A bit for each of the open reductions whose axes it depends on.
    uint64_t levels = 0;
  };
  /// The statement, or a reduction within it, whose code is being written.
  struct Level {
    Code code;
    PointerMap<Operand> known;
  };

  std::vector<Step> translate(const Block& block);
  Step translate(const Stmt& stmt);
  Operand translate(const Scalar& value);
  Operand translateReduction(const Scalar& value);
  Operand emit(Instruction instruction, uint64_t levels);

  std::deque<Register> registers_;
  std::deque<Memory> memories_;
  PointerMap<Register*> variables_;
  PointerMap<Memory*> buffers_;
  std::vector<Level> open_;
  std::vector<Step> steps_;
};

}  // namespace baton::loop::rows
