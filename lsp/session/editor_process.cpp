#include "lsp/session/editor_process.h"

#include <fstream>

#include "core/support/strings.h"

namespace baton::lsp {
namespace {

constexpr std::chrono::milliseconds kLookPeriod(500);

bool isRunning(int64_t id) {
  std::ifstream file(strFormat("/proc/{}/stat", id));
  std::string status;
  // The state follows the program's name, which is in parentheses. Z is a process that is not yet reaped.
  return std::getline(file, status, '\0') && status.compare(status.rfind(')') + 1, 2, " Z") != 0;
}

}  // namespace

void EditorProcess::watch(int64_t id) { id_ = isRunning(id) ? id : 0; }

bool EditorProcess::hasEnded() {
  const auto now = std::chrono::steady_clock::now();
  if (id_ == 0 || now - lastSeen_ < kLookPeriod) return false;
  if (!isRunning(id_)) return true;
  lastSeen_ = now;
  return false;
}

}  // namespace baton::lsp
