// Resizing the spatial axes of an image, of any rank.
#pragma once

#include <string>

#include "core/ops/lowering.h"
#include "core/ops/nn/layout.h"

namespace baton::ops {

/// The fields are named after the attributes of `image.resize2d`.
struct Resize {
  std::string method;
  std::string transformation;
  std::string rounding;
  double cubicAlpha = -0.5;
  bool cubicExclude = false;
  double extrapolation = 0;
  /// Every axis's start and then every axis's end, as shares of the image. Only cropping reads it.
  Index region;

  /// Defines the kernel's result from argument 0, both laid out as `view`.
  void define(Lowering& k, const LayoutView& view) const;
};

}  // namespace baton::ops
