// Numbering the tensors of a printed module, and writing its `#[metadata]` section.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "core/ir/attrs.h"
#include "core/support/function_ref.h"
#include "core/support/pointer_map.h"

namespace baton {

class MetadataWriter {
 public:
  /// Keeps a `meta[...]` that has no value from naming something else: weights are found by that name.
  /// Every such name must be reserved before the first `add`.
  void reserve(std::string_view name);
  void reserve(const Attrs& attrs);

  /// The name for a tensor. The same `identity` gives the same name; `load` runs only in `appendSection`.
  std::string add(const void* identity, std::function<Tensor()> load);

  /// Appends nothing if no tensor was added. Between tensors, `drain` may take away the text so far.
  void appendSection(std::string& text, FunctionRef<void()> drain) const;

 private:
  void reserve(const AttrValue& value);
  void appendNodes(std::string& text) const;

  /// The reserved numbers for each key.
  std::map<std::string, std::set<size_t>> reserved_;
  std::map<size_t, std::function<Tensor()>> tensors_;
  PointerMap<size_t> numbers_;
  size_t next_ = 0;
};

}  // namespace baton
