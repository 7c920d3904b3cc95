#include "project/results.h"

#include "core/ops/dialect_operators.h"
#include "project/weights.h"

namespace baton {

const ExprNode& resultOf(const ExprNode& body) {
  const ExprNode* node = &body;
  while (node->is<Let>()) node = node->as<Let>().body().get();
  return *node;
}

std::vector<const ExprNode*> resultsOf(const ExprNode& body) {
  const ExprNode& result = resultOf(body);
  if (!result.is<Tuple>()) return {&result};
  std::vector<const ExprNode*> fields;
  for (const Expr& field : result.children()) fields.push_back(field.get());
  return fields;
}

bool namesItsResults(const BaseFunction& function) {
  return function.is<Function>() && (function.attrs.find(kResultNames) || function.attrs.find(kOpsets));
}

std::vector<std::string> resultNamesOf(const Function& function) {
  std::vector<std::string> names;
  if (const AttrValue* written = function.attrs.find(kResultNames)) {
    for (const AttrValue& name : written->items()) names.push_back(name.text());
    return names;
  }
  for (const ExprNode* result : resultsOf(*function.body()))
    names.push_back(result->is<Var>() ? result->as<Var>().name : "");
  return names;
}

std::vector<std::string> outputNamesOf(const BaseFunction& function) {
  const Type result = function.type().result();
  const std::vector<std::string> own =
      namesItsResults(function) ? resultNamesOf(function.as<Function>()) : std::vector<std::string>();
  const std::vector<Type> types = own.size() > 1 && result.isTuple() ? result.parts() : std::vector{result};
  std::vector<std::string> names;
  for (size_t i = 0; i < types.size(); ++i) {
    const std::string name = own.size() == types.size() ? own[i] : "";
    for (const Keys& keys : fieldKeys({name}, types[i]))
      names.push_back(name.empty() ? resultKey(names.size()) : keys.front());
  }
  return names;
}

}  // namespace baton
