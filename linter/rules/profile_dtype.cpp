#include <algorithm>

#include "linter/layers.h"
#include "project/profile.h"

namespace baton::rules {
namespace {

std::optional<DType> dtypeOutside(const std::vector<DType>& allowed, Type type) {
  if (!type) return std::nullopt;
  for (const Type tensor : flattenTuple(type)) {
    if (tensor.isTensor() && std::ranges::find(allowed, tensor.dtype()) == allowed.end())
      return tensor.dtype();
  }
  return std::nullopt;
}

/// Scales, zero points, scalars and shapes set an accelerator up, and are no data that it computes on.
bool isSetting(const Call& call, size_t position, const Layers& layers) {
  const std::string_view name = position < call.op->args.size() ? call.op->args[position].name : "";
  const Type type = call.arg(position)->type();
  const bool isShape = type.isTensor() && type.rank() == 1 && type.dtype() == kInt64;
  return name.find("_scale") != std::string_view::npos || name.find("zero_point") != std::string_view::npos ||
         (type.isTensor() && (type.rank() == 0 || isShape) && layers.isWeight(*call.arg(position)));
}

/// "reads float32", or empty if the call fits.
std::string misfitOf(const Call& call, const Layers& layers, const std::vector<DType>& allowed) {
  for (size_t i = 0; i < call.args().size(); ++i) {
    const std::optional<DType> dtype = dtypeOutside(allowed, call.arg(i)->type());
    if (dtype && !isSetting(call, i, layers)) return "reads " + dtype->str();
  }
  const std::optional<DType> dtype = dtypeOutside(allowed, call.type());
  return dtype ? "gives " + dtype->str() : "";
}

void check(LintContext& ctx) {
  const Profile* profile = ctx.program.config->profile.get();
  if (!profile || !profile->dtypes) return;
  Layers layers(ctx);
  PointerSet reportedNodes;
  for (const Layers::Layer& layer : layers.judgedBy(*profile)) {
    const std::string misfit = misfitOf(*layer.call, layers, *profile->dtypes);
    if (misfit.empty() || (layer.node && !reportedNodes.insert(layer.node))) continue;
    ctx.report(ctx.head(*layer.call), "{} {}, which is not among the profile's dtypes", layer, misfit)
        .help("the profile allows " + (profile->dtypes->empty() ? "none" : join(*profile->dtypes)));
  }
}

}  // namespace

Rule profile_dtype_rule() {
  return {
      .name = "profile-dtype",
      .group = RuleGroup::Profile,
      .summary = "A layer reads or gives a dtype that the profile does not list.",
      .why =
          "The accelerator has no arithmetic for it. Scales, zero points, constant scalars and constant "
          "shapes do not count.",
      .bad = R"(def @main(%x: Tensor[(1, 8), int32]) {
  qnn.requantize(%x, 0.5f, 0, 1f, 0, out_dtype="int16")
})",
      .good = R"(def @main(%x: Tensor[(1, 8), int32]) {
  qnn.requantize(%x, 0.5f, 0, 1f, 0, out_dtype="int8")
})",
      .config = R"([profile]
dtypes = ["int8", "int32"])",
      .check = check,
  };
}

}  // namespace baton::rules
