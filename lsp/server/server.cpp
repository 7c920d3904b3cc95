#include "lsp/server/server.h"

#include <cstdlib>
#include <thread>

#include "core/support/strings.h"
#include "core/support/system/signals.h"
#include "lsp/handlers/handlers.h"
#include "lsp/session/session.h"

namespace baton::lsp {
namespace {

/// How often a quiet server looks for a changed `baton.toml`. Not every client can watch files.
constexpr std::chrono::milliseconds kIdlePeriod(1000);

/// Turns the input into messages, on a thread of its own so that cancellations overtake the queue.
class Listener {
 public:
  Listener(int input, Session& session)
      : reader_(input), connection_(session.peer.connection), inbox_(session.inbox), jobs_(session.jobs) {}

  /// Ends after queueing `exit`, which the end of the input implies.
  void run() {
    while (receive()) continue;
    inbox_.push({.method = "exit"});
  }

 private:
  bool receive() {
    JsonText id;
    try {
      const std::optional<std::string> body = reader_.next();
      if (!body) return false;
      const std::optional<Json> json = Json::parse(*body);
      if (!json) throw RpcError(RpcCode::ParseError, "the message is not JSON in UTF-8, or nests too deeply");
      if ((*json)["id"].isNumber() || (*json)["id"].isString()) id = (*json)["id"].text();
      return accept(id, *json);
    } catch (const RpcError& error) {
      connection_.refuse(id, error);
    } catch (const std::bad_alloc&) {
      connection_.refuse(id, {RpcCode::InternalError, "the message does not fit in memory"});
    }
    return true;
  }

  bool accept(const JsonText& id, const Json& json) {
    if (!json.has("method") && (json.has("result") || json.has("error"))) {
      inbox_.push({.id = id, .params = json});
      return true;
    }
    if (!json["method"].isString() || json["method"].string().empty() || (json.has("id") && id.isNull())) {
      throw RpcError(RpcCode::InvalidRequest,
                     "a message needs a `method`, and any `id` is a number or a string");
    }
    const std::string& method = json["method"].string();
    if (method == "exit") return false;
    if (method == "$/cancelRequest" && id.isNull()) {
      cancel(json["params"]["id"]);
    } else {
      inbox_.push({.id = id, .method = method, .params = json["params"]});
    }
    return true;
  }

  void cancel(const Json& target) {
    if (!target.isNumber() && !target.isString()) return;
    const JsonText id = target.text();
    if (inbox_.withdraw(id))
      return connection_.refuse(id, {RpcCode::RequestCancelled, "the request was cancelled"});
    inbox_.post([&jobs = jobs_, id] { jobs.cancelRequest(id); });
  }

  MessageReader reader_;
  Connection& connection_;
  Inbox& inbox_;
  Jobs& jobs_;
};

Handlers allHandlers() {
  Handlers handlers;
  for (const auto add : {addLifecycleHandlers, addDocumentHandlers, addReadingHandlers, addNavigationHandlers,
                         addEditingHandlers, addCommandHandlers, addGraphHandlers, addModelHandlers}) {
    add(handlers);
  }
  return handlers;
}

void checkStage(Stage stage, const std::string& method) {
  if (stage == Stage::Starting && method != "initialize") {
    throw RpcError(RpcCode::ServerNotInitialized, "the first request must be `initialize`");
  }
  if (stage == Stage::Running && method == "initialize") {
    throw RpcError(RpcCode::InvalidRequest, "the server is already initialized");
  }
  if (stage == Stage::ShutDown) throw RpcError(RpcCode::InvalidRequest, "the server has shut down");
}

void dispatch(Session& session, const Handlers& handlers, const Message& message) {
  if (message.task) return message.task();
  if (message.method.empty()) return session.peer.receiveResponse(message.id, message.params);
  Request request{session, message.id, message.params};
  if (message.id.isNull()) {
    const auto handler = handlers.notifications.find(message.method);
    if (handler != handlers.notifications.end() && session.stage == Stage::Running) handler->second(request);
    return;
  }
  checkStage(session.stage, message.method);
  const auto handler = handlers.requests.find(message.method);
  if (handler == handlers.requests.end()) {
    throw RpcError(RpcCode::MethodNotFound, strFormat("there is no request `{}`", message.method));
  }
  const JsonText result = handler->second(request);
  if (!request.deferred) session.peer.connection.reply(message.id, result);
}

}  // namespace

int serve(const ServerOptions& options) {
  surviveClosedPipes();
  Connection connection(options.output);
  Session session(options, connection);
  const Handlers handlers = allHandlers();
  Listener listener(options.input, session);
  std::thread listening([&] { listener.run(); });
  while (true) {
    const std::optional<Message> message = session.inbox.pop(kIdlePeriod);
    if (message && message->method == "exit") break;
    if (session.editor.hasEnded()) {
      session.jobs.stop();
      // Returning would wait for the listener, which may wait for input for ever.
      std::_Exit(1);
    }
    if (message) {
      const JsonText requestId = message->method.empty() ? JsonText() : message->id;
      session.peer.guard(requestId, [&] { dispatch(session, handlers, *message); });
    }
    if (session.stage == Stage::Running) session.peer.guard({}, [&] { catchUp(session); });
  }
  listening.join();
  return session.stage == Stage::ShutDown ? 0 : 1;
}

}  // namespace baton::lsp
