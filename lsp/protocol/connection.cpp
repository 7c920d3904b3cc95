#include "lsp/protocol/connection.h"

namespace baton::lsp {
namespace {

JsonText typedMessage(MessageType type, std::string_view message) {
  return JsonText::object({{"type", static_cast<int>(type)}, {"message", message}});
}

/// A message is plain text, but VS Code makes a link of `[label](target)`, even one that runs a command.
std::string withoutLinks(std::string message) {
  for (size_t at = message.find("]("); at != std::string::npos; at = message.find("](", at))
    message.insert(at + 1, " ");
  return message;
}

}  // namespace

void Connection::reply(const JsonText& id, const JsonText& result) {
  writer_.write({R"({"jsonrpc":"2.0","id":)", id.str(), R"(,"result":)", result.str(), "}"});
}

void Connection::refuse(const JsonText& id, const RpcError& error) {
  const JsonText body = JsonText::object({{"code", static_cast<int>(error.code)}, {"message", error.what()}});
  writer_.write({R"({"jsonrpc":"2.0","id":)", id.str(), R"(,"error":)", body.str(), "}"});
}

void Connection::send(const JsonText& id, std::string_view method, const JsonText& params) {
  writer_.write(
      {JsonText::object({{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}}).str()});
}

void Connection::notify(std::string_view method, const JsonText& params) { send({}, method, params); }

JsonText Connection::request(std::string_view method, const JsonText& params) {
  JsonText id = ++requests_;
  send(id, method, params);
  return id;
}

void Connection::show(MessageType type, std::string_view message) {
  notify("window/showMessage", typedMessage(type, withoutLinks(std::string(message))));
}

void Connection::log(MessageType type, std::string_view message) {
  notify("window/logMessage", typedMessage(type, message));
}

}  // namespace baton::lsp
