// The static operator that a `dyn.` one stands for once the arguments that describe its shape are known.
#pragma once

#include <optional>

#include "core/ir/expr.h"

namespace baton {

inline bool isDynamicOperator(const OpDef& op) { return op.name.starts_with("dyn."); }

struct StaticForm {
  /// An attribute of the static operator, and the argument of the dynamic one that holds its value.
  struct Attribute {
    std::string_view name;
    int arg;
  };

  const OpDef* op;
  /// In the order of the arguments. The other arguments stay as they are.
  std::vector<Attribute> attributes;
};

/// Nothing if no static call would mean the same as this typed one.
std::optional<StaticForm> staticFormOf(const Call& call);

}  // namespace baton
