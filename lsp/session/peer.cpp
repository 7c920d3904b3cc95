#include "lsp/session/peer.h"

#include "core/support/error.h"
#include "core/support/system/platform.h"

namespace baton::lsp {

void Peer::ask(std::string_view method, const JsonText& params, OnResponse onResponse) {
  const JsonText id = connection.request(method, params);
  if (onResponse) awaited_.emplace(id.str(), std::move(onResponse));
}

void Peer::receiveResponse(const JsonText& id, const Json& response) {
  const auto entry = awaited_.extract(std::string(id.str()));
  if (entry) entry.mapped()(response);
}

void Peer::guard(const JsonText& id, const std::function<void()>& work) {
  const auto report = [&](const RpcError& error) {
    id.isNull() ? connection.log(MessageType::Error, error.what()) : connection.refuse(id, error);
  };
  try {
    work();
  } catch (const RpcError& error) {
    report(error);
  } catch (const Error& error) {
    report({RpcCode::RequestFailed, error.what()});
  } catch (const ProgramError& error) {
    report({RpcCode::RequestFailed, error.what()});
  } catch (const std::bad_alloc&) {
    // A failed notification is only logged, and the user would wait for diagnostics that never come.
    if (id.isNull()) connection.show(MessageType::Error, outOfMemoryMessage());
    report({RpcCode::RequestFailed, outOfMemoryMessage()});
  } catch (const std::exception& error) {
    report({RpcCode::InternalError, strFormat("internal error: {}", error.what())});
  }
}

}  // namespace baton::lsp
