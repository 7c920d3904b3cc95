// A request that cannot be answered with a result.
#pragma once

#include <stdexcept>
#include <string>

namespace baton::lsp {

enum class RpcCode : int {
  ParseError = -32700,
  InvalidRequest = -32600,
  MethodNotFound = -32601,
  InvalidParams = -32602,
  InternalError = -32603,
  ServerNotInitialized = -32002,
  RequestCancelled = -32800,
  RequestFailed = -32803,
};

class RpcError : public std::runtime_error {
 public:
  RpcError(RpcCode reason, const std::string& message) : std::runtime_error(message), code(reason) {}

  RpcCode code;
};

}  // namespace baton::lsp
