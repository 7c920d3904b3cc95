// Equations in Einstein's notation, such as `bij,bjk->bik`.
#pragma once

#include <string_view>
#include <vector>

namespace baton::ops {

/// An equation with a label for every axis. A letter's label is its character, and the axes that `...` stands
/// for are labelled -1, -2, ... from the last.
struct Equation {
  std::vector<std::vector<int>> operands;
  std::vector<int> result;
};

/// Throws `Error` if the text is no equation for operands of these ranks.
Equation parseEquation(std::string_view text, const std::vector<int>& ranks);

}  // namespace baton::ops
