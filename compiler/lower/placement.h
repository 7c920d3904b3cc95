// Deciding what a program that is compiled for a GPU leaves on the host.
#pragma once

#include "core/loop/kernel.h"
#include "core/support/pointer_map.h"

namespace baton {

/// Whether a kernel, as yet unscheduled, is made of nests of independent loops that are worth a launch. It is
/// not if it is mostly serial, has more arguments than a device takes, or only counts for control flow.
bool suitsGpu(const loop::Kernel& kernel);

/// The calls that `on_device` or `device_copy` put on the CPU. As in TVM, an annotation holds for all that
/// its argument is computed from, back to the next annotation.
PointerSet callsPinnedToHost(const Expr& body);

}  // namespace baton
