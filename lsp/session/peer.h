// The client, as something to ask and to answer. Only the handling thread uses it.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "lsp/protocol/connection.h"
#include "lsp/session/client.h"

namespace baton::lsp {

class Peer {
 public:
  explicit Peer(Connection& channel) : connection(channel) {}

  /// Gets the whole response, which has a `result` or an `error`.
  using OnResponse = std::function<void(const Json&)>;

  void ask(std::string_view method, const JsonText& params, OnResponse onResponse = {});
  void receiveResponse(const JsonText& id, const Json& response);
  /// Runs `work`, and refuses the request with whatever that throws. For a notification, it is logged.
  void guard(const JsonText& id, const std::function<void()>& work);

  Connection& connection;
  ClientCapabilities capabilities;
  Settings settings;

 private:
  std::map<std::string, OnResponse> awaited_;
};

}  // namespace baton::lsp
