// Reading binary data whose lengths cannot be trusted.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "core/support/error.h"

namespace baton {

/// A cursor over little-endian bytes that `owner` keeps alive. Reading past the end throws `Error`.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::shared_ptr<const void> owner = nullptr)
      : bytes_(bytes), owner_(std::move(owner)) {}

  /// The bytes not yet read.
  std::string_view rest() const { return bytes_; }

  std::string_view take(uint64_t count) {
    if (count > bytes_.size())
      throw Error("it is cut short: {} bytes are needed where {} are left", count, bytes_.size());
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  /// A reader of the next `count` bytes, which this one passes over.
  ByteReader part(uint64_t count) { return ByteReader(take(count), owner_); }

  /// A reader of all that follows the next `count` bytes.
  ByteReader after(uint64_t count) const {
    ByteReader reader = *this;
    reader.take(count);
    return reader;
  }

  /// The address of the next byte, sharing in the ownership of them all.
  std::shared_ptr<const void> shared() const { return {owner_, bytes_.data()}; }

 private:
  std::string_view bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace baton
