#include "lsp/session/inbox.h"

#include <algorithm>

namespace baton::lsp {

void Inbox::push(Message message) {
  {
    const std::lock_guard lock(mutex_);
    messages_.push_back(std::move(message));
  }
  arrived_.notify_one();
}

std::optional<Message> Inbox::pop(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!arrived_.wait_for(lock, patience, [&] { return !messages_.empty(); })) return std::nullopt;
  Message message = std::move(messages_.front());
  messages_.pop_front();
  return message;
}

bool Inbox::empty() const {
  const std::lock_guard lock(mutex_);
  return messages_.empty();
}

bool Inbox::withdraw(const JsonText& id) {
  const std::lock_guard lock(mutex_);
  const auto request = std::find_if(messages_.begin(), messages_.end(), [&](const Message& message) {
    return !message.method.empty() && !message.id.isNull() && message.id.str() == id.str();
  });
  if (request == messages_.end()) return false;
  messages_.erase(request);
  return true;
}

}  // namespace baton::lsp
