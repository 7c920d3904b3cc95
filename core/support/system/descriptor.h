// Open files and streams. Failures throw `Error`, which calls the stream by the `name` that is given.
#pragma once

#include <cerrno>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace baton {

inline constexpr int kStandardInput = 0, kStandardOutput = 1, kStandardError = 2;

/// Throws "cannot ACTION NAME: what the code means".
[[noreturn]] void failTo(std::string_view action, std::string_view name, int code = errno);

/// Gives how many bytes it read, which is 0 only at the end.
size_t readSome(int descriptor, std::span<char> buffer, std::string_view name);
void writeAll(int descriptor, std::string_view bytes, std::string_view name);
/// Whether it is a terminal that understands escape sequences.
bool isTerminal(int descriptor);

/// Owns a descriptor, which child processes get only if they are given it.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  int number() const { return number_; }
  bool isOpen() const { return number_ >= 0; }
  /// Says whether all that was written arrived.
  bool close();

 private:
  int number_;
};

struct Pipe {
  Pipe();

  Descriptor reader;
  Descriptor writer;
};

/// A file in memory. No interruption leaves it behind, and unlike a pipe it never makes either side wait.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {});

  void write(std::string_view bytes);
  /// Lets the next reader start at the first byte.
  void rewind() const;
  int descriptor() const { return descriptor_.number(); }
  /// By this name this process can open it, and so can a child that is given the descriptor.
  std::string path() const;

 private:
  Descriptor descriptor_;
};

}  // namespace baton
