#include "formats/tvm/read/saved_graph.h"

#include <algorithm>

#include "core/syntax/lexical.h"

namespace baton::tvm {
namespace {

constexpr uint64_t kMostGrowth = 64, kAllowance = 1 << 20;
constexpr size_t kBytesOfItem = 4;

}  // namespace

std::string_view classOf(const Node& node) {
  constexpr std::string_view kPrefix = "relay.";
  return std::string_view(node.typeKey).substr(node.typeKey.starts_with(kPrefix) ? kPrefix.size() : 0);
}

SavedGraph::SavedGraph(std::string_view json, std::shared_ptr<const void> owner)
    : objects_(json, std::move(owner)), budget_(json.size() * kMostGrowth + kAllowance) {}

const Node& SavedGraph::optional(const Node& holder, std::string_view field) const {
  static const Node kNull;
  const bool isPresent =
      std::ranges::any_of(holder.fields, [&](const auto& entry) { return entry.first == field; });
  return isPresent ? at(holder, field) : kNull;
}

const Node& SavedGraph::require(const Node& holder, std::string_view field,
                                std::string_view className) const {
  const Node& found = at(holder, field);
  if (classOf(found) != className)
    throw Error("the `{}` of a `{}` is not a `{}`", field, holder.typeKey, className);
  return found;
}

Nodes SavedGraph::items(const Node& holder, std::string_view field) {
  const Node& list = optional(holder, field);
  if (!list.typeKey.empty() && list.typeKey != "Array" && list.typeKey != "Map")
    throw Error("the `{}` of a `{}` is not a list", field, holder.typeKey);
  charge(list.data.size() * kBytesOfItem);
  Nodes found;
  for (const size_t index : list.data) found.push_back(&objects_.node(index));
  return found;
}

const std::string& SavedGraph::text(const Node& holder, std::string_view field) {
  const std::string& found = objects_.text(holder, field);
  charge(found.size());
  return found;
}

const std::string& SavedGraph::identifier(const std::string& name) {
  if (!isIdentifier(name)) throw Error("the name {} cannot be written in Relay", quote(name.substr(0, 60)));
  charge(name.size());
  return name;
}

AttrValue SavedGraph::value(const Node& node) {
  const std::optional<AttrValue> found = objects_.value(node);
  if (!found) throw Error("a `{}` stands where attributes belong", node.typeKey);
  charge(*found);
  return *found;
}

void SavedGraph::charge(size_t bytes) {
  if (bytes > budget_) throw Error("the file stands for far more than it holds");
  budget_ -= bytes;
}

void SavedGraph::charge(const AttrValue& value) {
  charge(kBytesOfItem + value.text().size());
  if (value.kind() == AttrValue::Kind::Tensor) charge(value.tensor().bytes());
  for (const AttrValue& item : value.items()) charge(item);
  for (const Attr& field : value.fields()) {
    charge(field.name.str().size());
    charge(field.value);
  }
}

}  // namespace baton::tvm
