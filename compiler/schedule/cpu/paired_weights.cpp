// The part of paired.h that runs while compiling.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/schedule/cpu/designed_weights.h"
#include "compiler/schedule/cpu/paired.h"

namespace baton::schedule {
namespace {

/// A scaled weight below this is lost when a scaled input is added to it. One trained weight in 200,000 is.
constexpr float kNegligible = 0x1p-18F;
/// With more of them in a run, many ordinary rows would have to take the plain path.
constexpr int kMostNegligible = 4;
/// A row's scale is at most 2^60, and its product with a column's must be finite.
constexpr float kLargestMass = 0x1p60F;
/// The inverses of these scales are finite too.
constexpr float kSmallestScale = 0x1p-120F, kSmallestChannelScale = 0x1p-30F;

float powerOfTwoBelow(double value) { return std::ldexp(1.0F, std::ilogb(value)); }

class WeightScaler {
 public:
  WeightScaler(const Tensor& packed, int64_t parts)
      : source_(packed.data<float>()),
        runs_(packed.shape()[0]),
        length_(packed.shape()[1]),
        width_(packed.shape()[2]),
        parts_(parts),
        scaled_(Tensor::uninitialized(kFloat32, {packed.size()})),
        terms_(Tensor::uninitialized(kFloat32, {runs_, 2, width_})),
        channelScales_(Tensor::zeros(kFloat32, {parts, length_})) {}

  /// Gives the reason if the weights do not suit.
  const char* run() {
    if (!measureChannels()) return "a filter has huge or NaN weights";
    for (int64_t run = 0; run < runs_; ++run) {
      if (const char* objection = scaleRun(run)) return objection;
    }
    return nullptr;
  }

  PairedWeights result() const {
    return {Buffer(scaled_, "packed"), Buffer(terms_, "columns"), Buffer(channelScales_, "scales"),
            negligible_};
  }

 private:
  /// A channel whose weights are small may well have large inputs. One without weights gets the scale 0.
  bool measureChannels() {
    std::vector<float> masses(parts_ * length_ * width_), channels;
    for (int64_t first = 0; first < runs_ * length_ * width_; first += std::ssize(masses)) {
      for (size_t i = 0; i < masses.size(); ++i) masses[i] += std::abs(source_[first + i]);
    }
    for (auto row = masses.begin(); row != masses.end(); row += width_)
      channels.push_back(std::reduce(row, row + width_));
    if (!std::ranges::all_of(channels, [](float mass) { return mass <= kLargestMass; })) return false;
    const float heaviest = std::ranges::max(channels);
    std::ranges::transform(channels, channelScales_.mutableData<float>(), [&](float mass) {
      return mass == 0 ? 0 : powerOfTwoBelow(std::max(mass / heaviest, kSmallestChannelScale));
    });
    return true;
  }

  const char* scaleRun(int64_t run) {
    const float *from = source_ + run * length_ * width_,
                *channelScales = channelScales_.data<float>() + run % parts_ * length_;
    float *to = scaled_.mutableData<float>() + run * length_ * width_,
          *excess = terms_.mutableData<float>() + run * 2 * width_, *scales = excess + width_;
    std::vector<float> largest(width_), mass(width_), plainMass(width_), inverses(width_);
    for (int64_t k = 0; k < length_; ++k) {
      const float inverse = channelScales[k] == 0 ? 0 : 1 / channelScales[k];
      for (int64_t i = 0; i < width_; ++i) {
        const float size = std::abs(to[k * width_ + i] = from[k * width_ + i] * inverse);
        largest[i] = std::max(largest[i], size);
        mass[i] += size;
        plainMass[i] += size * channelScales[k];
      }
    }
    const auto length = static_cast<double>(length_);
    for (int64_t i = 0; i < width_; ++i) {
      // A column of zeros gets the scale 0, and so gives exact zeros.
      scales[i] = 0;
      if (mass[i] == 0) continue;
      const double size = std::sqrt(mass[i] / length * largest[i]);
      if (size > kLargestMass) return "a filter has huge or NaN weights";
      const auto weightAt = [&](int64_t k) { return from[k * width_ + i]; };
      if (const char* objection = objectionToCancelling(length_, plainMass[i] / length, weightAt))
        return objection;
      scales[i] = powerOfTwoBelow(std::max<double>(size, kSmallestScale));
      inverses[i] = 1 / scales[i];
    }

    std::vector<int> negligible(width_);
    for (int64_t k = 0; k < length_; ++k) {
      const float least = channelScales[k] == 0 ? 0 : kNegligible;
      for (int64_t i = 0; i < width_; ++i)
        negligible[i] += std::abs(to[k * width_ + i] *= inverses[i]) < least;
    }
    for (int64_t i = 0; i < width_; ++i)
      negligible_ = std::max(negligible_, mass[i] == 0 ? 0 : negligible[i]);
    sumExcess(to, excess);
    return negligible_ > kMostNegligible ? "a filter is sparse" : nullptr;
  }

  void sumExcess(const float* weights, float* excess) const {
    std::vector<double> sums(width_);
    for (int64_t k = 0; k < length_; ++k) {
      const double sign = excessSign(k, length_);
      if (sign == 0) continue;
      for (int64_t i = 0; i < width_; ++i)
        sums[i] += sign * weights[k * width_ + i] * weights[(k + 1) * width_ + i];
    }
    std::ranges::transform(sums, excess, [](double sum) { return static_cast<float>(sum); });
  }

  const float* source_;
  const int64_t runs_, length_, width_, parts_;
  Tensor scaled_, terms_, channelScales_;
  int negligible_ = 1;
};

}  // namespace

std::optional<PairedWeights> pairWeights(const Tensor& packed, int64_t parts, Remarks& remarks) {
  WeightScaler scaler(packed, parts);
  const char* objection = scaler.run();
  if (!objection) return scaler.result();
  remarks.declined("paired terms", objection);
  return std::nullopt;
}

}  // namespace baton::schedule
