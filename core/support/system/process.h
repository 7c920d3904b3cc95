// Starting other programs.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "core/support/system/descriptor.h"

namespace baton {

/// Names the running program, even after an upgrade has replaced its file.
inline constexpr const char* kOwnProgram = "/proc/self/exe";

bool isOnPath(const std::string& program);

enum class Attachment : uint8_t {
  /// Ctrl-C reaches it as it reaches this process.
  Foreground,
  /// `terminate` reaches its own children too, and it never outlives the thread that started it.
  Supervised,
  /// Nothing that is aimed at this process or its group reaches it.
  Detached,
};

struct Launch {
  /// The program, which is looked for on the PATH, and its arguments.
  std::vector<std::string> words;
  int input = kStandardInput;
  int output = kStandardOutput;
  int errors = kStandardError;
  /// Further descriptors, which keep their numbers.
  std::vector<int> shared;
  Attachment attachment = Attachment::Foreground;
};

struct Ending {
  /// -1 if a signal ended it.
  int exitCode = 0;
  /// That signal, as in "signal 9 (Killed)".
  std::string signal;
};

class Process {
 public:
  /// Throws `Error` if the program cannot be started.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Waits for it, unless `wait` has.
  ~Process();

  /// Throws `Error` if how it ended cannot be known.
  Ending wait();
  /// Asks a supervised process to end. Any thread may call this, at any time.
  void terminate();

 private:
  /// Gives the system's status, or -1.
  int reap();

  std::string name_;
  std::mutex mutex_;
  int id_ = 0;
};

}  // namespace baton
