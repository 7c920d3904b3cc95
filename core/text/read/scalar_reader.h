// Reading the expressions of PrimFuncs. Whatever the loop IR takes for granted is checked here.
#pragma once

#include "core/loop/simplify.h"
#include "core/text/read/kernel_scope.h"

namespace baton {

/// Each function throws `KernelFault` after an error.
class ScalarReader {
 public:
  struct Access {
    loop::Buffer buffer;
    bool isParameter = false;
    loop::Index index;
    /// Those of the index: more than 1 for a gather or scatter.
    int lanes = 1;
  };

  /// While one lives, code may not run, so an index that is out of range need not be an error.
  class Guard {
   public:
    explicit Guard(ScalarReader& reader, bool active = true) : depth_(reader.guards_), step_(active) {
      depth_ += step_;
    }
    Guard(const Guard&) = delete;
    ~Guard() { depth_ -= step_; }

   private:
    int& depth_;
    int step_;
  };

  ScalarReader(ReadContext& context, KernelScope& scope) : context_(context), scope_(scope) {}

  loop::Scalar read(SyntaxNode node);
  /// One integer, as an int64.
  loop::Scalar readExtent(SyntaxNode node);
  /// One bool, or as many as `lanes`.
  loop::Scalar readCondition(SyntaxNode node, int lanes);
  /// The value of a `%N`, which may depend on declared axes.
  KernelScope::Meaning readShared(SyntaxNode node);
  Access readAccess(SyntaxNode element);
  DType readDType(SyntaxNode node);
  /// The arguments of a call, which must be from `least` to `most` in number.
  std::vector<SyntaxNode> arguments(SyntaxNode call, size_t least, size_t most) const;
  /// Notes that a variable runs from 0 up to `extent`.
  void bindRange(const loop::Scalar& var, const loop::Scalar& extent);

 private:
  loop::Scalar readNumber(SyntaxNode node);
  loop::Scalar readVariable(SyntaxNode node);
  loop::Scalar readInfix(SyntaxNode node);
  loop::Scalar readCall(SyntaxNode node);
  loop::Scalar readOperation(SyntaxNode node, loop::Opcode op);
  loop::Scalar readVectorOperation(SyntaxNode node, loop::Opcode op);
  loop::Scalar readArithmetic(SyntaxNode node, loop::Opcode op, std::span<const SyntaxNode> operands);
  loop::Scalar readLoad(SyntaxNode node);
  loop::Scalar readChoice(SyntaxNode node, bool isLazy);
  loop::Scalar readReduction(SyntaxNode node);
  loop::Scalar readShuffle(SyntaxNode node);
  loop::Index readMatching(std::span<const SyntaxNode> nodes);
  loop::Opcode readCombiner(SyntaxNode node);
  void checkOperand(SyntaxNode node, loop::Opcode op, DType dtype) const;
  int readCount(SyntaxNode node, int least, int most);
  std::string readString(SyntaxNode node) const;
  void checkRange(SyntaxNode node, const loop::Scalar& index, const loop::Scalar& extent);

  ReadContext& context_;
  KernelScope& scope_;
  /// The axes of the reductions around the expression being read.
  std::vector<loop::Scalar> boundAxes_;
  /// Collects the other axes while a `%N` is read.
  std::optional<std::vector<loop::Scalar>> freeAxes_;
  int guards_ = 0;
  loop::Simplifier ranges_;
  /// The variables that take every value of a constant range.
  PointerMap<loop::Scalar> ranged_;
};

}  // namespace baton
