// Closures, values of data types and references. ONNX has none of them, so they exist only while a program is
// written, each behind a variable that stands for it.
#pragma once

#include "formats/onnx/lower/emitter.h"

namespace baton::onnx::lower {

/// One run of a function's body.
struct Frame;

struct Closure {
  Ref<Function> function;
  /// Null for a global.
  const Frame* frame = nullptr;
  /// The global or the variable by which it may call itself.
  Expr self;
};

bool holdsOnlyTensors(Type type);

class Objects {
 public:
  explicit Objects(Emitter& emitter) : e_(emitter) {}

  Expr makeClosure(Closure closure);
  const Closure* findClosure(const Expr& value) const { return closures_.find(value.get()); }

  Expr construct(const Constructor& constructor, Exprs fields);
  /// Whether the value fits the pattern, whose variables then have their values in `bound`.
  bool matches(const Pattern& pattern, const Expr& value, Exprs& bound) const;

  Expr makeReference(const Expr& content);
  Expr read(const Expr& reference) const;
  void write(const Expr& reference, const Expr& content);

  /// The tensors that the references hold now. A branch or a loop that may write takes them along.
  Exprs contents() const;
  void setContents(std::span<const Expr> tensors);
  /// Runs code that only some runs reach, and gives the `contents` after it of the references that were
  /// there.
  Exprs within(std::span<const Expr> before, FunctionRef<void()> body);

 private:
  struct Data {
    Symbol constructor;
    Exprs fields;
  };

  Expr standIn(Type type);
  size_t cellOf(const Expr& reference) const;

  Emitter& e_;
  Exprs standIns_;
  PointerMap<Closure> closures_;
  PointerMap<Data> data_;
  PointerMap<size_t> references_;
  Exprs cells_;
  /// How many of the cells are from outside the innermost branch or loop.
  size_t outerCells_ = 0;
};

}  // namespace baton::onnx::lower
