// Sends JSON-RPC messages to the client. Any thread may use it.
#pragma once

#include <atomic>
#include <string_view>

#include "lsp/protocol/json.h"
#include "lsp/protocol/rpc_error.h"
#include "lsp/protocol/transport.h"

namespace baton::lsp {

enum class MessageType : int { Error = 1, Warning = 2, Info = 3 };

class Connection {
 public:
  explicit Connection(int descriptor) : writer_(descriptor) {}

  void reply(const JsonText& id, const JsonText& result);
  void refuse(const JsonText& id, const RpcError& error);
  void notify(std::string_view method, const JsonText& params);
  /// Returns the identifier that the client's response will carry.
  JsonText request(std::string_view method, const JsonText& params);

  void show(MessageType type, std::string_view message);
  void log(MessageType type, std::string_view message);

 private:
  void send(const JsonText& id, std::string_view method, const JsonText& params);

  MessageWriter writer_;
  std::atomic<int64_t> requests_ = 0;
};

}  // namespace baton::lsp
