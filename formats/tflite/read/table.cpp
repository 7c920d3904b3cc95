#include "formats/tflite/read/table.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>

#include "core/support/error.h"

namespace baton::tflite {

struct Table::File {
  const uint8_t* bytes;
  flatbuffers::Verifier verifier;
  size_t budget;

  void require(bool isSound, const void* place) const {
    if (!isSound) throw Error("the file is damaged or cut short near byte {}", offsetOf(place));
  }
  size_t offsetOf(const void* place) const { return static_cast<const uint8_t*>(place) - bytes; }
  const uint8_t* follow(const uint8_t* place) const {
    const flatbuffers::uoffset_t distance = verifier.VerifyOffset(offsetOf(place));
    require(distance != 0, place);
    return place + distance;
  }
};

Table::Table(std::shared_ptr<File> file, const uint8_t* start) : file_(std::move(file)), start_(start) {
  file_->require(file_->verifier.VerifyTableStart(start) && file_->verifier.EndTable(), start);
}

Table Table::rootOf(std::string_view bytes) {
  // Sparse weights and packed ones grow when they are read, but not by this much.
  constexpr size_t kMostGrowth = 256, kAllowance = 1 << 24;
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  // In a larger file the tables come first, and the weights follow them.
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  const auto file = std::make_shared<File>(start, flatbuffers::Verifier(start, size, 1, UINT32_MAX),
                                           bytes.size() * kMostGrowth + kAllowance);
  return {file, file->follow(start)};
}

const void* Table::scalar(int field, size_t size) const {
  if (!start_) return nullptr;
  const auto* table = reinterpret_cast<const flatbuffers::Table*>(start_);
  const flatbuffers::voffset_t offset = table->GetOptionalFieldOffset(flatbuffers::FieldIndexToOffset(field));
  if (offset == 0) return nullptr;
  file_->require(file_->verifier.VerifyFieldStruct(start_, offset, size, 1), start_);
  return start_ + offset;
}

const uint8_t* Table::target(int field) const {
  const void* place = scalar(field, sizeof(flatbuffers::uoffset_t));
  return place ? file_->follow(static_cast<const uint8_t*>(place)) : nullptr;
}

std::string_view Table::elements(int field, size_t size) const {
  const uint8_t* vector = target(field);
  if (!vector) return {};
  file_->require(file_->verifier.VerifyVectorOrString(vector, size), vector);
  return {reinterpret_cast<const char*>(vector) + sizeof(flatbuffers::uoffset_t),
          flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * size};
}

void Table::charge(size_t bytes) const {
  if (bytes > file_->budget) throw Error("the file stands for far more than it holds");
  file_->budget -= bytes;
}

std::string_view Table::charged(std::string_view bytes) const {
  if (!bytes.empty()) charge(bytes.size());
  return bytes;
}

Table Table::table(int field) const {
  const uint8_t* start = target(field);
  return start ? Table(file_, start) : Table();
}

std::vector<Table> Table::tables(int field) const {
  // About what is made of a tensor or an operator.
  constexpr size_t kBytesOfTable = 256;
  const std::string_view offsets = elements(field, sizeof(flatbuffers::uoffset_t));
  std::vector<Table> found;
  for (size_t at = 0; at < offsets.size(); at += sizeof(flatbuffers::uoffset_t)) {
    charge(kBytesOfTable);
    found.push_back({file_, file_->follow(reinterpret_cast<const uint8_t*>(offsets.data()) + at)});
  }
  return found;
}

}  // namespace baton::tflite
