#include "compiler/inspect/difference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/ops/nn/indexing.h"
#include "core/ops/nn/layout.h"

namespace baton {
namespace {

/// Tensors are read in pieces of this many elements, so that a large one is never held in float64.
constexpr int64_t kPieceLength = 4096;

/// A tensor's elements as the real numbers that they stand for.
class Decoder {
 public:
  Decoder(const Tensor& value, const std::optional<Encoding>& encoding, const std::vector<int64_t>& order)
      : elements_(value.transposed(order).contiguous().reshaped({value.size()})),
        encoding_(encoding.value_or(Encoding{{1}, {0}})),
        saturates_(value.dtype() == kFloat16 || (encoding && value.dtype().bits <= 16)),
        least_(ops::lowestFinite(value.dtype()).real()),
        greatest_(value.dtype().isFloat() ? -least_ : loop::highest(value.dtype()).real()),
        run_(value.size()) {
    const auto channels = std::find(order.begin(), order.end(), encoding_.axis);
    if (!encoding_.isPerAxis() || channels == order.end()) return;
    run_ = 1;
    for (auto axis = channels + 1; axis != order.end(); ++axis) run_ *= value.shape()[*axis];
  }

  std::vector<double> read(int64_t start, int64_t count) {
    std::vector<double> reals = elements_.sliced(0, start, count).reals();
    for (int64_t done = 0; done < count;) {
      const int64_t length = std::min(count - done, run_ - (start + done) % run_);
      decode(std::span(reals).subspan(done, length), (start + done) / run_);
      done += length;
    }
    return reals;
  }

  /// Among the elements that were read.
  int64_t saturated() const { return saturated_; }

 private:
  void decode(std::span<double> elements, size_t channel) {
    const double scale = encoding_.scales[channel % encoding_.scales.size()],
                 zero = encoding_.zeros[channel % encoding_.zeros.size()];
    for (double& element : elements) {
      if (saturates_ && (element <= least_ || element >= greatest_) && element != zero) ++saturated_;
      element = scale * (element - zero);
    }
  }

  Tensor elements_;
  Encoding encoding_;
  bool saturates_;
  double least_;
  double greatest_;
  /// How many elements in a row belong to one channel.
  int64_t run_;
  int64_t saturated_ = 0;
};

/// The layout's axes in the order of `letters`, with each one's blocks right after it.
std::vector<int64_t> axesInOrder(const Layout& layout, const std::string& letters) {
  std::vector<int64_t> axes;
  for (const char letter : letters) {
    axes.push_back(layout.find(letter));
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (layout.axes()[axis].letter == letter && layout.axes()[axis].block != 0) axes.push_back(axis);
    }
  }
  return axes;
}

std::vector<int64_t> ownOrder(const Tensor& value) {
  std::vector<int64_t> axes(value.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// An order of each tensor's axes under which their elements correspond.
std::array<std::vector<int64_t>, 2> linedUp(const Tensor& a, const std::string& textA, const Tensor& b,
                                            const std::string& textB) {
  const std::optional<Layout> layoutA = Layout::parse(textA), layoutB = Layout::parse(textB);
  if (textA == textB || !layoutA || !layoutB || layoutA->rank() != a.rank() || layoutB->rank() != b.rank() ||
      !layoutB->hasLetters(layoutA->letters())) {
    return {ownOrder(a), ownOrder(b)};
  }
  return {axesInOrder(*layoutA, layoutA->letters()), axesInOrder(*layoutB, layoutA->letters())};
}

}  // namespace

void Difference::add(const Tensor& a, const Activation& storedA, const Tensor& b, const Activation& storedB) {
  if (a.size() != b.size()) return addMismatch();
  const auto [orderA, orderB] = linedUp(a, storedA.layout, b, storedB.layout);
  Decoder first(a, storedA.encoding, orderA), second(b, storedB.encoding, orderB);
  for (int64_t start = 0; start < a.size(); start += kPieceLength) {
    const int64_t count = std::min(kPieceLength, a.size() - start);
    addReals(first.read(start, count), second.read(start, count));
  }
  count_ += a.size();
  saturatedA_ += first.saturated();
  saturatedB_ += second.saturated();
}

void Difference::addReals(std::span<const double> a, std::span<const double> b) {
  double squaresA = 0, squaresB = 0, products = 0, squaredErrors = 0, greatestError = greatestError_;
  for (size_t i = 0; i < a.size(); ++i) {
    const double x = a[i], y = b[i];
    if (!std::isfinite(x) || !std::isfinite(y)) {
      if (x != y && !(std::isnan(x) && std::isnan(y))) ++nonFinite_;
      continue;
    }
    squaresA += x * x;
    squaresB += y * y;
    products += x * y;
    squaredErrors += (x - y) * (x - y);
    greatestError = std::max(greatestError, std::abs(x - y));
  }
  squaresA_ += squaresA;
  squaresB_ += squaresB;
  products_ += products;
  squaredErrors_ += squaredErrors;
  greatestError_ = greatestError;
}

double Difference::relativeError() const {
  if (mismatches_ > 0 || nonFinite_ > 0) return std::numeric_limits<double>::infinity();
  return squaredErrors_ == 0 ? 0 : std::sqrt(squaredErrors_ / squaresA_);
}

double Difference::cosine() const {
  if (squaresA_ == 0 || squaresB_ == 0) return count_ > 0 && squaresA_ == squaresB_ ? 1 : 0;
  return products_ / (std::sqrt(squaresA_) * std::sqrt(squaresB_));
}

double Difference::saturatedShare() const {
  return count_ == 0 ? 0
                     : static_cast<double>(std::max(saturatedA_, saturatedB_)) / static_cast<double>(count_);
}

std::string Difference::describe(double tolerance) const {
  if (hasMismatch()) return "in size, or in how often it is computed";
  if (nonFinite() > 0) return strFormat("by a NaN or an infinity in {}", counted(nonFinite(), "element"));
  return strFormat("by a relative error of {:.3g}, above {:.3g}", relativeError(), tolerance);
}

}  // namespace baton
