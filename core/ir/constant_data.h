// The value behind a constant node.
#pragma once

#include <string>

#include "core/ir/tensor.h"
#include "core/ir/type.h"

namespace baton {

/// A tensor that may be decoded late, or be missing. Safe to use from several threads.
class ConstantData {
 public:
  virtual ~ConstantData() = default;
  /// Null if the value is missing. Throws `ProgramError` if it is stored but damaged.
  virtual const Tensor* value() const = 0;
  /// Whether `value` would give a tensor, without decoding one.
  virtual bool hasValue() const { return value() != nullptr; }
  /// The value, which must exist, for a caller that looks at it once: a stored tensor does not stay decoded.
  virtual Tensor valueInPassing() const { return *value(); }
  /// The type, without decoding the value; none if only its uses can tell.
  virtual Type type() const = 0;
  /// `meta[relay.Constant][3]` for a constant that was written so, else empty.
  virtual std::string metaName() const { return {}; }
};

}  // namespace baton
