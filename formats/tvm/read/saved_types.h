// The types in the JSON of a saved module.
#pragma once

#include <set>

#include "core/ir/module.h"
#include "core/support/pointer_map.h"
#include "formats/tvm/read/saved_graph.h"

namespace baton::tvm {

/// Serves one definition, within which each type variable gets a name of its own.
class SavedTypes {
 public:
  explicit SavedTypes(SavedGraph& graph) : graph_(graph) {}

  /// None for null, and for a type that TVM has not inferred.
  Type read(const Node& node);
  std::vector<Symbol> parameters(const Node& holder, std::string_view field);
  DataTypeDef definition(const Node& typeData);
  Symbol nameOf(const Node& node) { return graph_.identifier(graph_.text(node, "name_hint")); }

 private:
  Type part(const Node& node, uint32_t depth);
  Type convert(const Node& node, uint32_t depth);
  std::vector<Type> parts(const Node& holder, std::string_view field, uint32_t depth);
  Type tensor(const Node& node);
  Type variable(const Node& node);

  SavedGraph& graph_;
  PointerMap<Type> known_;
  std::set<std::string> variableNames_;
};

}  // namespace baton::tvm
