#include "core/ir/extent_text.h"

#include <algorithm>
#include <charconv>

#include "core/ir/extent_terms.h"
#include "core/support/characters.h"
#include "core/support/strings.h"

namespace baton {
namespace {

using Kind = Extent::Kind;

std::string parenthesized(Extent extent) { return "(" + extent.str() + ")"; }

bool isDivision(Extent extent) { return extent.kind() == Kind::Quotient || extent.kind() == Kind::Remainder; }

/// Whether the extent is written with `+` or `-` outside all parentheses.
bool isWrittenAsSum(Extent extent) {
  return extent.kind() == Kind::Sum || (extent != 0 && termsOf(extent).front().coefficient < 0);
}

std::string divisionText(Extent dividend, char symbol, Extent divisor) {
  const bool isOneWord =
      divisor.operands().empty() || divisor.kind() == Kind::Min || divisor.kind() == Kind::Max;
  return strFormat("{} {} {}", isWrittenAsSum(dividend) ? parenthesized(dividend) : dividend.str(), symbol,
                   isOneWord ? divisor.str() : parenthesized(divisor));
}

std::string magnitudeText(const ExtentTerm& term) {
  const int64_t magnitude = std::abs(term.coefficient);
  std::vector<std::string> factors;
  if (magnitude != 1 || term.factors.empty()) factors.push_back(std::to_string(magnitude));
  const bool isAlone = factors.size() + term.factors.size() == 1;
  for (const Extent factor : term.factors)
    factors.push_back(isDivision(factor) && !isAlone ? parenthesized(factor) : factor.str());
  return join(factors, " * ");
}

std::string sumText(Extent sum) {
  // `(n - 1) / 2` is shorter than its canonical form, `(n + 1) / 2 - 1`.
  const Extent quotient = sum - constantTermOf(sum);
  if (quotient.kind() == Kind::Quotient && quotient.operands()[1].isConstant() &&
      constantTermOf(quotient.operands()[0]) != 0) {
    const Extent divisor = quotient.operands()[1];
    const Extent dividend = quotient.operands()[0] + divisor * constantTermOf(sum);
    if (!dividend.isUnknown()) return divisionText(dividend, '/', divisor);
  }
  ExtentTerms terms = termsOf(sum);
  const auto leader =
      std::find_if(terms.begin(), terms.end(), [](const auto& term) { return term.coefficient > 0; });
  if (leader != terms.end()) std::rotate(terms.begin(), leader, leader + 1);
  std::string text = terms.front().coefficient > 0 ? "" : "0";
  for (const ExtentTerm& term : terms)
    text += (text.empty() ? "" : term.coefficient > 0 ? " + " : " - ") + magnitudeText(term);
  return text;
}

class Parser {
 public:
  Parser(std::string_view text, ExtentNameReader readName) : rest_(text), readName_(readName) {}

  Extent whole() {
    const Extent extent = sum();
    if (!rest_.empty()) fail(rest_, "expected `+`, `-`, `*`, `/` or `%`");
    return extent;
  }

 private:
  static constexpr int kMaxDepth = 200;

  [[noreturn]] static void fail(std::string_view place, std::string message) {
    throw ExtentSyntaxError{std::move(message), place};
  }

  static bool isLetter(char c) { return isAsciiLetter(c) || c == '_' || (c & 0x80) != 0; }

  void skipBlanksAndComments() {
    for (;;) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      const std::string_view closer = rest_.starts_with("/*") ? "*/" : rest_.starts_with("//") ? "\n" : "";
      const size_t end = closer.empty() ? std::string_view::npos : rest_.find(closer, 2);
      if (end == std::string_view::npos) return;
      rest_.remove_prefix(end + closer.size());
    }
  }

  /// Takes the next character if it is one of these, and gives it or 0.
  char take(std::string_view symbols) {
    skipBlanksAndComments();
    if (rest_.empty() || symbols.find(rest_.front()) == std::string_view::npos) return 0;
    const char symbol = rest_.front();
    rest_.remove_prefix(1);
    return symbol;
  }

  std::string_view takeWord() {
    const bool isName = !rest_.empty() && isLetter(rest_.front());
    const auto continues = [&](size_t at) {
      const char c = rest_[at];
      const bool joinsWords = (c == '-' || c == '/') && at + 1 < rest_.size() && isAsciiLetter(rest_[at + 1]);
      return isLetter(c) || isDigit(c) || c == '.' || (isName && (c == ':' || joinsWords));
    };
    size_t length = 0;
    while (length < rest_.size() && continues(length)) ++length;
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  Extent sum() {
    if (++depth_ > kMaxDepth) fail(rest_, strFormat("this extent nests more than {} deep", kMaxDepth));
    Extent total = product();
    while (const char symbol = take("+-")) total = symbol == '+' ? total + product() : total - product();
    --depth_;
    return total;
  }

  Extent product() {
    Extent total = operand();
    while (const char symbol = take("*/%")) {
      const char* const start = rest_.data() - 1;
      const Extent next = operand();
      if (symbol != '*' && next == 0) fail({start, rest_.data()}, "this extent divides by 0");
      total = symbol == '*' ? total * next : symbol == '/' ? total / next : total % next;
    }
    return total;
  }

  Extent operand() {
    if (take("?")) return Extent::unknown();
    if (take("-")) return -number(takeWord());
    if (take("(")) {
      const Extent inner = sum();
      if (!take(")")) fail(rest_.substr(0, 1), "expected `)`");
      return inner;
    }
    const std::string_view word = takeWord();
    if (word.empty() || !isLetter(word.front())) return number(word);
    if (take("(")) return call(word);
    return word == "_" ? Extent::unknown() : name(word);
  }

  Extent name(std::string_view word) {
    const Extent whole = readName_(word);
    const size_t firstPart = word.find_first_of("-/");
    if (!whole.isUnknown() || firstPart == std::string_view::npos) return whole;
    rest_ = {word.data() + firstPart, rest_.data() + rest_.size()};
    return readName_(word.substr(0, firstPart));
  }

  Extent number(std::string_view word) const {
    if (word.empty()) fail(rest_.substr(0, 1), "expected a number or a name");
    int64_t value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    const std::string_view suffix(end, word.data() + word.size());
    if (error != std::errc() || !(suffix.empty() || suffix == "i64" || suffix == "i32"))
      fail(word, strFormat("`{}` is not a whole number of at most 64 bits", word.substr(0, 40)));
    return value;
  }

  Extent call(std::string_view function) {
    if (function != "min" && function != "max")
      fail(function, strFormat("an extent can use `min` and `max`, but not `{}`", function));
    std::vector<Extent> operands;
    while (!take(")")) {
      operands.push_back(sum());
      if (!take(",") && !rest_.starts_with(')')) fail(rest_.substr(0, 1), "expected `,` or `)`");
    }
    if (operands.size() < 2) fail(function, strFormat("`{}` takes two extents or more", function));
    return combine(function == "min" ? Kind::Min : Kind::Max, std::move(operands));
  }

  std::string_view rest_;
  ExtentNameReader readName_;
  int depth_ = 0;
};

}  // namespace

std::string Extent::str() const {
  switch (kind()) {
    case Kind::Constant:
      return std::to_string(constant());
    case Kind::Unknown:
    case Kind::Name:
      return isUnknown() || hasAnonymousName() ? "?" : name().str();
    case Kind::Quotient:
    case Kind::Remainder:
      return divisionText(operands()[0], kind() == Kind::Quotient ? '/' : '%', operands()[1]);
    case Kind::Min:
    case Kind::Max:
      return strFormat("{}({})", kind() == Kind::Min ? "min" : "max", join(operands()));
    default:
      return sumText(*this);
  }
}

Extent parseExtent(std::string_view text, ExtentNameReader readName) {
  return Parser(text, readName).whole();
}

std::optional<Extent> parseExtent(std::string_view text) {
  try {
    return parseExtent(text, [](std::string_view word) { return Extent::named(word); });
  } catch (const ExtentSyntaxError&) {
    return std::nullopt;
  }
}

}  // namespace baton
