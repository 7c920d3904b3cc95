#include "lsp/protocol/transport.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/support/error.h"
#include "core/support/system/descriptor.h"
#include "lsp/protocol/rpc_error.h"

namespace baton::lsp {
namespace {

constexpr size_t kChunkBytes = 1 << 16;
constexpr size_t kMaxHeaderBytes = 1024;
constexpr std::string_view kLengthHeader = "content-length:";

/// What follows `Content-Length:`, which may come after the remains of a badly framed body.
std::optional<std::string_view> lengthField(const std::string& line) {
  const char* header = strcasestr(line.c_str() + (line.rfind('\0') + 1), kLengthHeader.data());
  if (!header) return std::nullopt;
  std::string_view field = header + kLengthHeader.size();
  field.remove_prefix(std::min(field.size(), field.find_first_not_of(" \t")));
  return field.substr(0, field.find_last_not_of(" \t") + 1);
}

std::optional<size_t> parseLength(std::string_view field) {
  size_t length = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), length);
  if (error != std::errc() || end != field.data() + field.size()) return std::nullopt;
  return length;
}

}  // namespace

bool MessageReader::fill() {
  buffer_.resize(kChunkBytes);
  size_t count = 0;
  try {
    count = readSome(descriptor_, buffer_, "the input");
  } catch (const Error&) {
    // An input that fails has ended.
  }
  buffer_.resize(count);
  position_ = 0;
  return count > 0;
}

std::optional<std::string> MessageReader::readLine() {
  std::string line;
  while (position_ < buffer_.size() || fill()) {
    const size_t end = std::min(buffer_.find('\n', position_), buffer_.size());
    line.append(buffer_, position_, end - position_);
    if (line.size() > kMaxHeaderBytes) line.erase(0, line.size() - kMaxHeaderBytes);
    position_ = end + 1;
    if (end == buffer_.size()) continue;
    if (line.ends_with('\r')) line.pop_back();
    return line;
  }
  return std::nullopt;
}

std::optional<std::string> MessageReader::readBody(size_t length) {
  std::string body;
  body.reserve(length);
  while (body.size() < length) {
    if (position_ >= buffer_.size() && !fill()) return std::nullopt;
    const size_t count = std::min(length - body.size(), buffer_.size() - position_);
    body.append(buffer_, position_, count);
    position_ += count;
  }
  return body;
}

std::optional<std::string> MessageReader::next() {
  std::optional<size_t> length;
  bool inHeader = false;
  while (const std::optional<std::string> line = readLine()) {
    if (const std::optional<std::string_view> field = lengthField(*line)) {
      length = parseLength(*field);
      lost_ = false;
    }
    const bool endsHeader = line->empty() && inHeader && !lost_;
    inHeader = inHeader || !line->empty();
    if (!endsHeader) continue;
    if (length && *length <= kMaxMessageBytes) return readBody(*length);
    lost_ = true;
    if (!length) throw RpcError(RpcCode::ParseError, "the message has no valid Content-Length header");
    throw RpcError(RpcCode::InvalidRequest,
                   strFormat("the message has {} bytes, and the limit is {}", *length, kMaxMessageBytes));
  }
  return std::nullopt;
}

void MessageWriter::write(std::initializer_list<std::string_view> pieces) {
  size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  std::string message = strFormat("Content-Length: {}\r\n\r\n", size);
  message.reserve(message.size() + size);
  for (const std::string_view piece : pieces) message += piece;
  const std::lock_guard lock(mutex_);
  try {
    writeAll(descriptor_, message, "the output");
  } catch (const Error&) {
    // A client that has gone also closes the input, which ends the server.
  }
}

}  // namespace baton::lsp
