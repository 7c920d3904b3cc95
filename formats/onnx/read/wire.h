// Decoding ONNX's protocol buffers. The field numbers are those of onnx.proto.
#pragma once

#include <protozero/pbf_reader.hpp>

#include "core/support/byte_reader.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// A message whose accessors check the wire type of the current field, which protozero only asserts.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, passing over the current one if it was not read.
  bool next();
  uint32_t field() const { return field_; }

  int64_t integer();
  std::string_view bytes();
  /// Text, which must be UTF-8.
  std::string name();
  Message message() { return Message(bytes()); }
  /// These append a repeated field's values, whether it is packed or not.
  void appendIntegers(std::vector<int64_t>& values);
  void appendFloats(std::vector<double>& values);
  void appendDoubles(std::vector<double>& values);

 private:
  bool isPacked() const { return reader_.wire_type() == protozero::pbf_wire_type::length_delimited; }
  void take(protozero::pbf_wire_type wanted);

  protozero::pbf_reader reader_;
  uint32_t field_ = 0;
  bool unread_ = false;
};

/// Decodes tensors, and keeps the files that hold their elements.
class TensorDecoder {
 public:
  TensorDecoder(std::shared_ptr<const void> owner, std::string folder)
      : owner_(std::move(owner)), folder_(std::move(folder)) {}

  StoredTensor dense(Message message);
  StoredTensor sparse(Message message);
  /// Of the external data so far.
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  struct Fields;
  Tensor decode(const Fields& fields);
  ByteReader externalBytes(const std::map<std::string, std::string>& entries);

  std::shared_ptr<const void> owner_;
  std::string folder_;
  std::map<std::string, ByteReader> files_;
  std::vector<std::string> paths_;
};

}  // namespace baton::onnx
