// The queue between the thread that reads messages and the one that handles them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "lsp/protocol/json.h"

namespace baton::lsp {

/// A request, a notification, or the client's response to a request of the server's.
struct Message {
  /// Null for a notification.
  JsonText id;
  /// Empty for a response.
  std::string method;
  /// A response's whole text.
  Json params;
  /// Set instead of the rest by another thread that needs something done on the handling one.
  std::function<void()> task;
};

class Inbox {
 public:
  void push(Message message);
  void post(std::function<void()> task) { push({.task = std::move(task)}); }
  /// Waits for a message, but no longer than `patience`.
  std::optional<Message> pop(std::chrono::milliseconds patience);
  bool empty() const;
  /// Removes a request that still waits, and says whether there was one.
  bool withdraw(const JsonText& id);

 private:
  mutable std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> messages_;
};

}  // namespace baton::lsp
