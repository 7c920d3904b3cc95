#include "cli/progress_line.h"

#include <chrono>
#include <cstdio>

#include "core/support/system/descriptor.h"
#include "core/support/system/signals.h"

namespace baton::cli {
namespace {

constexpr std::chrono::milliseconds kDelay(300);

}  // namespace

ProgressLine::~ProgressLine() {
  if (!timer_.joinable()) return;
  show("");
  {
    const std::lock_guard lock(mutex_);
    hasEnded_ = true;
  }
  ending_.notify_one();
  timer_.join();
}

void ProgressLine::show(const std::string& step) {
  const std::lock_guard lock(mutex_);
  step_ = step;
  if (isDue_) draw();
  if (timer_.joinable() || !isTerminal(kStandardError)) return;
  // The timer must not take a signal that the command is holding back.
  const SignalsHeld held;
  timer_ = std::thread([this] { drawWhenDue(); });
}

void ProgressLine::drawWhenDue() {
  std::unique_lock lock(mutex_);
  isDue_ = !ending_.wait_for(lock, kDelay, [&] { return hasEnded_; });
  if (isDue_) draw();
}

void ProgressLine::draw() {
  if (isShown_ || !step_.empty())
    std::fprintf(stderr, "\r\033[K%s%s", step_.c_str(), step_.empty() ? "" : " ...");
  isShown_ = !step_.empty();
}

}  // namespace baton::cli
