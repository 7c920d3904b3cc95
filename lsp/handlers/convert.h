// The protocol's spelling of the structures that several methods share.
#pragma once

#include <span>

#include "core/support/diagnostic.h"
#include "lsp/documents/document.h"
#include "lsp/protocol/json.h"
#include "lsp/session/client.h"

namespace baton::lsp {

Position decodePosition(const Json& position);
Range decodeRange(const Json& range);

JsonText encode(Position position);
JsonText encode(Range range);
JsonText encode(const Document& document, SourceRange range);
JsonText encode(const Document& document, const TextEdit& edit);
JsonText encode(const Document& document, const Diagnostic& diagnostic);
JsonText encode(const std::string& uri, const LineIndex& lines, const Diagnostic& diagnostic);
JsonText encodeLocation(const std::string& uri, Range range);
JsonText encodeLocation(const Document& document, SourceRange range);
JsonText encodeEdits(const Document& document, std::span<const TextEdit> edits);
/// `metadata` replaces that section, which edits cannot reach.
JsonText encodeWorkspaceEdit(const Document& document, std::span<const TextEdit> edits,
                             const ClientCapabilities& client,
                             const std::optional<std::string>& metadata = {});
JsonText encodeMarkup(std::string_view markdown, const ClientCapabilities& client);

}  // namespace baton::lsp
