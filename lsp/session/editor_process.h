// The process that started the server. A child of it may hold the server's input open after it has died.
#pragma once

#include <chrono>
#include <cstdint>

namespace baton::lsp {

class EditorProcess {
 public:
  /// A process that cannot be seen from here, as from inside a container, is not watched.
  void watch(int64_t id);
  /// Asks the system at most twice a second.
  bool hasEnded();

 private:
  int64_t id_ = 0;
  std::chrono::steady_clock::time_point lastSeen_;
};

}  // namespace baton::lsp
