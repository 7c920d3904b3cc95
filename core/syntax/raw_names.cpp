#include "core/syntax/raw_names.h"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_set>
#include <vector>

#include "core/support/characters.h"
#include "core/syntax/lexical.h"

namespace baton {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t kMaxNameBytes = 512;

bool isWordByte(char c) { return isWordCharacter(c) || static_cast<uint8_t>(c) >= 0x80; }
bool isOneOf(char c, std::string_view set) { return set.find(c) != npos; }

/// Whether no name goes on into `rest`.
bool endsAnyName(std::string_view rest) { return isOneOf(rest[0], "%\"{}\t\r\n") || rest.starts_with("/*"); }

/// Whether `rest` starts as Relay's syntax is written, and a name is not. This keeps a forgotten `%`, as in
/// `(%a, b: int8)`, a mistake.
bool looksLikeSyntax(char previous, std::string_view rest) {
  const char next = rest.size() > 1 ? rest[1] : ' ';
  if (rest[0] == ':') return previous != ':' && isAsciiLetter(next);
  return rest[0] == ' ' && (isOneOf(previous, ",;=<>*") || isOneOf(next, ",;=<>* "));
}

/// TensorFlow's scopes leave `//` between the words of a name. In `%x//note: done` it starts a comment.
bool hidesComment(std::string_view name, std::string_view rest) {
  const size_t slashes = name.find("//");
  return slashes != npos &&
         (!isWordByte(name[slashes - 1]) || name.find(' ') != npos || !rest.starts_with(": Tensor["));
}

/// What comes before the type or device of a binder, given the text after its `%`; or empty.
std::string_view annotatedName(std::string_view text) {
  // TVM puts a letter before any name that starts otherwise.
  if (text.empty() || !isAsciiLetter(text[0])) return {};
  int depth = 0;
  for (size_t at = 1; at < std::min(text.size(), kMaxNameBytes + 1) && depth >= 0; ++at) {
    if (isWordByte(text[at])) continue;
    const std::string_view rest = text.substr(at);
    if (depth == 0 && (rest.starts_with(": ") || rest.starts_with(" {virtual_device=")))
      return text[at - 1] == ' ' || hidesComment(text.substr(0, at), rest) ? std::string_view()
                                                                           : text.substr(0, at);
    if (endsAnyName(rest) || (depth == 0 && looksLikeSyntax(text[at - 1], rest))) break;
    if (isOneOf(rest[0], "([")) ++depth;
    if (isOneOf(rest[0], ")]")) --depth;
  }
  return {};
}

/// Whether the scanner alone would end the name early. It does read a `;` that joins two paths.
bool needsMask(std::string_view name) {
  return !name.empty() && (name.find_first_of("()<>,=*?!^`") != npos || isOneOf(name.back(), ".-+") ||
                           name.find(';') < name.find('/') || name.find("//") != npos);
}

/// The names, in order, of what looks like a binder of a raw name, even in a comment or string.
std::vector<std::string_view> candidates(std::string_view text) {
  std::vector<std::string_view> names;
  // Annotations are far fewer than variables, so the search starts from them.
  for (size_t colon = text.find(": "); colon != npos; colon = text.find(": ")) {
    const size_t sigil = text.rfind('%', colon);
    const std::string_view name = sigil == npos ? "" : annotatedName(text.substr(sigil + 1));
    if (needsMask(name)) names.push_back(name);
    text.remove_prefix(colon + 1);
  }
  return names;
}

std::vector<std::string_view> boundRawNames(std::string_view text) {
  std::vector<std::string_view> names;
  size_t at = 0;
  for (const std::string_view name : candidates(text)) {
    const size_t sigil = name.data() - text.data() - 1;
    while (at < sigil) at = std::max(skipCommentOrString(text, at), at + 1);
    if (at != sigil) continue;
    names.push_back(name);
    at += name.size() + 1;
  }
  return names;
}

class NameMatcher {
 public:
  explicit NameMatcher(const std::vector<std::string_view>& names) : names_(names.begin(), names.end()) {
    for (const std::string_view name : names) lengths_.insert(name.size());
  }

  /// The length of the longest name that the text starts with and that does not end within a word; or 0.
  size_t match(std::string_view text) const {
    const size_t limit = std::min(text.substr(0, kMaxNameBytes).find_first_of("%\n"), text.size());
    for (auto length = lengths_.lower_bound(limit); length != lengths_.end(); ++length) {
      const bool endsWord = *length == text.size() || !isWordByte(text[*length]);
      if (endsWord && names_.contains(text.substr(0, *length))) return *length;
    }
    return 0;
  }

 private:
  std::unordered_set<std::string_view> names_;
  std::set<size_t, std::greater<>> lengths_;
};

}  // namespace

bool mayBindRawNames(std::string_view text) { return !candidates(text).empty(); }

std::optional<std::string> maskRawNames(std::string_view text) {
  const std::vector<std::string_view> names = boundRawNames(text);
  if (names.empty()) return std::nullopt;
  const NameMatcher matcher(names);
  std::string masked(text);
  for (size_t at = 0; at < text.size(); at = std::max(skipCommentOrString(text, at), at + 1)) {
    if (text[at] != '%') continue;
    const size_t length = matcher.match(text.substr(at + 1));
    std::fill_n(masked.data() + at + 1, length, 'x');
    at += length;
  }
  return masked;
}

}  // namespace baton
