#include "core/support/symbol.h"

#include <mutex>
#include <unordered_set>

namespace baton {
namespace {

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

}  // namespace

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  // Never destroyed, since other threads may still use names while the process exits.
  static auto* const table = new std::unordered_set<std::string, TextHash, std::equal_to<>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  auto found = table->find(text);
  if (found == table->end()) found = table->emplace(text).first;
  text_ = &*found;
}

const std::string& Symbol::str() const {
  static const std::string kEmpty;
  return text_ ? *text_ : kEmpty;
}

}  // namespace baton
