#include <algorithm>

#include "core/ops/nn/convolution.h"

namespace baton::ops {
namespace {

/// A buffer without blocks, so that logical indices reach it by a permutation alone.
struct Operand {
  Buffer buffer;
  LayoutView view;

  Scalar at(const Index& logical) const { return buffer.at(view.storedIndex(logical)); }
  Scalar atOr(const Index& logical, const Scalar& outside) const {
    return buffer.atOr(view.storedIndex(logical), outside);
  }
};

LayoutView plainView(const std::string& order) { return {Layout::parse(order).value_or(Layout()), order}; }

Operand unblocked(Lowering& k, const Buffer& buffer, const LayoutView& view) {
  if (!view.layout.isBlocked()) return {buffer, view};
  const auto element = [&](const Index& at) { return buffer.at(view.storedIndex(at)); };
  return {k.compute(view.logicalShape(buffer.shape()), element, "unblocked"), plainView(view.order)};
}

class ConvolutionBuilder {
 public:
  ConvolutionBuilder(Lowering& k, const Factors& factors)
      : k_(k),
        factors_(factors),
        conv_(Convolution::check(k)),
        data_(unblocked(k, k.arg(0), conv_.dataLayout)),
        weight_(unblocked(k, k.arg(1), conv_.weightLayout)) {}

  void build() {
    const auto& axes = conv_.window.axes;
    const bool strided =
        std::any_of(axes.begin(), axes.end(), [](const auto& axis) { return axis.stride > 1; });
    if (conv_.transposed && strided) return buildFromColumns();
    conv_.define(k_, [&](const Index& at) { return element(at); });
  }

 private:
  Scalar weightFactor(const Scalar& output, const Scalar& member, const Index& tap) const {
    const bool byGroup = factors_.weightZero && factors_.weightZero.size().is(conv_.window.groups);
    return factors_.weight(weight_.at(conv_.weightIndex(output, member, tap)),
                           byGroup ? output / conv_.outputsPerGroup() : output);
  }

  /// With a stride of 1, a transposed convolution is a plain one whose kernel is read backwards.
  Scalar element(const Index& at) const {
    const Window& window = conv_.window;
    const int rank = window.rank();
    return sum(concatenated(conv_.kernel, {conv_.inputsPerGroup()}), [&](const Index& r) {
      Index tap = entries(r, 0, rank), source = window.sources(entriesFrom(at, 2), tap);
      for (int i = 0; i < rank && conv_.transposed; ++i) {
        const WindowAxis& axis = window.axes[i];
        source[i] = at[2 + i] + tap[i] * axis.dilation - (axis.span(conv_.kernel[i]) - 1 - axis.before);
        tap[i] = conv_.kernel[i] - 1 - tap[i];
      }
      const Index input = concatenated({at[0], conv_.inputChannel(at[1], r[rank])}, source);
      const bool padded = window.isPadded() || conv_.transposed;
      return factors_.data(padded ? data_.atOr(input, factors_.padding()) : data_.at(input)) *
             weightFactor(at[1], r[rank], tap);
    });
  }

  /// Multiplies every input position by every tap in one matrix product, then adds up those that meet.
  void buildFromColumns() {
    const int rank = conv_.window.rank();
    const Index input = entriesFrom(conv_.data, 2);
    // The channels come last, so that both steps run along them.
    const auto placeOf = [](const Scalar& image, const Index& source, const Index& tap,
                            const Scalar& channel) {
      return concatenated(concatenated({image}, source), concatenated(tap, {channel}));
    };
    const Buffer columns = k_.compute(
        placeOf(conv_.out[0], input, conv_.kernel, conv_.out[1]),
        [&](const Index& at) {
          return sum({conv_.inputsPerGroup()}, [&](const Index& r) {
            const Index source =
                concatenated({at[0], conv_.inputChannel(at.back(), r[0])}, entries(at, 1, 1 + rank));
            return factors_.data(data_.at(source)) *
                   weightFactor(at.back(), r[0], entries(at, 1 + rank, 1 + 2 * rank));
          });
        },
        "columns");
    conv_.define(k_, [&](const Index& at) {
      return conv_.window.sumOverReaders(entriesFrom(at, 2), input, conv_.kernel,
                                         [&](const Index& source, const Index& tap) {
                                           return columns.at(placeOf(at[0], source, tap, at[1]));
                                         });
    });
  }

  Lowering& k_;
  const Factors& factors_;
  Convolution conv_;
  Operand data_;
  Operand weight_;
};

}  // namespace

void Convolution::define(Lowering& k, loop::IndexFn element) const {
  if (outLayout.layout.isBlocked()) {
    const Buffer plain = k.compute(out, element, "plain");
    outLayout.define(k, [&](const Index& at) { return plain.atOr(at, 0); });
  } else {
    outLayout.define(k, element);
  }
}

Scalar Convolution::inputChannel(const Scalar& output, const Scalar& member) const {
  return window.groups == 1 ? member : output / outputsPerGroup() * inputsPerGroup() + member;
}

Index Convolution::weightIndex(const Scalar& output, const Scalar& member, const Index& tap) const {
  if (window.groups == 1 || form == WeightForm::Plain) return concatenated({output, member}, tap);
  const Scalar group = output / outputsPerGroup(), inGroup = output % outputsPerGroup();
  if (form == WeightForm::Multiplier) return concatenated({group, inGroup}, tap);
  if (form == WeightForm::Grouped) return concatenated({group, inGroup, member}, tap);
  return concatenated({inGroup, inputChannel(output, member)}, tap);
}

void lowerConvolution(Lowering& k, const Factors& factors) { ConvolutionBuilder(k, factors).build(); }

}  // namespace baton::ops
