#include "compiler/schedule/gpu/elementwise.h"

#include <algorithm>
#include <bit>

#include "compiler/schedule/common/costs.h"
#include "compiler/schedule/gpu/access_vectorizer.h"
#include "compiler/schedule/gpu/variants.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

/// Launches a thread for each number below `count`.
void launchFlat(Grid& grid, const Scalar& count, Builder::LoopBody body) {
  // Smaller blocks spread a small tensor over more SMs.
  const bool leavesSmsIdle =
      grid.plannedSize(count, tuning::kVeryLarge) < grid.target.smCount * tuning::kBlockThreads;
  const int threads = leavesSmsIdle ? tuning::kBlockThreads / 2 : tuning::kBlockThreads;
  grid.launch({ceilDiv(count, threads), threads}, [&](const ThreadPlace& place) {
    const Scalar number = place.block * threads + place.thread;
    grid.awaitInputs();
    grid.builder.ifThen(grid.simplifier(number < count), [&] { body(number); });
  });
}

/// How many elements a thread can take, given the size of the code for one and the need for enough threads.
int64_t mostElements(Grid& grid, const Nest& nest, int64_t elements, int64_t threadsPerSm) {
  int64_t nodes = 1;
  forEachNode(nest.value, [&](const Scalar& part) {
    // A GPU has an instruction for the exponential.
    nodes +=
        schedule::isTranscendental(part.op()) && part.op() != Opcode::Exp ? tuning::kNodesPerLibmCall : 1;
  });
  const int64_t spare = elements / (grid.target.smCount * threadsPerSm);
  return std::max<int64_t>(std::min(spare, tuning::kMostNodesPerThread / nodes), 1);
}

/// The axis along which a tensor that is not read along the last one is contiguous.
std::optional<size_t> transposedAxis(Grid& grid, const Nest& nest) {
  for (const Scalar& load : loadsOf(nest.value)) {
    if (!mentions(positionOf(load), nest.axes.back().var) || grid.isContiguousAlong(load, nest.axes.back()))
      continue;
    for (size_t axis = 0; axis + 1 < nest.axes.size(); ++axis) {
      if (grid.isContiguousAlong(load, nest.axes[axis])) return axis;
    }
  }
  return std::nullopt;
}

enum class OpenExtents : uint8_t {
  Any,
  Multiples,  ///< The variant will run only where the box divides them.
};

/// The extents of a thread's box, for a nest of so many elements.
Shape chooseBox(Grid& grid, const Nest& nest, int64_t elements, OpenExtents open) {
  const auto widthFor = [&](const Scalar& extent, int64_t most) -> int64_t {
    if (open == OpenExtents::Any || !canAlign(grid, extent)) return grid.widthFor(extent, most);
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(most, 1)));
  };
  Shape box(nest.axes.size(), 1);
  if (box.empty()) return box;
  const int64_t width = std::min(vectorLanes(nest.target.dtype()), tuning::kMostLanes);
  const Scalar& last = nest.axes.back().extent;
  const int64_t most = std::min(width, mostElements(grid, nest, elements, tuning::kThreadsPerSmAfterVectors));
  const bool takesWholeAxis = last.isConstant() && last.integer() <= most;
  box.back() = takesWholeAxis ? last.integer() : widthFor(last, most);
  if (box.size() == 1) return box;

  const int64_t affordable = mostElements(grid, nest, elements, tuning::kThreadsPerSmAfterBoxes);
  const int64_t room = std::min(tuning::kMostBoxElements, affordable) / box.back();
  const size_t before = box.size() - 2;
  if (containsOp(nest.value, Opcode::Reduce)) {
    // Neighbouring windows overlap and use the same weights, so they share loads.
    box[before] = widthFor(nest.axes[before].extent, std::min(room, tuning::kMostBoxWindows));
  } else if (const std::optional<size_t> axis = transposedAxis(grid, nest)) {
    box[*axis] = widthFor(nest.axes[*axis].extent, std::min(room, width));
  }
  return box;
}

void launchBoxes(Grid& grid, const Nest& nest, const Shape& box) {
  grid.chose(strFormat("a thread for each box of {} elements", elementCount(box).value_or(1)));
  Index boxes;
  for (size_t axis = 0; axis < box.size(); ++axis)
    boxes.push_back(grid.simplifier(nest.axes[axis].extent / box[axis]));
  launchFlat(grid, grid.simplifier(product(boxes)), [&](const Scalar& number) {
    const Index corner = unflatten(number, boxes);
    std::vector<Write> writes;
    for (int64_t element = 0; element < elementCount(box); ++element) {
      Index index = unflatten(element, loop::toIndex(box));
      for (size_t axis = 0; axis < box.size(); ++axis) index[axis] = corner[axis] * box[axis] + index[axis];
      writes.push_back(writeAt(nest, Point().at(nest.axes, index)));
    }
    AccessVectorizer(grid).store(nest.target, writes);
  });
}

/// Enough elements for threads to take whole vectors, but no more than that.
int64_t smallSize(Grid& grid, const Nest& nest) {
  const int64_t wanted = grid.target.smCount * tuning::kThreadsPerSmAfterVectors * tuning::kMostLanes;
  return grid.plannedSize(grid.sizeOf(nest.axes), wanted);
}

/// Runs where the box divides the nest's extents, and the condition holds.
Variant boxVariant(Grid& grid, const Nest& nest, const Shape& box, Scalar condition, std::string sizes) {
  for (size_t axis = 0; axis < box.size(); ++axis)
    condition = condition && nest.axes[axis].extent % box[axis] == 0;
  return {condition, std::move(sizes), [&grid, &nest, box] {
            Nest aligned = nest;
            for (size_t axis = 0; axis < box.size(); ++axis)
              aligned = withMultiple(grid, aligned, aligned.axes[axis].extent, box[axis]);
            launchBoxes(grid, aligned, box);
          }};
}

}  // namespace

void scheduleSmallElementwise(Grid& grid, const Nest& nest) {
  launchBoxes(grid, nest, chooseBox(grid, nest, smallSize(grid, nest), OpenExtents::Any));
}

void scheduleElementwise(Grid& grid, const Nest& nest) {
  const Scalar size = grid.sizeOf(nest.axes);
  if (size.isConstant()) return scheduleSmallElementwise(grid, nest);
  const Shape large =
      chooseBox(grid, nest, grid.plannedSize(size, tuning::kVeryLarge), OpenExtents::Multiples);
  const Shape aligned = chooseBox(grid, nest, smallSize(grid, nest), OpenExtents::Multiples);
  const Shape plain = chooseBox(grid, nest, smallSize(grid, nest), OpenExtents::Any);
  std::vector<Variant> variants;
  if (large != aligned) {
    // Half the threads that a fixed size must leave still beat the smaller box.
    const int64_t fewest = grid.target.smCount * tuning::kThreadsPerSmAfterBoxes / 2 * *elementCount(large);
    variants.push_back(boxVariant(grid, nest, large, size >= fewest,
                                  strFormat("{} or more elements in whole boxes", fewest)));
  }
  if (aligned != plain) variants.push_back(boxVariant(grid, nest, aligned, true, "whole vectors"));
  variants.push_back({true, "other sizes", [&] { launchBoxes(grid, nest, plain); }});
  scheduleVariants(grid, variants);
}

void scheduleLoops(Grid& grid, const Stmt& stmt) {
  Index vars, extents;
  std::span<const Stmt> body(&stmt, 1);
  const auto joinsGrid = [&](const Stmt& inner) {
    const auto isUsed = [&](const Scalar& var) { return mentions(inner.value, var); };
    return inner.kind == Stmt::Kind::For && inner.loop == loop::LoopKind::Independent &&
           std::none_of(vars.begin(), vars.end(), isUsed);
  };
  for (; body.size() == 1 && joinsGrid(body[0]); body = body[0].body) {
    vars.push_back(body[0].var);
    extents.push_back(max(body[0].value, 0));
  }
  launchFlat(grid, grid.simplifier(product(extents)), [&](const Scalar& number) {
    loop::Rewriter place;
    place.replace(vars, unflatten(number, extents));
    for (Stmt& inner : place(Block(body.begin(), body.end()))) grid.builder.append(std::move(inner));
  });
}

}  // namespace baton::gpu
