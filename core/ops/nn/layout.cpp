#include "core/ops/nn/layout.h"

#include <algorithm>

#include "core/ops/lowering.h"

namespace baton {
namespace {

constexpr int64_t kLargestFactor = int64_t{1} << 31;

}  // namespace

std::optional<Layout> Layout::parse(std::string_view text) {
  Layout layout;
  layout.text_ = text;
  int64_t number = 0;
  for (const char c : text) {
    const char capital = static_cast<char>(c - 'a' + 'A');
    if (c >= '0' && c <= '9' && number < kLargestFactor) {
      number = number * 10 + (c - '0');
    } else if (c >= 'A' && c <= 'Z' && number == 0 && layout.find(c) < 0) {
      layout.axes_.push_back({c});
    } else if (c >= 'a' && c <= 'z' && number > 0 && number <= kLargestFactor / layout.factor(capital)) {
      layout.axes_.push_back({capital, std::exchange(number, 0)});
    } else {
      return std::nullopt;
    }
  }
  const auto isOrphan = [&](const Axis& axis) { return layout.find(axis.letter) < 0; };
  if (number != 0 || std::any_of(layout.axes_.begin(), layout.axes_.end(), isOrphan)) return std::nullopt;
  return layout;
}

int Layout::find(char letter) const {
  for (int position = 0; position < rank(); ++position) {
    if (axes_[position].letter == letter && axes_[position].block == 0) return position;
  }
  return -1;
}

int64_t Layout::factor(char letter) const {
  int64_t product = 1;
  for (const Axis& axis : axes_) {
    if (axis.letter == letter && axis.block != 0) product *= axis.block;
  }
  return product;
}

std::string Layout::letters() const {
  std::string capitals;
  for (const Axis& axis : axes_) {
    if (axis.block == 0) capitals += axis.letter;
  }
  return capitals;
}

bool Layout::hasLetters(std::string_view order) const {
  const std::string own = letters();
  return std::is_permutation(own.begin(), own.end(), order.begin(), order.end());
}

Index Layout::logicalShape(const Index& stored, std::string_view order) const {
  Index logical;
  for (const char letter : order) logical.push_back(stored.at(find(letter)) * factor(letter));
  return logical;
}

Index Layout::storedShape(const Index& logical, std::string_view order) const {
  Index stored;
  for (const Axis& axis : axes_) {
    const Scalar& extent = logical.at(order.find(axis.letter));
    stored.push_back(axis.block != 0 ? Scalar(axis.block) : ceilDiv(extent, factor(axis.letter)));
  }
  return stored;
}

Index Layout::logicalIndex(const Index& stored, std::string_view order) const {
  Index logical;
  for (const char letter : order) {
    Scalar position = stored.at(find(letter));
    for (int i = 0; i < rank(); ++i) {
      if (axes_[i].letter == letter && axes_[i].block != 0) position = position * axes_[i].block + stored[i];
    }
    logical.push_back(position);
  }
  return logical;
}

Index Layout::storedIndex(const Index& logical, std::string_view order) const {
  Index stored(axes_.size()), rest = logical;
  for (int i = rank() - 1; i >= 0; --i) {
    if (axes_[i].block == 0) continue;
    Scalar& position = rest.at(order.find(axes_[i].letter));
    stored[i] = position % axes_[i].block;
    position = position / axes_[i].block;
  }
  for (size_t i = 0; i < order.size(); ++i) stored.at(find(order[i])) = rest[i];
  return stored;
}

LayoutView LayoutView::ofAttr(const OpContext& ctx, std::string_view attr, std::string order) {
  Layout layout = layoutAttr(ctx, attr);
  if (!layout.hasLetters(order)) {
    ctx.fail(Fault::InvalidLayout,
             onAttr(attr).helping(strFormat("use the letters `{}` in any order", order)),
             "`{}` is \"{}\", but must name exactly the axes {}", attr, layout, join(order));
  }
  return {std::move(layout), std::move(order)};
}

Index LayoutView::shapeOfArg(OpContext& ctx, int arg) const {
  requireLayout(ctx, arg, layout);
  return logicalShape(ctx.tensor(arg).shape);
}

Buffer LayoutView::define(Lowering& k, loop::IndexFn element) const {
  return k.define([&](const Index& at) { return element(logicalIndex(at)); });
}

Layout layoutAttr(const OpContext& ctx, std::string_view attr) {
  if (std::optional<Layout> layout = Layout::parse(ctx.text(attr))) return *layout;
  ctx.fail(
      Fault::InvalidLayout,
      onAttr(attr).helping("name each axis once with a capital letter; `4c` is a block of 4 split off `C`"),
      "\"{}\" is not a layout", ctx.text(attr));
}

void requireLayout(OpContext& ctx, int arg, const Layout& layout) {
  const TensorInfo tensor = ctx.tensor(arg);
  const std::string_view name = ctx.op().args.at(arg).name;
  if (tensor.rank() != layout.rank()) {
    ctx.fail(Fault::RankMismatch, onArg(arg), "`{}` has shape {}, but the layout \"{}\" needs rank {}", name,
             shapeText(tensor.shape), layout, layout.rank());
  }
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t block = layout.axes()[axis].block;
    if (block == 0) continue;
    ctx.require(tensor.dim(axis) == block, Fault::ShapeMismatch, onArg(arg),
                "`{}` has shape {}, but the layout \"{}\" needs {} on axis {}", name, shapeText(tensor.shape),
                layout, block, axis);
  }
}

std::string spatialLetters(int rank) { return std::string("DHW").substr(3 - rank); }

AttrSpec layoutSpec(int spatialRank, std::string_view name) {
  return {name, AttrKind::String, "NC" + spatialLetters(spatialRank),
          "Order of the data's axes: `N` is the batch, `C` the channels, and `D`, `H` and `W` are spatial."};
}

}  // namespace baton
