// Expressions of the loop IR. They form a pure DAG in which every operand is evaluated; a load that must
// not happen carries a predicate. Constants fold as they are built, so the same arithmetic serves shapes.
#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/tensor.h"
#include "core/support/ref.h"
#include "core/support/source.h"
#include "core/support/symbol.h"

namespace baton::loop {

/// Integers wrap. float16 and bfloat16 operations are done in float32 and rounded once.
enum class Opcode : uint8_t {
  Constant,  ///< The same value in every lane.
  Unknown,   ///< An extent of a type, which is never in a kernel. Unless it is symbolic, it absorbs
             ///< arithmetic.
  Var,
  Load,  ///< The indices, then a predicate; gives 0, and touches nothing, where that is false.
  /// (condition, value, shown...): the value, or the error `name` at run time where the condition is false.
  /// There `{0}`, `{1}` and so on stand for the shown operands, which are int64.
  Check,
  Reduce,      ///< (value, axis, extent, axis, extent, ...) folded by `combiner` in any order.
  Select,      ///< (condition, a, b).
  Cast,        ///< Float to integer is as `truncateTo`; to bool is `!= 0`.
  Bitcast,     ///< Between types of the same total size.
  Fma,         ///< a * b + c, rounded once or twice, whichever is faster.
  Broadcast,   ///< One value into every lane.
  Ramp,        ///< (base, stride): lane i is base + i * stride.
  Shuffle,     ///< Picks `lanes` from the operands (one or two of a type) laid end to end.
  Horizontal,  ///< Folds a vector's lanes by `combiner`.
  Intrinsic,   ///< The target's operation `name`, which only schedules make.

  // Two operands of one type. Integer division by zero gives 0, and the lowest value over -1 wraps.
  Add,
  Sub,
  Mul,
  Div,
  Rem,  ///< Toward zero.
  FloorDiv,
  FloorMod,  ///< Integers only.
  Min,
  Max,  ///< NaN if either is.
  Pow,  ///< Floats only.
  And,
  Or,
  Xor,
  Shl,
  Shr,  ///< The count is taken modulo the width; `Shr` keeps a signed type's sign.
  Eq,
  Ne,
  Lt,
  Le,

  // One operand.
  Neg,
  Not,
  Abs,
  Clz,
  // Floats only. `Round` sends ties away from zero.
  Floor,
  Ceil,
  Trunc,
  Round,
  RoundEven,
  Sqrt,
  Exp,
  Log,
  Log2,
  Log10,
  Erf,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
};

constexpr bool isBinary(Opcode op) { return op >= Opcode::Add && op <= Opcode::Le; }
constexpr bool isComparison(Opcode op) { return op >= Opcode::Eq && op <= Opcode::Le; }
constexpr bool isUnary(Opcode op) { return op >= Opcode::Neg; }
/// In lower case with underscores; for the functions of libm, their name there.
std::string_view opcodeName(Opcode op);
std::optional<Opcode> opcodeNamed(std::string_view name);

struct Node;
struct BufferNode;

/// A value of any dtype, or a vector of them. The default one is null.
///
/// Mixed operands are brought to one type: an int64 or float64 constant, such as a C++ literal, takes
/// the other's type; otherwise bool < integers < floats, and the wider wins. A scalar is broadcast.
class Scalar {
 public:
  Scalar() = default;
  template <std::integral T>
  Scalar(T value) : dtype_(std::same_as<T, bool> ? kBool : kInt64), integer_(static_cast<int64_t>(value)) {}
  Scalar(double value) : dtype_(kFloat64), real_(value) {}
  static Scalar ofInteger(DType dtype, int64_t value);
  static Scalar ofReal(DType dtype, double value);
  /// `identity` is the extent in a type: `kAnyDim`, or the word of a name or a formula.
  static Scalar unknown(DType dtype = kInt64, int64_t identity = -1);
  /// A new variable. Names are for reading only, and need not differ.
  static Scalar var(Symbol name, DType dtype = kInt64);
  /// Takes a node as it is, without folding.
  static Scalar of(Node node);

  bool isNull() const { return dtype_.isVoid() && op_ == Opcode::Constant; }
  Opcode op() const { return op_; }
  DType dtype() const { return dtype_; }
  int lanes() const { return dtype_.lanes; }
  bool isConstant() const { return op_ == Opcode::Constant && !isNull(); }
  bool isUnknown() const { return op_ == Opcode::Unknown && integer_ == -1; }
  /// Whether this is a name or a formula from a type.
  bool isSymbolic() const { return op_ == Opcode::Unknown && integer_ != -1; }
  /// Whether this is the constant `value`.
  bool is(int64_t value) const {
    return isConstant() && (dtype_.isFloat() ? real_ == value : integer_ == value);
  }
  /// A constant's value; for an unknown, `integer` gives its identity.
  int64_t integer() const;
  double real() const;
  std::optional<int64_t> known() const { return isConstant() ? std::optional(integer()) : std::nullopt; }

  /// Null for constants and unknowns.
  const Node* node() const;
  std::span<const Scalar> operands() const;
  const Scalar& operand(size_t index) const { return operands()[index]; }
  /// Equal for expressions that are `same`.
  size_t hash() const;
  /// For messages: a constant's value or a formula in extents, else `?`.
  std::string str() const;

 private:
  Opcode op_ = Opcode::Constant;
  DType dtype_;
  union {
    int64_t integer_ = 0;
    double real_;
  };
  Ref<Counted> node_;
};

/// Indices into a buffer, or its extents.
using Index = std::vector<Scalar>;

enum class Scope : uint8_t {
  Global,  ///< Ordinary memory.
  Local,   ///< Registers or the stack: small, and of a constant shape.
  Shared,  ///< A GPU block's shared memory.
};

/// A row-major array. Copies refer to the same array.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Symbol name, DType dtype, Index shape, Scope scope = Scope::Global);
  /// A read-only buffer whose contents are known. It becomes a parameter of its kernel.
  explicit Buffer(Tensor contents, Symbol name = "constant");

  explicit operator bool() const { return static_cast<bool>(node_); }
  bool operator==(const Buffer& other) const { return node_ == other.node_; }
  const BufferNode* node() const;
  Symbol name() const;
  DType dtype() const;
  Scope scope() const;
  const Index& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  /// A negative axis counts from the end.
  const Scalar& dim(int axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }
  Scalar size() const;
  /// The shape as a type has it, with `kAnyDim` for what is not constant.
  Shape staticShape() const;
  bool isStatic() const;
  const Tensor* contents() const;

  /// One element. Give an index for each axis, or a single row-major position whatever the rank.
  /// Indices of any integer type become int64, and must be in range wherever the load is not masked.
  Scalar at(Index index) const;
  template <std::convertible_to<Scalar>... Indices>
  Scalar operator()(const Indices&... indices) const {
    return at({Scalar(indices)...});
  }
  /// The element that NumPy's broadcasting pairs with `index`, which may have more axes.
  Scalar broadcastAt(const Index& index) const;
  /// The element, or `outside` if the index is out of range.
  Scalar atOr(const Index& index, const Scalar& outside) const;
  /// With scalar indices, `lanes` elements that follow each other in memory; with vector ones, a gather.
  /// The predicate is a bool, or a vector of them.
  Scalar load(Index index, int lanes, const Scalar& predicate) const;
  /// The row-major position of an index.
  Scalar position(const Index& index) const;

 private:
  Ref<Counted> node_;
};

struct BufferNode : Counted {
  Symbol name;
  DType dtype;
  Scope scope = Scope::Global;
  Index shape;
  std::optional<Tensor> contents;
};

struct Node : Counted {
  Node(Opcode code, DType type, std::vector<Scalar> inputs = {})
      : op(code), dtype(type), operands(std::move(inputs)) {}
  Opcode op;
  DType dtype;
  std::vector<Scalar> operands;
  /// A variable's name, a check's message, or an intrinsic's name.
  Symbol name;
  Buffer buffer;
  Opcode combiner = Opcode::Add;
  std::vector<int> lanes;
  /// Where in the program a failed check is reported.
  SourceRange range;
  size_t hash = 0;
};

inline const Node* Scalar::node() const { return static_cast<const Node*>(node_.get()); }
inline std::span<const Scalar> Scalar::operands() const {
  return node_ ? node()->operands : std::span<const Scalar>();
}
inline const BufferNode* Buffer::node() const { return static_cast<const BufferNode*>(node_.get()); }
inline Symbol Buffer::name() const { return node()->name; }
inline DType Buffer::dtype() const { return node()->dtype; }
inline Scope Buffer::scope() const { return node()->scope; }
inline const Index& Buffer::shape() const { return node()->shape; }
inline const Tensor* Buffer::contents() const { return node()->contents ? &*node()->contents : nullptr; }

/// Whether both are the same expression. `==` builds a comparison instead.
bool same(const Scalar& a, const Scalar& b);
bool same(std::span<const Scalar> a, std::span<const Scalar> b);

}  // namespace baton::loop
