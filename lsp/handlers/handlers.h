// The table of protocol methods. A handler decodes its parameters, calls a feature and encodes the answer.
#pragma once

#include <map>
#include <string_view>

#include "lsp/documents/document.h"
#include "lsp/protocol/json.h"
#include "lsp/session/client.h"

namespace baton::lsp {

struct Session;

struct Request {
  Session& session;
  JsonText id;
  Json params;
  /// Set by a handler that has started a job, which will answer in its place.
  bool deferred = false;

  const ClientCapabilities& client() const;
  /// The open document that `textDocument` names.
  Document& document() const { return document(params["textDocument"]["uri"].string()); }
  Document& document(const std::string& uri) const;
  /// The `position` and `range` parameters, as byte offsets.
  uint32_t offset() const;
  SourceRange range() const;
};

struct Handlers {
  std::map<std::string_view, JsonText (*)(Request&)> requests;
  std::map<std::string_view, void (*)(Request&)> notifications;
};

void addLifecycleHandlers(Handlers& handlers);
void addDocumentHandlers(Handlers& handlers);
void addReadingHandlers(Handlers& handlers);
void addNavigationHandlers(Handlers& handlers);
void addEditingHandlers(Handlers& handlers);
void addCommandHandlers(Handlers& handlers);
void addGraphHandlers(Handlers& handlers);
void addModelHandlers(Handlers& handlers);

/// Follows changes of `baton.toml` and pushes the diagnostics that are due. It gives way as soon as a
/// message waits, so text that a later edit replaces is never checked.
void catchUp(Session& session);

/// Tells the client that hints and diagnostics have changed without an edit.
void requestRefresh(Session& session);

}  // namespace baton::lsp
