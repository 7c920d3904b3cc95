// The operators and attributes of TVM 0.19. What is not listed here is never taken to be TVM's, so an
// operator that Baton gains later is refused rather than written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace baton::tvm {

struct Operator {
  struct Attribute {
    std::string_view name;
    bool isRequired;
  };
  std::vector<Attribute> attributes;
  /// What a call must give as `attrs_type_key`, since the parser does not know the operator's class; or
  /// empty.
  std::string classToName;

  bool has(std::string_view attribute) const;
};

const Operator* findOperator(std::string_view name);

/// Whether TVM can work out the open extents of the operator's result at run time.
bool hasShapeFunction(std::string_view name);

}  // namespace baton::tvm
