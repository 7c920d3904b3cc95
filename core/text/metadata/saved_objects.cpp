#include "core/text/metadata/saved_objects.h"

#include <algorithm>
#include <set>

#include "core/ir/extent.h"
#include "core/ir/literals.h"
#include "core/ir/operator.h"
#include "core/support/error.h"
#include "core/support/from_chars.h"
#include "core/syntax/lexical.h"
#include "core/text/metadata/stored_tensor.h"

namespace baton {
namespace {

template <class Number>
std::optional<Number> numberIn(std::string_view text) {
  Number value{};
  const auto [stop, error] = fromChars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

template <class Number>
Number requireNumber(std::string_view text) {
  if (const std::optional<Number> value = numberIn<Number>(text)) return *value;
  throw Error("{} is not a number", quote(text.substr(0, 30)));
}

bool isVariable(const MetadataGraph::Node& node) {
  return node.typeKey == "tir.Var" || node.typeKey == "tir.SizeVar" || node.typeKey == "Variable";
}

/// Whether digits in this field of one of TVM's classes are the index of a node rather than a number.
bool holdsObject(std::string_view typeKey, std::string_view field) {
  // clang-format off
  static const std::set<std::string_view> kObjects = {
      "__dict__", "assert_shape", "attrs", "auto_scheduler_rewritten_layout", "axes", "batch_axis",
      "batch_dims", "begin", "block_shape", "channels", "const_shape", "crop_size", "crops", "data_layout",
      "debug_func", "dilation", "dilations", "dst_virtual_device", "end", "equation", "exclusive",
      "features", "host", "index_map", "index_rank", "indices_or_sections", "inverse", "is_input", "k",
      "kernel_layout", "kernel_size", "keys", "kind", "layout", "lhs_end", "memory_scope",
      "meta_schedule_original_shape", "metadata", "method", "mode", "name", "name_hint", "newshape",
      "num_samples", "offsets", "out_layout", "out_shape", "output_padding", "output_shape", "output_size",
      "pad_mode", "pad_width", "padding", "padding_mode", "paddings", "pool_size", "pooled_size", "ratios",
      "reduction", "repeats", "reps", "rhs_end", "roi", "scales", "seq_axis", "shape", "size", "sizes",
      "slice_mode", "src_virtual_device", "start", "step", "steps", "stop", "stride", "strides", "tag",
      "target", "target_shape", "units", "variances", "virtual_device", "weight_layout", "window_shape"};
  static const std::set<std::string_view> kExceptions = {
      "ArgReduceAttrs.axis", "GatherAttrs.axis", "L2NormalizeAttrs.axis", "ReduceAttrs.axis",
      "RepeatAttrs.axis", "ReverseAttrs.axis", "ScanopAttrs.axis", "ScatterAttrs.axis",
      "ScatterAddAttrs.axis", "ScatterElementsAttrs.axis", "SqueezeAttrs.axis", "StackAttrs.axis",
      "TakeAttrs.axis", "VarianceAttrs.axis", "GetValidCountsAttrs.score_threshold",
      "CorrelationAttrs.kernel_size", "LRNAttrs.size", "MetaRefAttrs.node_type_key",
      "SimulatedQuantizeAttrs.kind"};
  // clang-format on
  return kObjects.contains(field) !=
         kExceptions.contains(strFormat("{}.{}", typeKey.substr(typeKey.rfind('.') + 1), field));
}

}  // namespace

/// Converts one entry. Shared nodes are copied, so its size is limited as well as its depth.
class SavedObjects::ValueReader {
 public:
  explicit ValueReader(const SavedObjects& objects) : objects_(objects) {}

  std::optional<AttrValue> read(const Node& node, int depth) {
    if (depth > kMaxDepth || ++count_ > kMaxCount)
      throw Error("it holds itself, or is too large for an attribute");
    const std::string& key = node.typeKey;
    if (key.empty()) return AttrValue();
    if (key == "runtime.String" || key == "Op") return node.repr;
    if (key == "runtime.BoxInt") return requireNumber<int64_t>(node.repr);
    if (key == "runtime.BoxFloat") return requireNumber<double>(node.repr);
    if (key == "runtime.BoxBool") return node.repr == "true" || node.repr == "1";
    if (key == "IntImm" || key == "UIntImm") return readInteger(node);
    if (key == "FloatImm") return AttrValue(requireNumber<double>(node.field("value")), kFloat32);
    if (key == "tir.Any" || key == "Any") return AttrValue::anyDim();
    if (key == "StringImm") return node.field("value");
    if (key == "tir.StringImm") return read(objects_.node(node, "value"), depth + 1);
    if (key == "TargetKind") return node.repr.empty() ? objects_.text(node, "name") : node.repr;
    if (key == "GlobalVar") return readField(node, "name_hint", node.field("name_hint"), depth);
    if (key == kConstantKey) return *objects_.tensorOf(node, "a constant")->value();
    if (key == "Array") return readArray(node, depth);
    if (key == "Map" || key == "StrMap") return readMap(node, depth);
    if (key == "VirtualDevice" || key == "SEScope" || key == "Target" || key.ends_with("Attrs"))
      return readObject(node, depth);
    return std::nullopt;
  }

 private:
  static constexpr int kMaxDepth = 64;
  static constexpr size_t kMaxCount = 1 << 20;

  static AttrValue readInteger(const Node& node) {
    const auto value = requireNumber<int64_t>(node.field("value"));
    const std::string& dtype = node.field("dtype");
    return dtype == "bool" || dtype == "uint1" ? AttrValue(value != 0)
                                               : AttrValue(value, dtype == "int64" ? kInt64 : kVoid);
  }

  AttrValue readPart(const Node& node, int depth) { return read(node, depth + 1).value_or(node.typeKey); }

  AttrValue readArray(const Node& node, int depth) {
    std::vector<AttrValue> items;
    for (const size_t item : node.data) items.push_back(readPart(objects_.node(item), depth));
    return AttrValue::list(std::move(items));
  }

  AttrValue readMap(const Node& node, int depth) {
    const size_t stride = node.keys.empty() ? 2 : 1;
    if (stride == 1 ? node.keys.size() != node.data.size() : node.data.size() % 2 != 0)
      throw Error("a map has keys without values");
    std::vector<Attr> fields;
    for (size_t i = 0; i < node.data.size(); i += stride) {
      const AttrValue key = stride == 1 ? node.keys[i] : readPart(objects_.node(node.data[i]), depth);
      fields.push_back({key.text().empty() ? key.str() : key.text(),
                        readPart(objects_.node(node.data[i + stride - 1]), depth)});
    }
    return AttrValue::record("", std::move(fields));
  }

  AttrValue readField(const Node& node, std::string_view name, const std::string& text, int depth) {
    if (const std::optional<int64_t> integer = numberIn<int64_t>(text)) {
      return holdsObject(node.typeKey, name) ? readPart(objects_.node(node, name), depth) : *integer;
    }
    const std::optional<double> real = numberIn<double>(text);
    return real ? AttrValue(*real) : AttrValue(text);
  }

  /// Devices and targets take the form that TVM prints when it leaves the metadata out.
  AttrValue readObject(const Node& node, int depth) {
    const bool isAttrs = node.typeKey.ends_with("Attrs");
    std::vector<Attr> fields;
    for (const auto& [name, text] : node.fields) {
      AttrValue value = readField(node, name, text, depth);
      if (!isAttrs && (value.isNone() || value == AttrValue(-1) || value == AttrValue(""))) continue;
      fields.push_back({name == "device_type_int" ? "device_type" : name, std::move(value)});
    }
    return AttrValue::record(isAttrs ? "" : node.typeKey, std::move(fields));
  }

  const SavedObjects& objects_;
  size_t count_ = 0;
};

SavedObjects::SavedObjects(std::string_view json, std::shared_ptr<const void> owner)
    : graph_(std::make_shared<MetadataGraph>(json)),
      // Constants may outlive this object, and need the text but not the graph's nodes.
      owner_(graph_->unescaped.empty()
                 ? std::move(owner)
                 : std::make_shared<std::pair<decltype(owner), decltype(graph_)>>(owner, graph_)) {
  for (const Node& candidate : graph_->nodes) {
    if (isVariable(candidate)) ++variableNames_[text(candidate, "name")];
  }
}

const SavedObjects::Node& SavedObjects::node(size_t index) const {
  if (index >= graph_->nodes.size())
    throw Error("it refers to a node beyond the {} that there are", graph_->nodes.size());
  return graph_->nodes[index];
}

const SavedObjects::Node& SavedObjects::node(const Node& holder, std::string_view field) const {
  return node(requireNumber<size_t>(holder.field(field)));
}

int64_t SavedObjects::integer(const Node& holder, std::string_view field) {
  return requireNumber<int64_t>(holder.field(field));
}

const std::string& SavedObjects::text(const Node& holder, std::string_view field) const {
  const std::string& written = holder.field(field);
  return numberIn<size_t>(written) ? node(holder, field).repr : written;
}

std::shared_ptr<const ConstantData> SavedObjects::tensorOf(const Node& constant,
                                                           const std::string& name) const {
  const auto index = requireNumber<size_t>(constant.field("data"));
  if (index >= graph_->tensors.size())
    throw Error("it refers to tensor {} of {}", index, graph_->tensors.size());
  return readStoredTensor(graph_->tensors[index], owner_, name);
}

std::shared_ptr<const ConstantData> SavedObjects::constant(const Node& constant,
                                                           const std::string& name) const {
  if (constant.typeKey != kConstantKey) throw Error("it is a `{}`, not a constant", constant.typeKey);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const ConstantData>& data = constants_[&constant];
  if (!data) data = tensorOf(constant, name);
  return data;
}

std::optional<AttrValue> SavedObjects::value(const Node& node) const {
  try {
    return ValueReader(*this).read(node, 0);
  } catch (const ProgramError&) {
    throw Error("it is not valid base64");
  }
}

int64_t SavedObjects::dim(const Node& node) const {
  if (node.typeKey == "IntImm") return std::max(integer(node, "value"), kAnyDim);
  if (!isVariable(node)) return kAnyDim;
  const std::string& stem = text(node, "name");
  const bool standsAlone = isIdentifier(stem) && stem != "_" && variableNames_.at(stem) == 1;
  const std::string numbered =
      strFormat("{}_{}", isIdentifier(stem) ? stem : "dim", &node - graph_->nodes.data());
  return Extent::named(standsAlone ? stem : numbered).dim();
}

Attrs writtenAttrs(const AttrValue& object, const OpDef* op) {
  std::vector<Attr> entries;
  for (Attr field : object.fields()) {
    // The metadata has every field, and does not say which numbers are truth values.
    const AttrSpec* spec = op ? op->findAttr(field.name.str()) : nullptr;
    if (spec && spec->kind == AttrKind::Bool && field.value.isNumber()) field.value = field.value.real() != 0;
    if (spec && spec->kind == AttrKind::Float && field.value.isNumber()) field.value = field.value.real();
    // An empty string can be a choice of its own, as it is for `rounding_method`.
    const bool isChoice = spec && spec->kind == AttrKind::String && spec->fallback != kNone;
    const bool isUnset = field.value.isNone() || (field.value == AttrValue("") && !isChoice);
    if (spec ? spec->fallback != field.value && !(isUnset && spec->fallback) : !isUnset)
      entries.push_back(std::move(field));
  }
  return Attrs(std::move(entries));
}

}  // namespace baton
