#include "compiler/schedule/cpu/winograd_filters.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/schedule/cpu/designed_weights.h"

namespace baton::schedule {
namespace {

constexpr int kTaps = 9;
/// A mask of one tap in nine counts as sparse. Weights that were rounded to 8 bits have fewer zeros.
constexpr double kSparseShare = 0.1;
/// A tap that weighs this much less than another is drowned by the other's rounding errors.
constexpr float kMostTapRatio = 256;
/// With inputs limited likewise, no step of the algorithm overflows.
constexpr float kLargestMass = 0x1p32F;
constexpr float kWidestChannelRatio = 0x1p20F;

/// The weights that make one output channel.
struct Filter {
  /// Sums of magnitudes over the input channels.
  std::array<float, kTaps> tapMass{};
  float mass = 0;
  int64_t zeros = 0;
};

class Judge {
 public:
  explicit Judge(const Tensor& taps)
      : weights_(taps.data<float>()),
        panels_(taps.shape()[2]),
        channels_(taps.shape()[3]),
        width_(taps.shape()[4]),
        filters_(panels_ * width_) {}

  FilterVerdict run() {
    measureFilters();
    const std::vector<double> channelMass = measureChannels();
    const int64_t unusedChannels = std::ranges::count(channelMass, 0.0);
    for (int64_t filter = 0; filter < std::ssize(filters_); ++filter) {
      if (const char* objection = objectionTo(filter, unusedChannels)) return {objection};
    }
    const double heaviest = std::ranges::max(channelMass);
    std::vector<double> weights;
    for (const double mass : channelMass)
      weights.push_back(mass > 0 ? std::max(1.0, mass / heaviest * kWidestChannelRatio) : 1);
    return {"", Tensor::ofReals(kFloat32, {channels_}, weights)};
  }

 private:
  /// One weight of each of a panel's filters.
  const float* row(int tap, int64_t panel, int64_t channel) const {
    return weights_ + ((tap * panels_ + panel) * channels_ + channel) * width_;
  }

  void measureFilters() {
    for (int tap = 0; tap < kTaps; ++tap) {
      for (int64_t panel = 0; panel < panels_; ++panel) {
        std::vector<float> mass(width_);
        std::vector<int> zeros(width_);
        for (int64_t channel = 0; channel < channels_; ++channel) {
          const float* weights = row(tap, panel, channel);
          for (int64_t i = 0; i < width_; ++i) {
            mass[i] += std::abs(weights[i]);
            zeros[i] += weights[i] == 0;
          }
        }
        for (int64_t i = 0; i < width_; ++i) {
          Filter& filter = filters_[panel * width_ + i];
          filter.tapMass[tap] = mass[i];
          filter.mass += mass[i];
          filter.zeros += zeros[i];
        }
      }
    }
  }

  /// Each input channel's share of a filter, summed over the filters.
  std::vector<double> measureChannels() const {
    std::vector<double> shares(channels_);
    for (int64_t panel = 0; panel < panels_; ++panel) {
      for (int64_t channel = 0; channel < channels_; ++channel) {
        std::vector<float> mass(width_);
        for (int tap = 0; tap < kTaps; ++tap) {
          const float* weights = row(tap, panel, channel);
          for (int64_t i = 0; i < width_; ++i) mass[i] += std::abs(weights[i]);
        }
        for (int64_t i = 0; i < width_; ++i)
          shares[channel] += mass[i] > 0 ? mass[i] / filters_[panel * width_ + i].mass : 0;
      }
    }
    return shares;
  }

  const char* objectionTo(int64_t index, int64_t unusedChannels) const {
    const Filter& filter = filters_[index];
    // A filter of zeros gives zeros by any algorithm.
    if (filter.mass == 0) return nullptr;
    if (std::isnan(filter.mass) || filter.mass > kLargestMass) return "a filter has huge or NaN weights";

    const auto used = static_cast<double>(kTaps * (channels_ - unusedChannels));
    if (static_cast<double>(filter.zeros - kTaps * unusedChannels) >= kSparseShare * used)
      return "a filter is sparse";
    const auto [lightest, heaviest] = std::ranges::minmax(filter.tapMass);
    if (heaviest > kMostTapRatio * lightest) return "a filter's taps differ too much in size";
    return objectionToCancelling(kTaps * channels_, filter.mass / used, [&](int64_t i) {
      return row(static_cast<int>(i / channels_), index / width_, i % channels_)[index % width_];
    });
  }

  const float* weights_;
  const int64_t panels_, channels_, width_;
  std::vector<Filter> filters_;
};

}  // namespace

FilterVerdict judgeFilters(const Tensor& taps) { return Judge(taps).run(); }

}  // namespace baton::schedule
