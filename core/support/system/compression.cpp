#include "core/support/system/compression.h"

#include <zlib.h>

#include <algorithm>
#include <new>

namespace baton {

uint32_t crc32Of(std::string_view bytes, uint32_t before) {
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

bool inflateInto(std::string_view packed, std::span<char> unpacked) {
  // zlib counts the bytes of one step in 32 bits.
  constexpr uint64_t kStep = 1 << 30;
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.next_out = reinterpret_cast<Bytef*>(unpacked.data());
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min<uint64_t>(kStep, packed.size() - stream.total_in);
    stream.avail_out = std::min<uint64_t>(kStep, unpacked.size() - stream.total_out);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  const bool isWhole = status == Z_STREAM_END && stream.total_out == unpacked.size();
  inflateEnd(&stream);
  return isWhole;
}

}  // namespace baton
