// The tables of a FlatBuffers file. Each field is verified when it is read, so no schema is compiled in.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

namespace baton::tflite {

/// A field is named by its position in its table's declaration. One that is absent gives its default, or is
/// empty, and so does every field of an absent table. A damaged one throws `Error`.
class Table {
 public:
  Table() = default;
  /// The bytes must outlive every table that is reached from this one.
  static Table rootOf(std::string_view bytes);

  explicit operator bool() const { return start_ != nullptr; }

  template <class Number>
  Number number(int field, Number otherwise = 0) const {
    if (const void* stored = scalar(field, sizeof(Number))) std::memcpy(&otherwise, stored, sizeof(Number));
    return otherwise;
  }
  int64_t integer(int field, int32_t otherwise = 0) const { return number<int32_t>(field, otherwise); }
  /// An enumeration whose values are bytes.
  int choice(int field) const { return number<uint8_t>(field); }
  bool flag(int field, bool otherwise = false) const { return number<uint8_t>(field, otherwise) != 0; }

  /// A string, or a vector of bytes, where it lies in the file.
  std::string_view bytes(int field) const { return elements(field, 1); }
  std::string text(int field) const { return std::string(charged(bytes(field))); }
  template <class Stored, class Number = Stored>
  std::vector<Number> numbers(int field) const {
    const std::string_view stored = charged(elements(field, sizeof(Stored)));
    std::vector<Stored> values(stored.size() / sizeof(Stored));
    if (!stored.empty()) std::memcpy(values.data(), stored.data(), stored.size());
    return {values.begin(), values.end()};
  }
  std::vector<int64_t> integers(int field) const { return numbers<int32_t, int64_t>(field); }

  Table table(int field) const;
  std::vector<Table> tables(int field) const;

  /// Counts memory that is about to be filled from the file. Tables may share what they point to, so a small
  /// file could otherwise stand for any amount.
  void charge(size_t bytes) const;

 private:
  struct File;
  Table(std::shared_ptr<File> file, const uint8_t* start);

  const void* scalar(int field, size_t size) const;
  const uint8_t* target(int field) const;
  std::string_view elements(int field, size_t size) const;
  std::string_view charged(std::string_view bytes) const;

  std::shared_ptr<File> file_;
  const uint8_t* start_ = nullptr;
};

}  // namespace baton::tflite
