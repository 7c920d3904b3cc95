#include "core/text/metadata/metadata.h"

#include <algorithm>

#include "core/support/error.h"
#include "core/text/reader.h"

namespace baton {

Metadata::Metadata(std::string_view section, std::shared_ptr<const void> owner) {
  const std::string_view json = section.substr(std::min(section.find_first_of("]:"), section.size() - 1) + 1);
  try {
    const Node& root = objects_.emplace(json, std::move(owner)).root();
    if (root.keys.size() != root.data.size()) throw Error("its root is not a map from names to lists");
  } catch (const Error& error) {
    fault_ = error.what();
  }
}

const Metadata::Node* Metadata::find(MetaName name) const {
  if (!fault_.empty()) return nullptr;
  const Node& root = objects_->root();
  const auto key = std::find(root.keys.begin(), root.keys.end(), name.key);
  if (key == root.keys.end()) throw Error("the metadata holds no `{}`", name.key);
  const Node& list = objects_->node(root.data[key - root.keys.begin()]);
  if (name.index >= list.data.size())
    throw Error("the metadata holds only {} of `{}`", list.data.size(), name.key);
  const Node& found = objects_->node(list.data[name.index]);
  return found.typeKey.empty() ? nullptr : &found;
}

std::shared_ptr<const ConstantData> Metadata::constant(MetaName name) const {
  const Node* found = find(name);
  return found ? objects_->constant(*found, name.str()) : nullptr;
}

std::optional<AttrValue> Metadata::value(MetaName name) const {
  const Node* found = find(name);
  return found ? objects_->value(*found) : std::nullopt;
}

std::optional<int64_t> Metadata::dim(MetaName name) const {
  const Node* found = find(name);
  return found ? std::optional(objects_->dim(*found)) : std::nullopt;
}

std::shared_ptr<const Metadata> readMetadata(std::string_view section, std::shared_ptr<const void> owner) {
  return section.empty() ? nullptr : std::make_shared<Metadata>(section, std::move(owner));
}

}  // namespace baton
