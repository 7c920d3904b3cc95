// Layout strings such as `NHWC` and `NCHW4c`, which name a tensor's axes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/context.h"

namespace baton {

class Lowering;

/// A capital letter is an axis. A number and a small letter are a block split off that axis, so channel `c`
/// of an `NCHW4c` tensor lies at `c / 4` on `C` and `c % 4` on `4c`.
///
/// A *logical* shape or index has one entry for each letter of an `order` such as `NCHW`, which must hold the
/// layout's capitals. A *stored* one has an entry for each axis of the tensor.
class Layout {
 public:
  struct Axis {
    char letter;        ///< Always a capital.
    int64_t block = 0;  ///< The block's extent, or 0 for the axis itself.
  };

  /// Nothing if the text is malformed, repeats an axis, or splits an axis that it lacks.
  static std::optional<Layout> parse(std::string_view text);

  const std::string& str() const { return text_; }
  const std::vector<Axis>& axes() const { return axes_; }
  int rank() const { return static_cast<int>(axes_.size()); }
  /// The position of a capital letter's axis, or -1.
  int find(char letter) const;
  /// The product of the blocks split off an axis; 1 if there are none.
  int64_t factor(char letter) const;
  bool isBlocked() const { return letters().size() != axes_.size(); }
  /// The capitals, in order.
  std::string letters() const;
  /// Whether the capitals are exactly these, in any order.
  bool hasLetters(std::string_view order) const;

  Index logicalShape(const Index& stored, std::string_view order) const;
  /// An extent that its blocks do not divide is rounded up.
  Index storedShape(const Index& logical, std::string_view order) const;
  Index logicalIndex(const Index& stored, std::string_view order) const;
  Index storedIndex(const Index& logical, std::string_view order) const;

 private:
  std::string text_;
  std::vector<Axis> axes_;
};

/// A layout together with the logical order in which an operator thinks of its axes.
struct LayoutView {
  Layout layout;
  std::string order;

  /// Reads an attribute, and reports a layout whose capitals are not those of `order`.
  static LayoutView ofAttr(const OpContext& ctx, std::string_view attr, std::string order);

  Index logicalShape(const Index& stored) const { return layout.logicalShape(stored, order); }
  Index storedShape(const Index& logical) const { return layout.storedShape(logical, order); }
  Index logicalIndex(const Index& stored) const { return layout.logicalIndex(stored, order); }
  Index storedIndex(const Index& logical) const { return layout.storedIndex(logical, order); }
  /// An argument's logical shape. Reports a tensor that does not fit the layout.
  Index shapeOfArg(OpContext& ctx, int arg) const;
  /// Defines the kernel's next result from its elements at logical indices.
  Buffer define(Lowering& k, loop::IndexFn element) const;
};

/// Reads an attribute, and reports text that is no layout.
Layout layoutAttr(const OpContext& ctx, std::string_view attr);
/// Reports an argument whose rank or block extents are not the layout's.
void requireLayout(OpContext& ctx, int arg, const Layout& layout);
/// `W`, `HW` or `DHW`.
std::string spatialLetters(int rank);
/// `layout`, or another attribute of that meaning, with channels first by default.
AttrSpec layoutSpec(int spatialRank, std::string_view name = "layout");

}  // namespace baton
