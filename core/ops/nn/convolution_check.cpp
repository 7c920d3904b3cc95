#include "core/ops/attributes.h"
#include "core/ops/nn/convolution.h"

namespace baton::ops {
namespace {

using WeightForm = Convolution::WeightForm;

/// The sizes that a weight of some logical shape stands for.
struct WeightSizes {
  Scalar inputs;
  Scalar outputs;
  Index kernel;
};

WeightSizes sizesOf(const Index& weight, WeightForm form, int64_t groups) {
  switch (form) {
    case WeightForm::Multiplier:
      return {weight[0], weight[0] * weight[1], entriesFrom(weight, 2)};
    case WeightForm::Grouped:
      return {weight[0] * weight[2], weight[0] * weight[1], entriesFrom(weight, 3)};
    case WeightForm::Transposed:
      return {weight[1], weight[0] * groups, entriesFrom(weight, 2)};
    default:
      return {weight[1] * groups, weight[0], entriesFrom(weight, 2)};
  }
}

class Checker {
 public:
  Checker(OpContext& ctx, int weightArg) : ctx_(ctx), weightArg_(weightArg) {}

  Convolution run() {
    readAttributes();
    conv_.data = conv_.dataLayout.shapeOfArg(ctx_, 0);
    const bool described = !channels_.isNull() && !conv_.kernel.empty();
    if (weightArg_ == Convolution::kOpaqueWeight) {
      if (!described)
        ctx_.fail(Fault::InvalidAttribute, onCall(), "`channels` and `kernel_size` are required");
      requireWholeGroups();
    } else if (described && !ctx_.known(weightArg_)) {
      requireWholeGroups();
      ctx_.expect(weightArg_, {conv_.weightLayout.storedShape(describedWeight()), ctx_.tensor(0).dtype});
    } else {
      checkWeight();
    }
    const Index input = entriesFrom(conv_.data, 2);
    conv_.out = concatenated(
        {conv_.data[0], channels_},
        conv_.transposed ? transposedExtents(input) : conv_.window.outputExtents(ctx_, input, conv_.kernel));
    return conv_;
  }

 private:
  int64_t groups() const { return conv_.window.groups; }

  void readAttributes() {
    conv_.window = Window::of(ctx_);
    conv_.transposed = ctx_.op().findAttr("output_padding") != nullptr;
    const std::string spatial = spatialLetters(conv_.window.rank());
    const bool grouped = groups() > 1 && ctx_.text("kernel_layout").find('G') != std::string::npos;
    conv_.form = grouped            ? WeightForm::Grouped
                 : conv_.transposed ? WeightForm::Transposed
                                    : WeightForm::Plain;
    conv_.dataLayout = LayoutView::ofAttr(ctx_, "data_layout", "NC" + spatial);
    conv_.weightLayout = LayoutView::ofAttr(ctx_, "kernel_layout", (grouped ? "GOI" : "OI") + spatial);
    const bool relaid = ctx_.op().findAttr("out_layout") && !ctx_.text("out_layout").empty();
    conv_.outLayout = relaid ? LayoutView::ofAttr(ctx_, "out_layout", "NC" + spatial) : conv_.dataLayout;
    if (!ctx_.isNone("channels")) channels_ = integerFrom(ctx_, "channels", 0);
    if (!ctx_.isNone("kernel_size")) conv_.kernel = extentsAttr(ctx_, "kernel_size", conv_.window.rank());
  }

  Index describedWeight() const {
    const Scalar inputs = conv_.data[1], outputs = channels_;
    switch (conv_.form) {
      case WeightForm::Grouped:
        return concatenated({groups(), outputs / groups(), inputs / groups()}, conv_.kernel);
      case WeightForm::Transposed:
        return concatenated({outputs / groups(), inputs}, conv_.kernel);
      default:
        return concatenated({outputs, inputs / groups()}, conv_.kernel);
    }
  }

  void requireWholeGroups() {
    groupsDividing(ctx_, "groups", conv_.data[1], "input channels");
    groupsDividing(ctx_, "groups", channels_, "output channels");
  }

  /// Whether a weight's extent is `wanted`, rounded up to whole blocks of its layout.
  Scalar covers(const Scalar& given, const Scalar& wanted, char letter) const {
    const int64_t factor = groups() == 1 ? conv_.weightLayout.layout.factor(letter) : 1;
    return given == ceilDiv(wanted, factor) * factor;
  }

  void checkWeight() {
    const Index weight = conv_.weightLayout.shapeOfArg(ctx_, weightArg_);
    if (conv_.form == WeightForm::Plain && groups() > 1 && weight[0].is(groups()) && !channels_.isNull() &&
        !channels_.is(groups()) && !weight[1].is(1) && !(conv_.data[1] == groups()).is(0)) {
      conv_.form = WeightForm::Multiplier;
    }
    if (conv_.form == WeightForm::Grouped)
      requireAgrees(weight[0] == groups(), "groups", weight[0].str(), "groups");
    const WeightSizes sizes = sizesOf(weight, conv_.form, groups());
    checkInputChannels(sizes.inputs);
    if (channels_.isNull()) channels_ = sizes.outputs;
    requireAgrees(covers(sizes.outputs, channels_, 'O'), "channels", sizes.outputs.str(), "output channels");
    if (conv_.kernel.empty()) conv_.kernel = sizes.kernel;
    for (size_t i = 0; i < conv_.kernel.size(); ++i) {
      requireAgrees(sizes.kernel[i] == conv_.kernel[i], "kernel_size", "[" + join(sizes.kernel) + "]",
                    "taps");
      ctx_.require(sizes.kernel[i] > 0, Fault::ShapeMismatch, onArg(weightArg_),
                   "`weight` has an empty kernel");
    }
    requireWholeGroups();
  }

  void checkInputChannels(const Scalar& expected) {
    const Scalar agrees = covers(expected, conv_.data[1], 'I');
    if (agrees.is(1)) return;
    Blame blame = onArg(weightArg_).with(0);
    if (const std::optional<Blame> layouts = blameLayouts()) {
      blame = *layouts;
    } else if (conv_.form == WeightForm::Plain && groups() == 1 && expected.is(1)) {
      blame.help = strFormat("for a depthwise convolution, add `groups={}`", conv_.data[1]);
    }
    ctx_.require(agrees, Fault::ShapeMismatch, blame,
                 "`data` has {} channels (shape {} as {}), but `weight` expects {}{} (shape {} as {})",
                 conv_.data[1], shapeText(ctx_.tensor(0).shape), conv_.dataLayout.layout, expected,
                 groups() > 1 ? strFormat(" in {} groups", groups()) : "",
                 shapeText(ctx_.tensor(weightArg_).shape), conv_.weightLayout.layout);
  }

  void requireAgrees(const Scalar& agrees, std::string_view attr, const std::string& actual,
                     std::string_view noun) {
    if (agrees.is(1)) return;
    Blame blame = onAttr(attr).with(weightArg_);
    if (actual.find('?') == std::string::npos)
      blame = blame.helping(strFormat("if the weight is right, write `{}={}`", attr, actual), actual);
    ctx_.require(agrees, Fault::ShapeMismatch, blameLayouts().value_or(blame),
                 "`{}` is {}, but `weight` has {} {} (shape {} as {})", attr, ctx_.attr(attr), actual, noun,
                 shapeText(ctx_.tensor(weightArg_).shape), conv_.weightLayout.layout);
  }

  /// Whether the arguments and attributes would all agree under these layouts.
  bool fits(const Layout& dataLayout, const Layout& weightLayout) {
    const Index data = dataLayout.logicalShape(ctx_.tensor(0).shape, conv_.dataLayout.order);
    const WeightSizes sizes =
        sizesOf(weightLayout.logicalShape(ctx_.tensor(weightArg_).shape, conv_.weightLayout.order),
                conv_.form, groups());
    return (sizes.inputs == data[1]).is(1) &&
           (ctx_.isNone("channels") || sizes.outputs.is(ctx_.integer("channels"))) &&
           (ctx_.isNone("kernel_size") || same(sizes.kernel, loop::toIndex(ctx_.integers("kernel_size"))));
  }

  /// Finds common layouts that would mend the call, changing as few as possible.
  std::optional<Blame> blameLayouts() {
    const Layout &data = conv_.dataLayout.layout, &weight = conv_.weightLayout.layout;
    if (data.isBlocked() || weight.isBlocked() || conv_.form == WeightForm::Grouped) return std::nullopt;
    const std::string spatial = spatialLetters(conv_.window.rank());
    const auto parsed = [](const std::string& text) { return Layout::parse(text).value_or(Layout()); };
    const Layout other = parsed(data.find('C') == 1 ? "N" + spatial + "C" : "NC" + spatial);
    const Blame onData = onArg(0).with(weightArg_);
    const std::string dataHelp = strFormat("`data` looks like {0}: write `data_layout=\"{0}\"`", other);
    if (fits(other, weight)) return onData.helping(dataHelp);
    for (const Layout* dataLayout : {&data, &other}) {
      for (const std::string& name : {spatial + "IO", "OI" + spatial, "O" + spatial + "I", spatial + "OI"}) {
        // Without `kernel_size`, too many layouts fit by chance to suggest one alone.
        if (!fits(*dataLayout, parsed(name)) || (dataLayout == &data && ctx_.isNone("kernel_size"))) continue;
        if (dataLayout == &other)
          return onData.helping(strFormat("{}, with `kernel_layout=\"{}\"`", dataHelp, name));
        return onArg(weightArg_)
            .with(0)
            .helping(strFormat("`weight` looks like {0}: write `kernel_layout=\"{0}\"`", name));
      }
    }
    return std::nullopt;
  }

  Index transposedExtents(const Index& input) {
    std::vector<int64_t> extra = integersFrom(ctx_, "output_padding", 0);
    if (input.size() == 1 && extra.size() == 2) extra.pop_back();
    requireCount("output_padding", extra.size(), conv_.window.rank());
    Index extents;
    for (size_t i = 0; i < input.size(); ++i) {
      const WindowAxis& axis = conv_.window.axes[i];
      const Scalar full = (input[i] - 1) * axis.stride + axis.span(conv_.kernel[i]) + extra[i];
      extents.push_back(full - (axis.before + axis.after));
      ctx_.require(extents[i] >= 0, Fault::InvalidAttribute, onAttr("padding").with(0),
                   "`padding` crops {} from a result whose extent is only {}", axis.before + axis.after,
                   full);
    }
    return extents;
  }

  OpContext& ctx_;
  int weightArg_;
  Convolution conv_;
  /// The output channels; null until an attribute or the weight gives them.
  Scalar channels_;
};

}  // namespace

Convolution Convolution::check(OpContext& ctx, int weightArg) { return Checker(ctx, weightArg).run(); }

TensorInfo Convolution::result(OpContext& ctx) const { return {outLayout.storedShape(out), outDtype(ctx)}; }

void relateConvolution(OpContext& ctx) { ctx.result(Convolution::check(ctx).result(ctx)); }

std::vector<AttrSpec> convolutionSpecs(int rank, bool transposed) {
  std::vector<AttrSpec> specs = joinedSpecs(
      windowSpecs(rank),
      {
          {"groups", AttrKind::Int, 1,
           "Number of equal groups of channels; an output channel sees only its own group's inputs."},
          {"channels", AttrKind::Int, kNone, "Number of output channels; taken from the weight if omitted."},
          {"kernel_size", AttrKind::Ints, kNone,
           "Taps on each spatial axis; taken from the weight if omitted."},
          layoutSpec(rank, "data_layout"),
          {"kernel_layout", AttrKind::String, (transposed ? "IO" : "OI") + spatialLetters(rank),
           "Order of the weight's axes: `O` is the output channels and `I` the input channels."},
          {"out_layout", AttrKind::String, "", "Order of the result's axes; that of the data if empty."},
          outDtypeSpec(),
      });
  if (transposed) {
    specs[1].doc =
        "Border cropped from the result: one number for all sides, one for each axis, or every "
        "axis's start and then every axis's end.";
    specs.push_back({"output_padding", AttrKind::Ints, repeated(rank, 0),
                     "Extra length at the end of each spatial axis of the result."});
  } else if (rank == 1) {
    specs[1].fallback = repeated(2, 0);
  }
  return specs;
}

}  // namespace baton::ops
