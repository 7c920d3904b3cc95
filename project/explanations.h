// What each diagnostic code means. Lint rules describe themselves.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace baton {

struct Explanation {
  std::string_view code;
  std::string_view summary;
  std::string_view details;
  /// A program that has the fault, and the same without it. Empty where no short one can.
  std::string_view bad;
  std::string_view good;
};

std::span<const Explanation> allExplanations();
const Explanation* findExplanation(std::string_view code);

/// A section of Markdown, which also reads well as plain text.
std::string renderExplanation(const Explanation& explanation);

}  // namespace baton
