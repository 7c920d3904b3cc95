#include "core/text/read/read_context.h"

#include "core/syntax/lexical.h"

namespace baton {
namespace {

/// Looking for a suggestion takes time in proportion to the names in scope.
constexpr size_t kMaxSuggestions = 20;
constexpr size_t kMaxErrors = 1000;

}  // namespace

bool hasTrailingComma(SyntaxNode list) {
  const std::string_view text = list.tree().text();
  return text.substr(skipBlanksAndComments(text, list.lastChild().range().end), 1) == ",";
}

bool ReadContext::isFull() const { return diagnostics.size() >= kMaxErrors && errorCount > kMaxErrors; }

void ReadContext::error(std::string code, std::string message, SourceRange range, std::string help) {
  ++errorCount;
  if (silent_ || isFull()) return;
  diagnostics.push_back(
      {.code = std::move(code), .message = std::move(message), .range = range, .help = std::move(help)});
}

void ReadContext::unknownName(std::string code, std::string message, SourceRange range, std::string_view name,
                              const std::function<std::vector<std::string>()>& candidates) {
  error(std::move(code), std::move(message), range);
  if (silent_ || diagnostics.size() > kMaxSuggestions) return;
  if (const std::optional<std::string> nearest = closestMatch(name, candidates())) {
    diagnostics.back().help = strFormat("did you mean `{}`?", *nearest);
    diagnostics.back().fixes.push_back({strFormat("change to `{}`", *nearest), {{range, *nearest}}, false});
  }
}

Symbol ReadContext::qualify(std::string_view name) const {
  return options.isLibrary ? Symbol(std::string(kLibraryPrefix).append(name)) : Symbol(name);
}

uint32_t ReadContext::define(NameIndex::Definition definition) {
  if (!options.indexNames || definition.range.begin == definition.range.end) return NameIndex::kNoDefinition;
  names.definitions.push_back(std::move(definition));
  return names.definitions.size() - 1;
}

std::optional<Literal> ReadContext::literal(SyntaxNode number, bool isValue) {
  const Literal read = readLiteral(number.text(), isValue);
  if (read.fault == Literal::Fault::None) return read;
  const std::string_view shown = number.text().substr(0, 40);
  if (read.fault == Literal::Fault::Malformed) {
    error("syntax-error", strFormat("`{}` is not a number", shown), number.range(),
          "an integer may end in `i16`, `i32` or `i64`, and a float ends in `f`, `f16` or `f64`");
  } else {
    const DType dtype = read.dtype.isVoid() && !read.isFloat ? kInt64 : read.scalarType();
    error("literal-out-of-range", strFormat("`{}` does not fit in {}", shown, dtype), number.range());
  }
  return std::nullopt;
}

}  // namespace baton
