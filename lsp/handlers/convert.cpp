#include "lsp/handlers/convert.h"

#include "lsp/features/describe.h"

namespace baton::lsp {

Position decodePosition(const Json& position) {
  return {position["line"].index(), position["character"].index()};
}

Range decodeRange(const Json& range) {
  return {decodePosition(range["start"]), decodePosition(range["end"])};
}

JsonText encode(Position position) {
  return JsonText::object({{"line", position.line}, {"character", position.character}});
}

JsonText encode(Range range) {
  return JsonText::object({{"start", encode(range.start)}, {"end", encode(range.end)}});
}

JsonText encode(const Document& document, SourceRange range) { return encode(document.lines().range(range)); }

JsonText encode(const Document& document, const TextEdit& edit) {
  return JsonText::object({{"range", encode(document, edit.range)}, {"newText", edit.text}});
}

JsonText encode(const Document& document, const Diagnostic& diagnostic) {
  return encode(document.uri(), document.lines(), diagnostic);
}

JsonText encode(const std::string& uri, const LineIndex& lines, const Diagnostic& diagnostic) {
  constexpr int kUnnecessaryTag = 1;
  const JsonText related = JsonText::array(diagnostic.labels, [&](const Label& label) {
    return JsonText::object(
        {{"location", encodeLocation(uri, lines.range(label.range))}, {"message", label.message}});
  });
  return JsonText::object({
      {"range", encode(lines.range(diagnostic.range))},
      {"severity", static_cast<int>(diagnostic.severity) + 1},
      {"code", diagnostic.code},
      {"source", "baton"},
      {"message",
       diagnostic.help.empty() ? diagnostic.message : diagnostic.message + "\nhelp: " + diagnostic.help},
      {"tags", onlyIf(diagnostic.code.starts_with("unused-"), JsonText::array({kUnnecessaryTag}))},
      {"relatedInformation", onlyIf(!diagnostic.labels.empty(), related)},
  });
}

JsonText encodeLocation(const Document& document, SourceRange range) {
  return encodeLocation(document.uri(), document.lines().range(range));
}

JsonText encodeLocation(const std::string& uri, Range range) {
  return JsonText::object({{"uri", uri}, {"range", encode(range)}});
}

JsonText encodeEdits(const Document& document, std::span<const TextEdit> edits) {
  return JsonText::array(edits, [&](const TextEdit& edit) { return encode(document, edit); });
}

JsonText encodeWorkspaceEdit(const Document& document, std::span<const TextEdit> edits,
                             const ClientCapabilities& client, const std::optional<std::string>& metadata) {
  JsonText encoded = encodeEdits(document, edits);
  if (metadata) {
    const Position start = document.lines().position(document.whole().end);
    const Range section{start, {start.line + document.buffer().tailLines() + 1, 0}};
    encoded.push(JsonText::object({{"range", encode(section)}, {"newText", *metadata}}));
  }
  if (client.versionedEdits) {
    const JsonText identifier = JsonText::object({{"uri", document.uri()}, {"version", document.version()}});
    const JsonText change = JsonText::object({{"textDocument", identifier}, {"edits", encoded}});
    return JsonText::object({{"documentChanges", JsonText::array({change})}});
  }
  JsonText changes = JsonText::object({});
  changes.insert(document.uri(), encoded);
  return JsonText::object({{"changes", changes}});
}

JsonText encodeMarkup(std::string_view markdown, const ClientCapabilities& client) {
  return JsonText::object({{"kind", client.markdownHover ? "markdown" : "plaintext"},
                           {"value", client.markdownHover ? std::string(markdown) : plainText(markdown)}});
}

}  // namespace baton::lsp
