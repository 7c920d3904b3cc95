// Decoding protocol buffers.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string>
#include <utility>
#include <vector>

namespace baton::onnx {

/// A message whose accessors check the wire type of the current field, which protozero only asserts.
class Message {
 public:
  explicit Message(std::string_view bytes) : whole_(bytes), reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field. One that was not read goes into the rest.
  bool next();
  uint32_t field() const { return field_; }
  std::string_view whole() const { return whole_; }
  /// The fields so far that were not read, or were kept, as they are encoded.
  std::string takeRest() { return std::move(rest_); }
  /// Puts the current field into the rest even though it was read.
  void keep() { keeps_ = true; }
  /// The current field with its tag.
  std::string_view encoded();

  int64_t integer();
  std::string_view bytes();
  /// Text, which must be UTF-8.
  std::string name();
  /// The same for a field that is written only if it is not empty, so an empty one is kept.
  std::string optionalName();
  Message message() { return Message(bytes()); }
  /// A message of a key and a value.
  std::pair<std::string, std::string> entry();
  /// These append a repeated field's values, whether it is packed or not.
  void appendIntegers(std::vector<int64_t>& values);
  void appendFloats(std::vector<double>& values);
  /// The bytes of a repeated field of floats or doubles, whether it is packed or not.
  std::string_view fixedWidthBytes(size_t width);

 private:
  bool isPacked() const { return reader_.wire_type() == protozero::pbf_wire_type::length_delimited; }
  void take(protozero::pbf_wire_type wanted);
  std::string_view sinceTag() const { return {start_, reader_.data().data()}; }

  std::string_view whole_;
  protozero::pbf_reader reader_;
  const char* start_ = nullptr;
  std::string rest_;
  uint32_t field_ = 0;
  bool unread_ = false;
  bool keeps_ = false;
};

}  // namespace baton::onnx
