#include "formats/onnx/read/wire.h"

#include "core/syntax/lexical.h"

namespace baton::onnx {

using WireType = protozero::pbf_wire_type;

bool Message::next() {
  if (unread_) reader_.skip();
  unread_ = reader_.next();
  field_ = reader_.tag();
  return unread_;
}

void Message::take(WireType wanted) {
  if (reader_.wire_type() != wanted) throw protozero::unknown_pbf_wire_type_exception();
  unread_ = false;
}

int64_t Message::integer() {
  take(WireType::varint);
  return reader_.get_int64();
}

std::string_view Message::bytes() {
  take(WireType::length_delimited);
  const protozero::data_view view = reader_.get_view();
  return {view.data(), view.size()};
}

std::string Message::name() {
  const std::string_view text = bytes();
  if (findEncodingFault(text)) throw Error("it is damaged: a name in it is not UTF-8");
  return std::string(text);
}

void Message::appendIntegers(std::vector<int64_t>& values) {
  if (!isPacked()) return values.push_back(integer());
  take(WireType::length_delimited);
  for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
}

void Message::appendFloats(std::vector<double>& values) {
  take(isPacked() ? WireType::length_delimited : WireType::fixed32);
  if (!isPacked()) return values.push_back(reader_.get_float());
  for (const float value : reader_.get_packed_float()) values.push_back(value);
}

void Message::appendDoubles(std::vector<double>& values) {
  take(isPacked() ? WireType::length_delimited : WireType::fixed64);
  if (!isPacked()) return values.push_back(reader_.get_double());
  for (const double value : reader_.get_packed_double()) values.push_back(value);
}

}  // namespace baton::onnx
