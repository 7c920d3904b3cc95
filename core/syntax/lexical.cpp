#include "core/syntax/lexical.h"

#include <algorithm>
#include <charconv>

#include "core/support/characters.h"
#include "core/support/error.h"
#include "core/support/utf8.h"

namespace baton {
namespace {

constexpr size_t npos = std::string_view::npos;

/// Where a span's comment ends, given the end of its first `*/`. Mirrors `scanRestOfSpan` in
/// core/grammar/src/tokens.h.
size_t spanEnd(std::string_view text, size_t end) {
  for (size_t at = end; at < text.size() && std::string_view(";{}\"\r\n").find(text[at]) == npos; ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("/*") || rest.starts_with("//")) break;
    if (rest[0] != ':') continue;
    const size_t after = rest.find_first_not_of("0123456789", 1);
    if (after != 1 && after != npos && rest.substr(after).starts_with(" */")) return at + after + 3;
  }
  return end;
}

/// Mirrors `skipBlockComment` in core/grammar/src/tokens.h.
size_t commentEnd(std::string_view text, size_t at) {
  const bool annotation = text.substr(at + 2, 4) == " ty=" || text.substr(at + 2, 2) == " s";
  bool inSpan = false;
  size_t depth = 1;
  for (at += 2; at + 1 < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n') {
      inSpan = false;
    } else if (c == 's') {
      inSpan |= annotation && text.substr(at - 1, 6) == " span=";
    } else if (c == '/' && text[at + 1] == '*' && !inSpan) {
      ++depth, ++at;
    } else if (c == '*' && text[at + 1] == '/') {
      const char next = at + 2 < text.size() ? text[at + 2] : ' ';
      const bool inName =
          inSpan && text[at - 1] != ' ' && (isWordCharacter(next) || next == ':' || next == '*');
      if (!inName && --depth == 0) return inSpan ? spanEnd(text, at + 2) : at + 2;
      ++at;
    }
  }
  return npos;
}

size_t stringEnd(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n') ++at;
  }
  return at;
}

/// Drops a trailing `:LINE:COLUMN`.
std::string_view withoutPosition(std::string_view span) {
  std::string_view name = span;
  for (int part = 0; part < 2; ++part) {
    const size_t colon = name.find_last_not_of("-0123456789");
    if (colon == npos || colon + 1 == name.size() || name[colon] != ':') return span;
    name = name.substr(0, colon);
  }
  return name;
}

/// Whether the scanner takes the whole name as one token both where it is bound and where it is used.
bool readsBackRaw(char sigil, std::string_view name) {
  if (name.empty() || !isWordStart(name.front()) || !isWordCharacter(name.back())) return false;
  for (size_t i = 1; i + 1 < name.size(); ++i) {
    if (isWordCharacter(name[i])) continue;
    if (name.substr(i, 2) == "::" && isWordCharacter(name[i + 2])) {
      ++i;
    } else if (name[i] == ':' ? !isDigit(name[i + 1]) || sigil == '@' : name[i] != '.' && name[i] != '/') {
      return false;
    } else if (!isWordCharacter(name[i + 1])) {
      return false;
    }
  }
  return true;
}

}  // namespace

size_t skipCommentOrString(std::string_view text, size_t at) {
  if (text[at] == '"') return stringEnd(text, at);
  if (text[at] != '/' || at + 1 == text.size()) return at;
  if (text[at + 1] == '/') return std::min(text.find('\n', at), text.size());
  return text[at + 1] == '*' ? commentEnd(text, at) : at;
}

size_t skipBlanksAndComments(std::string_view text, size_t at) {
  while ((at = text.find_first_not_of(" \t\r\n", at)) != npos && text[at] == '/') {
    const size_t end = skipCommentOrString(text, at);
    if (end == at) break;
    at = end;
  }
  return std::min(at, text.size());
}

size_t findMetadata(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '#' && text.substr(at).starts_with("#[metadata]")) return at;
    if (c == 'M' && at > 0 && text[at - 1] == '\n' && text.substr(at).starts_with("METADATA:")) return at;
    at = c == '"' || c == '/' ? std::max(skipCommentOrString(text, at), at + 1) : at + 1;
  }
  return text.size();
}

size_t programLength(std::string_view text) {
  // Offsets have 32 bits. The metadata may be larger, since nothing points into it.
  constexpr size_t kMostBytes = size_t{1} << 31;
  const size_t length = findMetadata(text.substr(0, kMostBytes));
  if (length == kMostBytes)
    throw ProgramError("limit-exceeded", "the text before the metadata is past the limit of 2 GiB", {});
  return length;
}

std::optional<size_t> findEncodingFault(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto c = static_cast<uint8_t>(text[at]);
    if (c == 0 || (c == '\r' && text.substr(at + 1, 1) != "\n")) return at;
    const size_t length = c < 0x80 ? 1 : firstCodePoint(text.substr(at)).bytes;
    if (length == 0) return at;
    at += length;
  }
  return std::nullopt;
}

Annotation annotationAfter(std::string_view text, uint32_t offset) {
  const auto rangeOf = [&](std::string_view part) {
    const auto begin = static_cast<uint32_t>(part.data() - text.data());
    return SourceRange{begin, static_cast<uint32_t>(begin + part.size())};
  };
  Annotation found;
  for (size_t at = offset; !found.comment.known();) {
    at = text.find_first_not_of(" \t", at);
    if (at == npos || text.substr(at, 2) != "/*") break;
    const size_t end = commentEnd(text, at);
    if (end == npos) break;
    std::string_view body = text.substr(at + 2, end - at - 4);
    body.remove_prefix(std::min(body.find_first_not_of(' '), body.size()));
    body = body.substr(0, body.find_last_not_of(' ') + 1);
    if (body.starts_with("ty=") || body.starts_with("span=")) {
      found.comment = rangeOf(text.substr(at, end - at));
      const size_t span = body.starts_with("span=") ? 0 : body.find(" span=");
      if (span != 0) found.type = rangeOf(body.substr(3, span - 3));
      if (span != npos) found.origin = rangeOf(withoutPosition(body.substr(span + (span == 0 ? 5 : 6))));
    } else if (!body.empty() && !found.origin.known()) {
      // TVM 0.8 gives the origin a comment of its own, before the type's.
      found.origin = rangeOf(body);
    } else {
      return {};
    }
    at = end;
  }
  return found.comment.known() ? found : Annotation();
}

std::string unquote(std::string_view literal) {
  const bool closed = literal.size() >= 2 && literal.back() == literal.front();
  const std::string_view body =
      literal.substr(std::min<size_t>(1, literal.size()), literal.size() - 1 - closed);
  std::string text;
  for (size_t i = 0; i < body.size(); ++i) {
    if (body.substr(i, 2) == "\r\n") continue;
    if (body[i] != '\\' || i + 1 == body.size()) {
      text += body[i];
      continue;
    }
    const std::string_view digits = body.substr(i + 2, 2);
    uint8_t code = 0;
    if (const size_t known = std::string_view("\\\"'trn").find(body[i + 1]); known != npos) {
      text += "\\\"'\t\r\n"[known];
      i += 1;
    } else if (body[i + 1] == 'x' && digits.size() == 2 &&
               std::from_chars(digits.data(), digits.data() + 2, code, 16).ptr == digits.data() + 2) {
      text += static_cast<char>(code);
      i += 3;
    } else {
      text += '\\';  // TVM before 0.9 wrote no escapes, so this one stands for itself.
    }
  }
  return text;
}

std::string quote(std::string_view text) {
  std::string literal = "\"";
  for (size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<uint8_t>(text[i]);
    if (const size_t known = std::string_view("\\\"\t\r\n").find(text[i]); known != npos) {
      literal += {'\\', "\\\"trn"[known]};
    } else if (c >= ' ' && c < 0x7F) {
      literal += text[i];
    } else if (const size_t length = firstCodePoint(text.substr(i)).bytes; length > 1) {
      literal += text.substr(i, length);
      i += length - 1;
    } else {
      literal += strFormat("\\x{:02x}", c);
    }
  }
  return literal + '"';
}

std::string nameIn(std::string_view token) {
  if (token.empty()) return {};
  token.remove_prefix(1);
  return token.starts_with('"') ? unquote(token) : std::string(token);
}

std::string spellName(char sigil, std::string_view name) {
  return sigil + (readsBackRaw(sigil, name) ? std::string(name) : quote(name));
}

bool isIdentifier(std::string_view text) {
  return !text.empty() && isWordStart(text.front()) &&
         std::all_of(text.begin(), text.end(), [](char c) { return isWordCharacter(c) || c == '.'; });
}

}  // namespace baton
