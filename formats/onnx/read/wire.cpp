#include "formats/onnx/read/wire.h"

#include "core/syntax/lexical.h"
#include "formats/onnx/read/fields.h"

namespace baton::onnx {

using WireType = protozero::pbf_wire_type;

bool Message::next() {
  if (unread_) reader_.skip();
  if (unread_ || std::exchange(keeps_, false)) rest_ += sinceTag();
  start_ = reader_.data().data();
  unread_ = reader_.next();
  field_ = reader_.tag();
  return unread_;
}

std::string_view Message::encoded() {
  if (std::exchange(unread_, false)) reader_.skip();
  return sinceTag();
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

std::string Message::optionalName() {
  std::string text = name();
  if (text.empty()) keep();
  return text;
}

std::pair<std::string, std::string> Message::entry() {
  std::pair<std::string, std::string> found;
  for (Message pair = message(); pair.next();) {
    if (pair.field() == fields::entry::kKey) found.first = pair.bytes();
    if (pair.field() == fields::entry::kValue) found.second = pair.bytes();
  }
  return found;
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

std::string_view Message::fixedWidthBytes(size_t width) {
  if (isPacked()) return bytes();
  take(width == sizeof(float) ? WireType::fixed32 : WireType::fixed64);
  reader_.skip();
  return sinceTag().substr(sinceTag().size() - width);
}

}  // namespace baton::onnx
