#include "lsp/protocol/connection.h"

#include "core/support/strings.h"

namespace baton::lsp {
namespace {

JsonText typedMessage(MessageType type, std::string_view message) {
  return JsonText::object({{"type", static_cast<int>(type)}, {"message", message}});
}

}  // namespace

void Connection::reply(const JsonText& id, const JsonText& result) {
  writer_.write(strFormat(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id.str(), result.str()));
}

void Connection::refuse(const JsonText& id, const RpcError& error) {
  const JsonText body = JsonText::object({{"code", static_cast<int>(error.code)}, {"message", error.what()}});
  writer_.write(strFormat(R"({{"jsonrpc":"2.0","id":{},"error":{}}})", id.str(), body.str()));
}

void Connection::send(const JsonText& id, std::string_view method, const JsonText& params) {
  writer_.write(
      JsonText::object({{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}}).str());
}

void Connection::notify(std::string_view method, const JsonText& params) { send({}, method, params); }

JsonText Connection::request(std::string_view method, const JsonText& params) {
  JsonText id = ++requests_;
  send(id, method, params);
  return id;
}

void Connection::show(MessageType type, std::string_view message) {
  notify("window/showMessage", typedMessage(type, message));
}

void Connection::log(MessageType type, std::string_view message) {
  notify("window/logMessage", typedMessage(type, message));
}

}  // namespace baton::lsp
