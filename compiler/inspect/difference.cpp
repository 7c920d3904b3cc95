#include "compiler/inspect/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ops/nn/indexing.h"
#include "core/ops/nn/layout.h"

namespace baton {
namespace {

struct Decoded {
  /// In float64.
  Tensor reals;
  int64_t saturated = 0;
};

Decoded decode(const Tensor& value, const std::optional<Encoding>& encoding) {
  const DType dtype = value.dtype();
  const bool saturates = dtype == kFloat16 || (encoding && dtype.bits <= 16);
  const double least = ops::lowestFinite(dtype).real(),
               greatest = dtype.isFloat() ? -least : loop::highest(dtype).real();
  const Encoding used = encoding.value_or(Encoding{{1}, {0}});
  const int64_t run = used.isPerAxis() && used.axis < value.rank()
                          ? elementCount(std::span(value.shape()).subspan(used.axis + 1)).value_or(1)
                          : value.size();
  Decoded decoded;
  const auto reals = std::make_shared<std::vector<double>>(value.reals());
  for (int64_t start = 0; start < value.size(); start += run) {
    const size_t channel = start / run;
    const double scale = used.scales[channel % used.scales.size()],
                 zero = used.zeros[channel % used.zeros.size()];
    for (double& element : std::span(*reals).subspan(start, run)) {
      if (saturates && (element <= least || element >= greatest) && element != zero) ++decoded.saturated;
      element = scale * (element - zero);
    }
  }
  decoded.reals = Tensor(kFloat64, value.shape(), std::shared_ptr<const void>(reals, reals->data()));
  return decoded;
}

/// The tensor with its axes in the order of `letters`, and each one's blocks right after it.
Tensor inOrder(const Tensor& value, const Layout& layout, const std::string& letters) {
  std::vector<int64_t> axes;
  for (const char letter : letters) {
    axes.push_back(layout.find(letter));
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (layout.axes()[axis].letter == letter && layout.axes()[axis].block != 0) axes.push_back(axis);
    }
  }
  return value.transposed(axes);
}

void lineUp(Tensor& a, const std::string& textA, Tensor& b, const std::string& textB) {
  const std::optional<Layout> layoutA = Layout::parse(textA), layoutB = Layout::parse(textB);
  if (textA == textB || !layoutA || !layoutB || layoutA->rank() != a.rank() || layoutB->rank() != b.rank() ||
      !layoutB->hasLetters(layoutA->letters())) {
    return;
  }
  a = inOrder(a, *layoutA, layoutA->letters());
  b = inOrder(b, *layoutB, layoutA->letters());
}

}  // namespace

void Difference::add(const Tensor& a, const Activation& storedA, const Tensor& b, const Activation& storedB) {
  if (a.size() != b.size()) return addMismatch();
  Decoded first = decode(a, storedA.encoding), second = decode(b, storedB.encoding);
  lineUp(first.reals, storedA.layout, second.reals, storedB.layout);
  const Tensor left = first.reals.contiguous(), right = second.reals.contiguous();
  count_ += a.size();
  saturatedA_ += first.saturated;
  saturatedB_ += second.saturated;
  for (int64_t i = 0; i < a.size(); ++i) {
    const double x = left.data<double>()[i], y = right.data<double>()[i];
    if (!std::isfinite(x) || !std::isfinite(y)) {
      if (x != y && !(std::isnan(x) && std::isnan(y))) ++nonFinite_;
      continue;
    }
    squaresA_ += x * x;
    squaresB_ += y * y;
    products_ += x * y;
    squaredErrors_ += (x - y) * (x - y);
    greatestError_ = std::max(greatestError_, std::abs(x - y));
  }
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

}  // namespace baton
