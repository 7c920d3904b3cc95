// Telling a terminal what a long command is doing.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace baton::cli {

/// One line on standard error, if that is a terminal. It appears once the work has taken a while, and goes
/// when this does.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// An empty step clears the line, so that something else can be printed.
  void show(const std::string& step);

 private:
  void drawWhenDue();
  void draw();

  std::mutex mutex_;
  std::condition_variable ending_;
  std::thread timer_;
  std::string step_;
  bool isDue_ = false;
  bool isShown_ = false;
  bool hasEnded_ = false;
};

}  // namespace baton::cli
