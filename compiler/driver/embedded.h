// The runtime's objects and headers, which the program carries for the libraries that it writes.
#pragma once

#include <optional>
#include <string_view>

namespace baton {

/// By the name that `baton_embed_file` in runtime.cmake was given.
std::optional<std::string_view> embeddedFile(std::string_view name);

}  // namespace baton
