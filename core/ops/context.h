// What an operator's relation sees. The type checker and the kernel builder both implement it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/operator.h"
#include "core/ir/type.h"
#include "core/loop/arithmetic.h"
#include "core/support/error.h"

namespace baton {

using loop::Buffer;
using loop::Index;
using loop::Opcode;
using loop::Scalar;

/// Extents are constants where they are known. Otherwise they are symbolic while types are checked, where a
/// `require` fails only if no positive sizes meet it, and variables while a kernel is built, which make it a
/// check at run time. So use `select`, `min` and `require` on extents rather than a C++ `if`.
struct TensorInfo {
  Index shape;
  DType dtype;

  static TensorInfo of(Type tensor);
  int rank() const { return static_cast<int>(shape.size()); }
  /// A negative axis counts from the end.
  const Scalar& dim(int axis) const { return shape.at(axis < 0 ? axis + rank() : axis); }
  Scalar size() const { return product(shape); }
  /// `Tensor[(1, ?), float32]`.
  std::string str() const;
};

/// `(1, ?)`, as an argument of a message.
struct ShapeText {
  const Index& shape;
  std::string str() const;
};
inline ShapeText shapeText(const Index& shape) { return {shape}; }

/// Spells the arguments of a run-time error. Each number that only a run knows becomes a placeholder.
class ShownValues {
 public:
  template <class T>
  const T& spell(const T& argument) {
    return argument;
  }
  std::string spell(const Scalar& value);
  std::string spell(const ShapeText& text);

  /// What the placeholders stand for.
  Index values;
};

/// What a mistake is reported on: the call, an argument, a field of a tuple argument, or an attribute.
struct Blame {
  int arg = -1;
  int field = -1;
  std::string_view attr;
  /// Arguments whose types explain the mistake; the report shows them and where they came from.
  std::vector<int> related;
  std::string help;
  /// Text that mends the mistake in place of the blamed attribute's value, if that is clear.
  std::string replacement;
  /// TVM lacks this check, so in a dump that TVM typed the mistake is only a warning.
  bool passesTvm = false;

  Blame with(int other) const;
  Blame helping(std::string text, std::string newValue = "") const;
};
inline Blame onCall() { return {}; }
inline Blame onArg(int arg, int field = -1) { return {.arg = arg, .field = field}; }
inline Blame onAttr(std::string_view name) { return {.attr = name}; }

/// The kinds of mistake; each is the diagnostic code of that name (`shape-mismatch`).
enum class Fault : uint8_t {
  ShapeMismatch,
  RankMismatch,
  DtypeMismatch,
  TypeMismatch,
  AxisOutOfRange,
  InvalidAttribute,
  InvalidLayout,
  InvalidArgument,
};
std::string_view faultCode(Fault fault);

/// Thrown out of a relation that found a mistake.
struct RelationError {
  Fault fault;
  Blame blame;
  std::string message;
};

/// Thrown out of a relation that needs the type of an argument which is not inferred yet.
struct RelationPending {};

class OpContext : public AttrReader {
 public:
  using AttrReader::AttrReader;
  virtual ~OpContext() = default;

  virtual int argCount() const = 0;
  /// False while an argument's type is still to be inferred. Test this only to infer it, with `expect`.
  virtual bool known(int arg) const = 0;
  /// These wait until the type is known, and report an argument of another kind.
  virtual Type type(int arg) = 0;
  virtual TensorInfo tensor(int arg) = 0;
  virtual std::vector<TensorInfo> tensors(int tupleArg) = 0;
  /// The argument's value if it is a constant. An operator whose relation calls this sets `readsConstants`.
  virtual const Tensor* constant(int arg) = 0;
  /// An element of a small argument such as a shape, by row-major position, in its own dtype. While types
  /// are checked it is unknown, unless it is made of constants and extents.
  virtual Scalar value(int arg, int64_t position) = 0;

  /// Gives an argument this type if it has none yet, and otherwise requires it. `reason` ends the message,
  /// as in "one value for each output channel"; `source` is the argument that the type follows from.
  void expect(int arg, const TensorInfo& wanted, std::string_view reason = "", int source = -1);

  /// The relation's answer: a tensor, a tuple of tensors, or any type. An extent that depends on the data
  /// in a way that only the kernel can work out is `Scalar::unknown()`, and gets a fresh name.
  virtual void result(TensorInfo tensor) = 0;
  virtual void results(std::vector<TensorInfo> fields) = 0;
  virtual void resultType(Type type) = 0;

  /// A message starts in lower case, shows the real values, and need not name the operator.
  template <class... Args>
  [[noreturn]] void fail(Fault fault, Blame blame, std::string_view pattern, const Args&... arguments) const {
    throw RelationError{fault, std::move(blame), strFormat(pattern, arguments...)};
  }
  template <class... Args>
  void require(const Scalar& condition, Fault fault, const Blame& blame, std::string_view pattern,
               const Args&... arguments) {
    const Verdict verdict =
        condition.is(1) || condition.isUnknown() ? Verdict::Passes : judge(condition, fault);
    if (verdict == Verdict::Fails) fail(fault, blame, pattern, arguments...);
    if (verdict == Verdict::Passes) return;
    ShownValues shown;
    const std::string message = strFormat(pattern, shown.spell(arguments)...);
    checkAtRunTime(condition, message, shown.values);
  }

  /// The argument, which must have this rank.
  TensorInfo tensorOfRank(int arg, int rank);
  TensorInfo tensorOfRankAtLeast(int arg, int rank);
  void requireFloat(int arg);
  void requireInteger(int arg);
  void requireSameDtype(int arg, int reference);
  /// The axis from 0 to rank - 1 that an attribute names; negative ones count from the end.
  int axis(std::string_view attr, int rank) { return checkedAxis(integer(attr), rank, attr); }
  int checkedAxis(int64_t axis, int rank, std::string_view attr);
  /// The same for a list, in which no axis may come twice.
  std::vector<int> axes(std::string_view attr, int rank);
  /// NumPy's broadcasting of two shapes, the second of which belongs to `arg`.
  Index broadcast(const Index& a, const Index& b, int arg = 1, int other = 0);
  /// The better known of two extents that must be equal.
  static Scalar merged(const Scalar& a, const Scalar& b);
  /// What two extents broadcast to, given that they do.
  static Scalar stretched(const Scalar& a, const Scalar& b);

 protected:
  enum class Verdict : uint8_t { Passes, Fails, LeftToRunTime };

  /// Gives an argument whose type is not `known` this one.
  virtual void infer(int arg, const TensorInfo& type) = 0;
  /// Decides on a requirement that is not plainly true.
  virtual Verdict judge(const Scalar& condition, Fault fault) = 0;
  /// Takes a requirement that `judge` left to run time.
  virtual void checkAtRunTime(const Scalar& condition, const std::string& message, const Index& shown);

 private:
  std::string argName(int arg) const;
};

}  // namespace baton
