#include "core/analysis/static_forms.h"

#include <map>

#include "core/ops/registry.h"

namespace baton {

std::optional<StaticForm> staticFormOf(const Call& call) {
  static const std::map<std::string_view, std::vector<StaticForm::Attribute>> kAttributes = {
      {"dyn.broadcast_to", {{"shape", 1}}},
      {"dyn.expand_dims", {{"axis", 1}}},
      {"dyn.full", {{"shape", 1}}},
      {"dyn.image.resize2d", {{"size", 1}, {"roi", 2}}},
      {"dyn.nn.pad", {{"pad_width", 1}}},
      {"dyn.nn.upsampling", {{"scale_h", 1}, {"scale_w", 2}}},
      {"dyn.nn.upsampling3d", {{"scale_d", 1}, {"scale_h", 2}, {"scale_w", 3}}},
      {"dyn.one_hot", {{"depth", 3}}},
      {"dyn.ones", {{"shape", 0}}},
      {"dyn.reshape", {{"newshape", 1}}},
      {"dyn.sparse_to_dense", {{"output_shape", 3}}},
      {"dyn.squeeze", {{"axis", 1}}},
      {"dyn.strided_slice", {{"begin", 1}, {"end", 2}, {"strides", 3}}},
      {"dyn.tile", {{"reps", 1}}},
      {"dyn.topk", {{"k", 1}}},
      {"dyn.zeros", {{"shape", 0}}},
  };
  const std::string_view name = call.op->name;
  const auto found = kAttributes.find(name);
  if (found == kAttributes.end()) return std::nullopt;
  // The two forms fill in missing bounds differently.
  const auto isLikeBegin = [&](size_t arg) {
    return call.arg(arg)->type().shape() == call.arg(1)->type().shape();
  };
  if (name == "dyn.strided_slice" && !(isLikeBegin(2) && isLikeBegin(3))) return std::nullopt;
  return StaticForm{&op(name.substr(name.find('.') + 1)), found->second};
}

}  // namespace baton
