// The table that says which of ONNX's operators stand for Relay's.
#pragma once

#include <map>

#include "core/analysis/calls.h"
#include "core/analysis/transposes.h"
#include "formats/onnx/lower/kernels.h"

namespace baton::onnx::lower {

/// A typed call whose arguments are ONNX's values already.
struct Site : AttrReader {
  Site(Emitter& emitter, const Call& written, bool isOnlyUser)
      : AttrReader(written.read()), e(emitter), call(written), ownsData(isOnlyUser) {}

  Emitter& e;
  const Call& call;
  /// Nothing else uses the first argument, so the node that makes it can take on this call's work.
  bool ownsData;

  const Expr& operator[](size_t arg) const { return call.arg(arg); }
  Type type() const { return call.type(); }
  /// The attribute `axis`, from 0, of the first argument.
  int axis() const { return wrapAxis(integer("axis"), rankOf(call.arg(0))); }
  /// A node that gives the call's result.
  Expr node(std::string_view op, Exprs inputs, Attrs attrs = {}) const {
    return e.node(op, std::move(inputs), std::move(attrs), type());
  }
};

/// Gives null for a call that ONNX's operator does not cover, which `writeKernel` then writes.
using Rule = Expr (*)(const Site&);
using Rules = std::map<std::string_view, Rule>;

void addElementwise(Rules& rules);
void addShapes(Rules& rules);
void addIndexing(Rules& rules);
void addReductions(Rules& rules);
void addWindows(Rules& rules);
void addProducts(Rules& rules);

/// The call as ONNX's nodes. Throws `ProgramError` for one that they cannot express.
Expr writeCall(const Site& site);

/// The floats that every runtime has the layers of a network for.
inline bool isCommonFloat(DType dtype) { return dtype == kFloat32 || dtype == kFloat16; }

/// A vector shaped to broadcast along an axis of a tensor of this rank.
Expr spreadAlong(Emitter& e, const Expr& vector, int axis, int rank);
/// The zero point of 8-bit data in the data's type, as ONNX's integer products take it. Null unless it is one
/// number that is known to fit.
Expr narrowZeroPoint(Emitter& e, const Expr& zeroPoint, DType dtype);
/// Those of both operands of a product, plain or quantised. None if ONNX's integer products cannot compute
/// it.
Exprs integerZeroPoints(const Site& product);
/// What stands for the region or the scales that a `Resize` does without.
Expr unusedResizeInput(Emitter& e);

}  // namespace baton::onnx::lower
