#include "tests/fuzz/number_mutator.h"

#include <cctype>
#include <vector>

namespace baton::fuzz {
namespace {

constexpr std::string_view kEdges[] = {"0",
                                       "1",
                                       "2",
                                       "3",
                                       "-1",
                                       "-2",
                                       "-5",
                                       "7",
                                       "16",
                                       "17",
                                       "64",
                                       "?",
                                       "None",
                                       "65536",
                                       "2147483647",
                                       "4294967296",
                                       "9223372036854775807",
                                       "-9223372036854775808"};

/// The runs of digits that are not part of a name.
std::vector<std::string_view> numbersIn(std::string_view text) {
  const auto isInWord = [&](size_t at) {
    return std::isalnum(static_cast<unsigned char>(text[at])) || text[at] == '_' || text[at] == '%' ||
           text[at] == '.';
  };
  std::vector<std::string_view> numbers;
  for (size_t at = 1; at < text.size(); ++at) {
    const size_t length = text.substr(at).find_first_not_of("0123456789");
    if (length > 0 && !isInWord(at - 1)) numbers.push_back(text.substr(at, length));
  }
  return numbers;
}

}  // namespace

std::optional<std::string> withOtherNumber(std::string_view text, std::minstd_rand& random) {
  const std::vector<std::string_view> numbers = numbersIn(text);
  if (numbers.empty()) return std::nullopt;
  const std::string_view chosen = numbers[random() % numbers.size()],
                         edge = kEdges[random() % std::size(kEdges)];
  const bool changesCopies = random() % 2;
  std::string result(text);
  for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
    if (number->data() == chosen.data() || (changesCopies && *number == chosen))
      result.replace(number->data() - text.data(), number->size(), edge);
  }
  return result;
}

}  // namespace baton::fuzz
