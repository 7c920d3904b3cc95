// Showing how two texts differ.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace baton {

/// A line number, from 0, in each of two texts.
struct LinePair {
  size_t before = 0;
  size_t after = 0;
};

/// A run of lines that another run replaces. Either may be empty.
struct LineChange {
  LinePair begin;
  LinePair end;
};

/// In order. The lines between the changes are the same in both.
std::vector<LineChange> changedLines(std::vector<std::string_view> before,
                                     std::vector<std::string_view> after);

/// A unified diff with three lines of context, which `patch` applies; empty if the texts are the same.
std::string unifiedDiff(std::string_view before, std::string_view after, std::string_view nameBefore,
                        std::string_view nameAfter);

}  // namespace baton
