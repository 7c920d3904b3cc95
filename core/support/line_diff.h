// Showing how two texts differ.
#pragma once

#include <string>
#include <string_view>

namespace baton {

/// A unified diff with three lines of context, which `patch` applies; empty if the texts are the same.
std::string unifiedDiff(std::string_view before, std::string_view after, std::string_view nameBefore,
                        std::string_view nameAfter);

}  // namespace baton
