// The layouts that TVM's tuners give to weights.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// A layout such as `4i8j2i`: an extent and a name for each axis. Axes of one name are parts of one.
struct NamedAxes {
  Index extents;
  std::vector<std::string> names;
};

NamedAxes parseLayout(OpContext& ctx, std::string_view attr) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr size_t kMaxDigits = 18;
  NamedAxes axes;
  for (std::string_view rest = ctx.text(attr); !rest.empty();) {
    const size_t digits = rest.find_first_not_of(kDigits);
    if (digits == 0 || digits > kMaxDigits) {
      ctx.fail(Fault::InvalidLayout, onAttr(attr), "`{}` must give each axis as an extent and then a name",
               attr);
    }
    const size_t end = std::min(rest.find_first_of(kDigits, digits), rest.size());
    axes.extents.emplace_back(std::stoll(std::string(rest.substr(0, digits))));
    axes.names.emplace_back(rest.substr(digits, end - digits));
    rest.remove_prefix(end);
  }
  return axes;
}

void lower(Lowering& k) {
  const NamedAxes from = parseLayout(k, "src_layout"), to = parseLayout(k, "dst_layout");
  k.tensorOfRank(0, static_cast<int>(from.names.size()));
  k.define([&](const Index& at) {
    Index source(from.names.size(), Scalar(0));
    for (size_t axis = 0; axis < source.size(); ++axis) {
      for (size_t part = 0; part < at.size(); ++part) {
        if (to.names[part] == from.names[axis]) source[axis] = source[axis] * to.extents[part] + at[part];
      }
    }
    return k.arg(0).atOr(source, 0);
  });
}

}  // namespace

void add_schedule_layout_ops(OperatorSet& operators) {
  operators.add({
      .name = "auto_scheduler_layout_transform",
      .doc = "Splits and reorders the axes of a weight as TVM's auto-scheduler chose.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.AutoSchedulerLayoutTransformAttrs",
      .attrs = {{"src_layout", AttrKind::String, kRequired,
                 "The extent and name of each axis, as in `8i16j`."},
                {"dst_layout", AttrKind::String, kRequired,
                 "The same for the result, where names may repeat."}},
      .fusion = Fusion::Injective,
      .relate =
          [](OpContext& ctx) { ctx.result({parseLayout(ctx, "dst_layout").extents, ctx.tensor(0).dtype}); },
      .lower = lower,
  });
  operators.add({
      .name = "meta_schedule_layout_transform",
      .doc = "Rearranges a weight as TVM's meta-scheduler chose. The result's type comes from its `ty=` "
             "comment.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.MetaScheduleLayoutTransformAttrs",
      .attrs = {{"index_map", AttrKind::Any, kRequired, "A TIR function from old indices to new ones."}},
      .relate = [](OpContext& /*ctx*/) { throw RelationPending(); },
  });
}

}  // namespace baton::ops
