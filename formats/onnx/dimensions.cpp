#include "formats/onnx/dimensions.h"

#include <algorithm>
#include <cctype>

#include "core/analysis/calls.h"
#include "core/ir/extent_text.h"
#include "core/text/reader.h"

namespace baton::onnx {
namespace {

constexpr size_t kLongestName = 48;

/// Bytes of other scripts count as letters.
bool isLetter(char c) { return (c & 0x80) != 0 || std::isalpha(c) != 0; }
bool isWordPart(char c) { return isLetter(c) || std::isdigit(c) != 0 || c == '_'; }

std::string lowerCase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// Exporters write formulas as Python or SymPy prints them.
std::optional<Extent> formulaIn(std::string text) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"//", "/"}, {"floor(", "("}, {"Min(", "min("}, {"Max(", "max("}};
  for (const auto& [theirs, ours] : kSpellings) {
    for (size_t at = text.find(theirs); at != std::string::npos; at = text.find(theirs, at))
      text.replace(at, theirs.size(), ours);
  }
  return parseExtent(text);
}

/// The text as one word: `past + 1` gives `past_plus_1`, and `batch size` gives `batch_size`.
std::string asWord(std::string_view text) {
  std::string word;
  bool isAfterGap = false;
  const auto append = [&](std::string_view part) {
    if (std::exchange(isAfterGap, false) && !word.empty()) word += '_';
    word += part;
  };
  for (size_t i = 0; i < text.size(); ++i) {
    if (isWordPart(text[i])) {
      append(text.substr(i, 1));
      continue;
    }
    // A hyphen or a slash before a letter only joins words.
    const bool joinsWords = i + 1 < text.size() && isLetter(text[i + 1]);
    const char* operation = text[i] == '+'                               ? "plus"
                            : text[i] == '*'                             ? "times"
                            : joinsWords                                 ? nullptr
                            : text[i] == '-'                             ? "minus"
                            : text[i] == '/' && !word.ends_with("_over") ? "over"
                                                                         : nullptr;
    isAfterGap = true;
    if (operation) append(operation);
    isAfterGap = true;
  }
  return word;
}

/// Whether a type can hold the word, and reads it as a name that the program chose.
bool isUsable(const std::string& word) {
  if (word.empty() || !isLetter(word.front()) || word.size() > kLongestName) return false;
  const Extent name = Extent::named(word), formula = name * 2 + 1;
  return readType(strFormat("Tensor[({}, {}), bool]", name, formula)) ==
         Type::tensor({name.dim(), formula.dim()}, kBool);
}

}  // namespace

DimensionNames::DimensionNames(const std::vector<Port>& inputs) {
  bool repeatsWithinInput = false;
  for (const Port& input : inputs) {
    std::set<std::string> own;
    for (const Port::Extent& extent : input.shape.value_or(std::vector<Port::Extent>())) {
      if (extent.size >= 0) continue;
      ++uses_[extent.name];
      repeatsWithinInput |= !own.insert(extent.name).second;
    }
  }
  hasOneNameForAll_ = uses_.size() == 1 && repeatsWithinInput;
}

bool DimensionNames::isPlaceholder(const std::string& name) const {
  const std::string lower = lowerCase(name);
  const std::string_view stem = std::string_view(lower).substr(0, lower.find_last_not_of("0123456789_") + 1);
  return hasOneNameForAll_ || std::ranges::none_of(name, isLetter) ||
         isOneOf(stem, {"none", "null", "any", "unk", "unknown", "dyn", "dynamic", "dynamic_axes",
                        "dynamic_dim"}) ||
         lower.find("dynamicdimension") != std::string::npos;
}

Ties::Statement DimensionNames::statementOf(const std::string& name) const {
  if (isPlaceholder(name)) return {Extent::named("any"), /*isPlaceholder=*/true};
  const std::optional<Extent> formula = formulaIn(name);
  bool isUnderstood = formula && !formula->isUnknown();
  if (isUnderstood) forEachName(*formula, [&](Extent part) { isUnderstood &= uses_.contains(part.str()); });
  return {isUnderstood ? *formula : Extent::named(name)};
}

Extent DimensionNames::newName(const Port& input, size_t axis) {
  const std::string stated = input.shape ? input.shape->at(axis).name : "";
  std::string stem = asWord(stated);
  const bool isTelling = !isPlaceholder(stated) || (stem == stated && uses_[stated] == 1 && stated != "None");
  if (!isTelling || !isUsable(stem)) stem = strFormat("{}_{}", asWord(input.name), axis);
  if (!isUsable(stem)) stem = "size";
  const auto isTaken = [&](const std::string& name) {
    return given_.contains(name) || (name != stated && uses_.contains(name));
  };
  std::string name = stem;
  for (int number = 2; isTaken(name); ++number) name = strFormat("{}_{}", stem, number);
  return Extent::named(*given_.insert(name).first);
}

}  // namespace baton::onnx
