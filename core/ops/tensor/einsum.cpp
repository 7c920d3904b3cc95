#include "core/ops/tensor/einsum.h"

#include <algorithm>
#include <map>
#include <string>

#include "core/support/characters.h"
#include "core/support/error.h"

namespace baton::ops {
namespace {

constexpr std::string_view kEllipsis = "...";

int letterCount(std::string_view term) {
  return static_cast<int>(std::count_if(term.begin(), term.end(), isAsciiLetter));
}

std::vector<int> labelsOf(std::string_view term, int unnamedAxes) {
  std::vector<int> labels;
  const size_t ellipsis = term.find(kEllipsis);
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int label = -unnamedAxes; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
    } else if (isAsciiLetter(term[i])) {
      labels.push_back(term[i]);
    } else {
      throw Error("`{}` may hold only letters and one `...`", term);
    }
  }
  return labels;
}

std::vector<std::string_view> splitAtCommas(std::string_view text) {
  std::vector<std::string_view> terms;
  for (size_t comma = 0; (comma = text.find(',')) != std::string_view::npos; text.remove_prefix(comma + 1)) {
    terms.push_back(text.substr(0, comma));
  }
  terms.push_back(text);
  return terms;
}

}  // namespace

Equation parseEquation(std::string_view text, const std::vector<int>& ranks) {
  std::string compact(text);
  std::erase(compact, ' ');
  const size_t arrow = compact.find("->");
  const std::vector<std::string_view> terms = splitAtCommas(std::string_view(compact).substr(0, arrow));
  if (terms.size() != ranks.size()) {
    throw Error("the equation has {}, but the tuple has {}", counted(terms.size(), "operand"), ranks.size());
  }

  Equation equation;
  std::map<int, int> uses;
  int unnamedAxes = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const int unnamed = std::max(ranks[i] - letterCount(terms[i]), 0);
    equation.operands.push_back(labelsOf(terms[i], unnamed));
    if (equation.operands[i].size() != ranks[i]) {
      throw Error("`{}` does not fit field {}, which has rank {}", terms[i], i, ranks[i]);
    }
    unnamedAxes = std::max(unnamedAxes, unnamed);
    for (const int label : equation.operands[i]) ++uses[label];
  }

  if (arrow == std::string::npos) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) equation.result.push_back(label);
    }
    return equation;
  }
  equation.result = labelsOf(std::string_view(compact).substr(arrow + 2), unnamedAxes);
  for (const int label : equation.result) {
    if (uses.erase(label) == 0)
      throw Error("the result's `{}` is repeated or in no operand", static_cast<char>(label));
  }
  return equation;
}

}  // namespace baton::ops
