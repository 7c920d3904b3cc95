// Reading a `BatonProgram` from C++.
#pragma once

#include <span>

#include "compiler/runtime/program.h"
#include "core/ir/extent_text.h"
#include "core/ir/type.h"

namespace baton {

inline DLDataType toDlpack(DType dtype) {
  return {dtype.code, dtype.bits, static_cast<uint16_t>(dtype.lanes)};
}
inline DType fromDlpack(DLDataType dtype) {
  return {dtype.code, dtype.bits, static_cast<int16_t>(dtype.lanes)};
}

template <class T>
std::span<const T> itemsOf(const BatonProgram& program, BatonList list) {
  return {BATON_ITEMS(T, &program, list), list.count};
}

/// A signature's variables become `?`, unless it has their spelling.
inline Type typeOf(const BatonProgram& program, const BatonTensorType& type) {
  Shape shape;
  for (const int64_t dim : itemsOf<int64_t>(program, type.dims)) shape.push_back(dim < 0 ? kAnyDim : dim);
  const std::span<const BatonText> texts = itemsOf<BatonText>(program, type.extent_texts);
  for (size_t axis = 0; axis < std::min(texts.size(), shape.size()); ++axis) {
    const std::optional<Extent> extent = parseExtent(BATON_TEXT(&program, texts[axis]));
    if (extent && !extent->isConstant()) shape[axis] = extent->dim();
  }
  return Type::tensor(std::move(shape), fromDlpack(type.dtype));
}

}  // namespace baton
