// Which data type a constructor's name belongs to.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "core/ir/module.h"

namespace baton {

/// A constructor is written `Cons`, or `List.Cons` where several data types have that name.
class ConstructorTable {
 public:
  struct Entry {
    const DataTypeDef* type;
    const ConstructorDef* constructor;
    bool isStandard;
  };

  /// The module's data types must stay as they are while the table is used.
  explicit ConstructorTable(const Module& module);

  /// The candidates. The module's own hide those of the standard library.
  std::span<const Entry> find(std::string_view name) const;
  /// Null if the type has no such constructor.
  const Entry* find(Symbol dataType, Symbol constructor) const;
  /// The shortest spelling that has this constructor as its one candidate.
  std::string spell(Symbol dataType, Symbol constructor) const;
  std::vector<std::string> names() const;

 private:
  void add(const Module& module, bool isStandard);

  std::unordered_map<std::string_view, std::vector<Entry>> byName_;
};

}  // namespace baton
