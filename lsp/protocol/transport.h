// The base protocol: messages framed by a `Content-Length` header, on a pair of file descriptors.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace baton::lsp {

/// Leaves room for a document with 1 GB of metadata.
constexpr size_t kMaxMessageBytes = size_t{2} << 30;

class MessageReader {
 public:
  explicit MessageReader(int descriptor) : descriptor_(descriptor) {}

  /// The next body, or nothing at the end of the input. A bad header throws `RpcError`; the next call
  /// picks up at the header after it.
  std::optional<std::string> next();

 private:
  bool fill();
  std::optional<std::string> readLine();
  std::optional<std::string> readBody(size_t length);

  int descriptor_;
  std::string buffer_;
  size_t position_ = 0;
  /// A body of unknown length lies ahead, and may hold blank lines.
  bool lost_ = false;
};

/// Any thread may write.
class MessageWriter {
 public:
  explicit MessageWriter(int descriptor) : descriptor_(descriptor) {}

  /// The pieces make up one body.
  void write(std::initializer_list<std::string_view> pieces);

 private:
  int descriptor_;
  std::mutex mutex_;
};

}  // namespace baton::lsp
