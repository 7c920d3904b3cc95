// Translates the loop IR to LLVM IR. Each back end derives from this, and adds what is particular to it.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>
#include <span>
#include <vector>

#include "core/loop/kernel.h"
#include "core/support/function_ref.h"
#include "core/support/pointer_map.h"

namespace baton::codegen {

inline int lanesOf(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector ? static_cast<int>(vector->getNumElements()) : 1;
}

/// In registers a bool is an `i1`, and float16 and bfloat16 are their bits in an `i16`, so that no target
/// needs helpers from a compiler's support library. The input must hold no `Reduce`.
class LlvmEmitter {
 public:
  /// Appends to a new entry block of `function`. Whoever emits the last statement also ends the function.
  explicit LlvmEmitter(llvm::Function& function);
  virtual ~LlvmEmitter() = default;

  void bind(const loop::Scalar& var, llvm::Value* value);
  /// Evaluates the buffer's extents now. Different buffers must not overlap where one is written.
  void bind(const loop::Buffer& buffer, llvm::Value* pointer);
  virtual void emit(const loop::Block& block);
  llvm::Value* emit(const loop::Scalar& value);

 protected:
  struct BoundBuffer {
    llvm::Value* pointer = nullptr;
    std::vector<llvm::Value*> extents;
    /// Tells LLVM that this memory is no other buffer's.
    llvm::MDNode* aliasTag = nullptr;
  };
  /// Where a load or a store takes place.
  struct Access {
    /// A vector of pointers for a gather or a scatter.
    llvm::Value* address;
    /// Null if the access always happens; else an `i1`, or a vector of them.
    llvm::Value* predicate;
    /// The type in memory, in which a bool is an `i8`.
    llvm::Type* type;
    llvm::Align alignment;
    llvm::MDNode* aliasTag;
  };

  /// Handles every kind of loop as a serial one, but for `Unrolled`.
  virtual void emitLoop(const loop::Stmt& loop);
  /// Gives the memory for an `Allocate`. The default is the stack.
  virtual llvm::Value* allocate(const loop::Buffer& buffer);
  /// Emits what happens when a `Check` fails, up to and including a terminator.
  virtual void emitFailure(const loop::Node& check) = 0;
  /// Handles `prefetch`, `same_address`, and LLVM's own intrinsics by their names. Where one takes a pointer,
  /// a `Load` stands for its address; a structure that one gives comes back as a vector.
  virtual llvm::Value* emitIntrinsic(const loop::Scalar& call);
  /// A function of libm, for one float32 or float64 lane.
  virtual llvm::Value* emitMath(loop::Opcode op, llvm::ArrayRef<llvm::Value*> operands);
  virtual llvm::Value* emitLoad(const Access& access);
  virtual void emitStore(const Access& access, llvm::Value* value);
  /// Whether the target converts between float32 and float16 itself.
  virtual bool convertsFloat16() const { return true; }
  /// Whether it has a minimum and a maximum that keep NaNs.
  virtual bool hasNanMinMax() const { return false; }

  llvm::Type* typeOf(DType dtype);
  llvm::Type* memoryTypeOf(DType dtype);
  llvm::Value* stackMemory(llvm::Type* type, int64_t count, llvm::Align alignment);
  llvm::BasicBlock* newBlock(const char* name);
  void emitIf(llvm::Value* condition, FunctionRef<void()> body);
  /// Gives what `body` does where the condition holds.
  llvm::Value* emitIf(llvm::Value* condition, FunctionRef<llvm::Value*()> body, llvm::Value* otherwise);
  /// These take a masked vector of neighbouring elements, and use the mask only where they must.
  llvm::Value* loadByPlainParts(const Access& access);
  void storeByPlainParts(const Access& access, llvm::Value* value);
  /// For a gather of 16 words with AVX-512. If they lie in three neighbouring lines, it shuffles those
  /// instead.
  llvm::Value* gatherFromLines(const Access& access);
  /// Runs the loop's body for `begin`, `begin + step` and so on below `end`. None may be negative but `end`.
  void emitRounds(const loop::Stmt& loop, llvm::Value* begin, llvm::Value* end, llvm::Value* step);
  /// Where a `Load` would read.
  Access accessOf(const loop::Scalar& load);

  llvm::Value* boundValue(const loop::Scalar& var) const { return vars_.get(var.node()).value; }
  const BoundBuffer* boundBuffer(const loop::Buffer& buffer) const { return buffers_.find(buffer.node()); }
  void bind(const loop::Buffer& buffer, llvm::Value* pointer, std::vector<llvm::Value*> extents);

  llvm::Function& function_;
  llvm::IRBuilder<> ir_;

 private:
  /// An int64 as a sum of multiples, so that the accesses of an unrolled loop share one base address.
  struct Linear {
    struct Term {
      llvm::Value* value;
      int64_t factor;
      /// How many loops are around the place where it last changes.
      int depth;
    };
    std::vector<Term> terms;
    int64_t constant = 0;
    /// Lane i adds i times this.
    int64_t laneStride = 0;

    void add(const Linear& other, int64_t factor);
    bool isConstant() const { return terms.empty() && laneStride == 0; }
  };
  struct BoundVar {
    llvm::Value* value = nullptr;
    Linear form;
  };
  using BaseKey = std::vector<std::pair<llvm::Value*, int64_t>>;

  // Statements.
  void emitStatement(const loop::Stmt& stmt);
  void emitBranch(const loop::Stmt& stmt);
  void emitWhile(const loop::Stmt& stmt);
  void forgetValues();

  // Memory.
  const Linear& linear(const loop::Scalar& index);
  Linear computeLinear(const loop::Scalar& index);
  Linear timesExtent(const Linear& form, llvm::Value* extent, int lanes);
  Linear positionOf(const loop::Buffer& buffer, std::span<const loop::Scalar> index, int lanes);
  llvm::Value* sumOf(std::span<const Linear::Term> terms, int lanes);
  Access accessAt(const loop::Buffer& buffer, Linear position, const loop::Scalar& predicate, DType dtype);
  Access partOf(const Access& access, int first, int lanes);
  void store(const loop::Stmt& stmt);

  // Values.
  llvm::Value* compute(const loop::Scalar& value);
  llvm::Value* constant(const loop::Scalar& value);
  llvm::Value* checked(const loop::Scalar& check);
  llvm::Value* shuffled(const loop::Scalar& shuffle);
  llvm::Value* horizontal(const loop::Scalar& fold);
  llvm::Value* ramp(llvm::Value* base, llvm::Value* stride, int lanes);
  llvm::Value* splat(llvm::Value* value, int lanes);
  llvm::Value* multiplyAdd(const loop::Scalar& value);
  llvm::Value* arithmetic(loop::Opcode op, DType dtype, llvm::Value* a, llvm::Value* b);
  llvm::Value* integerArithmetic(loop::Opcode op, bool isSigned, llvm::Value* a, llvm::Value* b);
  llvm::Value* division(loop::Opcode op, bool isSigned, llvm::Value* a, llvm::Value* b);
  llvm::Value* floatArithmetic(loop::Opcode op, llvm::Value* a, llvm::Value* b);
  llvm::Value* floatExtreme(bool isMax, llvm::Value* a, llvm::Value* b);
  llvm::Value* mathPerLane(loop::Opcode op, llvm::Value* a, llvm::Value* b);

  // Conversions.
  llvm::Value* converted(const loop::Scalar& source, DType to);
  llvm::Value* floatToInteger(const loop::Scalar& source, llvm::Value* value, DType to);
  /// To and from the type that arithmetic is done in, which is float32 for the 16-bit floats.
  llvm::Value* widened(llvm::Value* value, DType dtype);
  llvm::Value* narrowed(llvm::Value* value, DType dtype);
  llvm::Value* toMemory(llvm::Value* value);
  llvm::Value* fromMemory(llvm::Value* value, DType dtype);
  llvm::Value* reinterpreted(llvm::Value* value, llvm::Type* type);

  PointerMap<BoundVar> vars_;
  PointerMap<BoundBuffer> buffers_;
  /// For the current statement alone, since the next may see other memory.
  PointerMap<llvm::Value*> values_;
  std::map<const loop::Node*, Linear> forms_;
  /// Base addresses that were computed in `basesBlock_`.
  std::map<BaseKey, llvm::Value*> bases_;
  llvm::BasicBlock* basesBlock_ = nullptr;
  int depth_ = 0;
};

}  // namespace baton::codegen
