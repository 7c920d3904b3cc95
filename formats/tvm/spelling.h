// The names, numbers and strings that TVM 0.19's parser reads.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace baton::tvm {

/// The name itself if TVM reads it, or else one like it. `isType` is for data types and type parameters.
std::string readableName(std::string name, bool isType = false);

/// The literal itself if TVM reads it, or else another spelling of it, or nothing if there is none. A value,
/// unlike an attribute, must keep its dtype.
std::optional<std::string> readableNumber(std::string_view literal, bool isValue);

}  // namespace baton::tvm
