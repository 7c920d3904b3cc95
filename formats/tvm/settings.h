// The arguments whose values TVM must see: scales, zero points and sizes.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/ir/module.h"
#include "core/support/pointer_map.h"

namespace baton::tvm {

class Settings {
 public:
  /// The module must be typed, and outlive this.
  explicit Settings(const Module& module);

  /// Whether the node's child at this position is a setting, or gives one within the function that is called.
  bool isSetting(const ExprNode& node, size_t position);

  /// The composite or offloaded function that the node calls, if it may be changed to suit this call; or
  /// null.
  const Function* ownCallee(const ExprNode& node) const;

 private:
  /// Its parameters that go into a setting.
  const PointerSet& sourcesIn(const Function& function);

  const Module& module_;
  std::unordered_map<Symbol, int> mentions_;
  std::unordered_map<const Function*, PointerSet> sources_;
};

/// Moves each constant setting that a composite or offloaded function is given into that function, in place
/// of its parameter. Gives nothing if there is none. Functions within those need another round.
std::optional<Module> withSettingsMovedIn(const Module& module);

}  // namespace baton::tvm
