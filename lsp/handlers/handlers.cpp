#include "lsp/handlers/handlers.h"

#include "core/support/strings.h"
#include "lsp/handlers/convert.h"
#include "lsp/session/session.h"

namespace baton::lsp {

const ClientCapabilities& Request::client() const { return session.peer.capabilities; }

Document& Request::document(const std::string& uri) const {
  Document* found = session.workspace.find(uri);
  if (!found) throw RpcError(RpcCode::InvalidParams, strFormat("the document `{}` is not open", uri));
  session.activeUri = uri;
  return *found;
}

uint32_t Request::offset() const { return document().lines().offset(decodePosition(params["position"])); }

SourceRange Request::range() const { return document().lines().range(decodeRange(params["range"])); }

}  // namespace baton::lsp
