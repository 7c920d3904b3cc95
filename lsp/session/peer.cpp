#include "lsp/session/peer.h"

#include "core/support/error.h"

namespace baton::lsp {

void Peer::ask(std::string_view method, const JsonText& params, std::function<void()> onSuccess) {
  const JsonText id = connection.request(method, params);
  if (onSuccess) awaited_.emplace(id.str(), std::move(onSuccess));
}

void Peer::receiveResponse(const JsonText& id, bool succeeded) {
  const auto entry = awaited_.extract(std::string(id.str()));
  if (entry && succeeded) entry.mapped()();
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
  } catch (const std::exception& error) {
    report({RpcCode::InternalError, strFormat("internal error: {}", error.what())});
  }
}

}  // namespace baton::lsp
