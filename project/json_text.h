// The text of a value of nlohmann's JSON library, which this header need not include.
#pragma once

#include <string>

namespace baton {

/// On one line unless `indent` is given. Names and paths may hold bytes that are not UTF-8; these are
/// replaced.
template <class Json>
std::string jsonText(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace baton
