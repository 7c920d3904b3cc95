// The names of extents during one run of inference: which are declared, and which are still free to be made
// up.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/module.h"
#include "core/ir/type_extents.h"

namespace baton {

class ExtentNames {
 public:
  /// With the module that is being checked as a whole, fresh names count from its first unused one, so that
  /// the same text always gets the same names. Without one, they are new to the process.
  explicit ExtentNames(const Module* wholeModule) : module_(wholeModule) {}

  /// Brings the names of a parameter's or a variable's type into scope, until `leave` is given an earlier
  /// depth.
  void declare(Type type);
  size_t depth() const { return order_.size(); }
  void leave(size_t depth);
  bool isDeclared(Extent name) const { return declared_.contains(name); }

  /// Gives a fresh name to each anonymous name in the type. `commented` gives the node's `ty=` comment, whose
  /// fresh names are taken where they are free, so that printed text reads back the same.
  Type nameAnonymous(Type type, FunctionRef<Type()> commented);
  /// Gives a fresh name to each `?` of a tensor or a tuple of tensors.
  Type nameUnknowns(Type type);

 private:
  Extent freshName();

  const Module* module_;
  std::optional<int64_t> nextNumber_;
  ExtentSet madeUp_;
  ExtentSet declared_;
  std::vector<Extent> order_;
};

/// The type with `?` for each extent that holds an anonymous name.
Type hideAnonymousNames(Type type);

}  // namespace baton
