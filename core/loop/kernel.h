// Statements of the loop IR, and the kernel that a PrimFunc holds.
#pragma once

#include <vector>

#include "core/ir/expr.h"
#include "core/loop/scalar.h"

namespace baton::loop {

enum class LoopKind : uint8_t {
  Serial,
  Independent,  ///< No round touches what another writes, so a schedule may do as it likes with them.
  Parallel,     ///< Independent, and shared among the CPU's threads. These do not nest.
  Unrolled,     ///< Of constant extent, and written out in full by the code generator.
  BlockX,
  BlockY,
  BlockZ,
  ThreadX,
  ThreadY,
  ThreadZ,  ///< Spread over a GPU's grid.
};

struct Stmt;
using Block = std::vector<Stmt>;

/// An expression is evaluated when its statement runs, and sees memory as it is then.
struct Stmt {
  enum class Kind : uint8_t {
    For,       ///< Runs `body` for `var` from 0 up to, but not including, `value`.
    While,     ///< Runs `body` as long as `value` is true.
    If,        ///< Runs `body` if `value` is true, else `otherwise`.
    Let,       ///< Binds `var` to `value` for the rest of the block.
    Allocate,  ///< Declares `buffer`, with undefined contents, for the rest of the block.
    Store,     ///< Writes `value` at `index` of `buffer` where `predicate` holds; vectors are as for loads.
    Evaluate,  ///< Evaluates `value` for its checks or effects.
  };
  Kind kind;
  LoopKind loop = LoopKind::Serial;
  Scalar var;
  Scalar value;
  Buffer buffer;
  Index index;
  Scalar predicate;
  Block body;
  Block otherwise;
};

struct Kernel {
  /// Read-only. Each extent is a constant or a variable; a variable's first appearance binds it, and any
  /// later one must match.
  std::vector<Buffer> params;
  /// Each is declared by an `Allocate` at the top level of `body`. The caller provides the memory of a
  /// result whose shape is static; any other is allocated when that statement runs.
  std::vector<Buffer> results;
  /// Whether the function returns a tuple of the results, which it must unless there is exactly one.
  bool returnsTuple = false;
  Block body;

  Type type() const;
};

}  // namespace baton::loop

namespace baton {
Ref<PrimFunc> makePrimFunc(loop::Kernel kernel, Attrs attrs = {}, SourceRange range = {});
}
