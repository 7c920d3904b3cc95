#include "linter/float_census.h"

#include <cstring>
#include <filesystem>

#include "core/support/error.h"
#include "core/support/system/files.h"
#include "project/model_files.h"

namespace baton {
namespace {

/// Works on the bits, which serves every format and alignment.
template <class Bits>
FloatCensus count(const Tensor& tensor, Bits infinity) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  FloatCensus census;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    Bits bits;
    std::memcpy(&bits, tensor.data() + i * sizeof(Bits), sizeof(Bits));
    if ((bits & infinity) != infinity) continue;
    ++(bits == infinity             ? census.positiveInfinities
       : bits == (infinity | kSign) ? census.negativeInfinities
                                    : census.nans);
  }
  return census;
}

FloatCensus count(const Tensor& tensor) {
  if (!tensor.dtype().isFloat() || !tensor.dtype().isComputable()) return {};
  if (tensor.dtype() == kFloat64) return count<uint64_t>(tensor.contiguous(), 0x7FF0000000000000);
  if (tensor.dtype() == kFloat32) return count<uint32_t>(tensor.contiguous(), 0x7F800000);
  return count<uint16_t>(tensor.contiguous(), tensor.dtype() == kFloat16 ? 0x7C00 : 0x7F80);
}

}  // namespace

FloatCensus censusOf(const std::shared_ptr<const ConstantData>& constant) {
  thread_local std::map<std::weak_ptr<const ConstantData>, FloatCensus, std::owner_less<>> known;
  thread_local size_t sizeAfterSweep = 0;
  if (const auto found = known.find(constant); found != known.end()) return found->second;
  if (known.size() > 2 * sizeAfterSweep) {
    std::erase_if(known, [](const auto& entry) { return entry.first.expired(); });
    sizeAfterSweep = known.size();
  }
  const FloatCensus census = count(constant->valueInPassing());
  return known[constant] = census;
}

std::map<std::string, FloatCensus> nonFiniteTensorsIn(const std::string& path) {
  struct Scanned {
    std::filesystem::file_time_type written;
    std::map<std::string, FloatCensus> faulty;
  };
  thread_local std::map<std::string, Scanned> known;
  std::error_code missing;
  const auto written = std::filesystem::last_write_time(path, missing);
  if (missing) return {};
  const auto [entry, isNew] = known.try_emplace(path);
  Scanned& scanned = entry->second;
  if (!isNew && scanned.written == written) return scanned.faulty;
  scanned = {written, {}};
  try {
    for (const auto& [key, tensor] : readWeightsFile(path)) {
      if (const FloatCensus census = count(tensor); !census.allFinite()) scanned.faulty[key] = census;
    }
  } catch (const Error&) {
    return {};
  }
  return scanned.faulty;
}

}  // namespace baton
