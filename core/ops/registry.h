// Finding operators by name.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/ir/make.h"
#include "core/ir/operator.h"

namespace baton {

/// Each file `core/ops/**/NAME_ops.cpp` defines `void baton::ops::add_NAME_ops(OperatorSet&)`.
class OperatorSet {
 public:
  /// Copy this to add a project's declared operators to it.
  static const OperatorSet& builtin();

  /// Adds an operator, or replaces the one of that name. The definition is kept for good.
  void add(OpDef op);
  const OpDef* find(std::string_view name) const;
  /// The operator, or else a stand-in of that name that is marked `unknown`.
  const OpDef& findOrUnknown(std::string_view name) const;
  /// Sorted by name.
  std::vector<const OpDef*> all() const;

 private:
  std::unordered_map<std::string_view, const OpDef*> byName_;
};

/// A built-in operator that must exist.
const OpDef& op(std::string_view name);

inline Expr makeCall(std::string_view name, Exprs args, Attrs attrs = {}, SourceRange range = {}) {
  return makeCall(op(name), std::move(args), std::move(attrs), range);
}

}  // namespace baton
