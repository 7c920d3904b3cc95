// A mutation that leaves a program well formed, and so reaches the operators' rules and the compiler.
#pragma once

#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace baton::fuzz {

/// The text with one of its numbers, or every copy of that number, changed to one at some edge. Nothing if
/// the text has no number.
std::optional<std::string> withOtherNumber(std::string_view text, std::minstd_rand& random);

}  // namespace baton::fuzz
