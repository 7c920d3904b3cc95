#include "core/ops/nn/older_forms.h"

#include <algorithm>
#include <cctype>

#include "core/ir/make.h"

namespace baton {
namespace {

/// An attribute that has since become an argument.
struct Moved {
  std::string_view attr;
  DType dtype;
  /// What an omitted one stood for; none if it was required.
  AttrValue fallback;
};

struct OlderArity {
  std::vector<std::string_view> names;
  size_t arity;
  std::vector<Moved> moved;
};

const std::vector<OlderArity>& olderArities() {
  const auto real = [](std::string_view attr) { return Moved{attr, kFloat32}; };
  const auto integer = [](std::string_view attr) { return Moved{attr, kInt32}; };
  static const std::vector<OlderArity> kTable{
      {{"nn.pad"}, 1, {{"pad_value", kFloat32, 0}}},
      {{"vision.get_valid_counts"}, 1, {{"score_threshold", kFloat32, 0}}},
      {{"vision.non_max_suppression"}, 4, {{"iou_threshold", kFloat32, 0.5}}},
      {{"vision.non_max_suppression"},
       2,
       {{"indices", kInt32, 0}, {"max_output_size", kInt32, -1}, {"iou_threshold", kFloat32, 0.5}}},
      {{"dyn.image.resize2d"}, 2, {{"roi", kFloat32, 0}}},
      {{"qnn.quantize"}, 1, {real("output_scale"), integer("output_zero_point")}},
      {{"qnn.dequantize"}, 1, {real("input_scale"), integer("input_zero_point")}},
      {{"qnn.requantize"},
       1,
       {real("input_scale"), integer("input_zero_point"), real("output_scale"),
        integer("output_zero_point")}},
      {{"qnn.concatenate"},
       1,
       {real("input_scales"), integer("input_zero_points"), real("output_scale"),
        integer("output_zero_point")}},
      {{"qnn.conv2d", "qnn.dense"},
       2,
       {integer("input_zero_point"), integer("kernel_zero_point"), real("input_scale"),
        real("kernel_scale")}},
      {{"qnn.add", "qnn.mul"},
       2,
       {real("lhs_scale"), integer("lhs_zero_point"), real("rhs_scale"), integer("rhs_zero_point"),
        real("output_scale"), integer("output_zero_point")}},
  };
  return kTable;
}

/// A number as a scalar, a list of them as a tuple, and null for anything else.
Expr argumentFor(const AttrValue& value, DType dtype, SourceRange range) {
  if (value.isNumber()) return makeConstant(Tensor::realScalar(dtype, value.real()), range);
  Exprs fields;
  for (const AttrValue& item : value.items()) {
    if (!item.isNumber()) return {};
    fields.push_back(argumentFor(item, dtype, range));
  }
  return fields.empty() ? Expr() : makeTuple(std::move(fields), range);
}

void moveAttributes(const std::vector<Moved>& moved, Exprs& args, Attrs& attrs, SourceRange range) {
  Exprs added;
  for (const Moved& entry : moved) {
    const AttrValue* written = attrs.find(entry.attr);
    added.push_back(
        argumentFor(written && !written->isNone() ? *written : entry.fallback, entry.dtype, range));
    if (!added.back()) return;
  }
  for (const Moved& entry : moved) attrs = attrs.without(entry.attr);
  args.insert(args.end(), added.begin(), added.end());
}

void rename(Attrs& attrs, std::string_view from, std::string_view to) {
  if (const AttrValue* value = attrs.find(from)) attrs = attrs.with(to, *value).without(from);
}

/// Early importers wrote `NEAREST_NEIGHBOR` and `BILINEAR`.
void lowerMethod(Attrs& attrs) {
  const AttrValue* written = attrs.find("method");
  if (!written) return;
  std::string method = written->text();
  for (char& c : method) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (method != written->text()) attrs = attrs.with("method", method);
}

void upgradeResize(Attrs& attrs) {
  rename(attrs, "bicubic_alpha", "cubic_alpha");
  rename(attrs, "bicubic_exclude", "cubic_exclude");
  if (!attrs.find("rounding_method")) attrs = attrs.with("rounding_method", "");
  if (!attrs.find("align_corners")) return;
  const char* mode = attrs.isSet("align_corners") ? "align_corners" : "asymmetric";
  attrs = attrs.without("align_corners").with("coordinate_transformation_mode", mode);
}

}  // namespace

std::string_view upgradeCall(std::string_view name, Exprs& args, Attrs& attrs, SourceRange range) {
  if (name.find('.') == std::string_view::npos) return name;
  if (name == "image.resize" || name == "dyn.image.resize") {
    name = name.starts_with("dyn.") ? "dyn.image.resize2d" : "image.resize2d";
    upgradeResize(attrs);
  } else if (name == "contrib.adaptive_avg_pool2d" || name == "contrib.adaptive_max_pool2d") {
    name = name.ends_with("avg_pool2d") ? "nn.adaptive_avg_pool2d" : "nn.adaptive_max_pool2d";
  } else if (name == "nn.contrib_conv2d_NCHWc_int8") {
    name = "nn.contrib_conv2d_NCHWc";
  } else if (name == "nn.contrib_conv2d_gemm_weight_transform") {
    rename(attrs, "tile_rows", "tile_N");
    rename(attrs, "tile_cols", "tile_K");
  } else if (name == "qnn.leaky_relu" && args.size() == 3) {
    args = {args[0], args[1], args[2], args[1], args[2]};
  }
  if (name.starts_with("image.") || name.starts_with("nn.upsampling")) lowerMethod(attrs);
  for (const OlderArity& form : olderArities()) {
    if (args.size() == form.arity &&
        std::find(form.names.begin(), form.names.end(), name) != form.names.end())
      moveAttributes(form.moved, args, attrs, range);
  }
  return name;
}

}  // namespace baton
