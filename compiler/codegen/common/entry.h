// One launch of a scheduled kernel, in the plain form that PTX and OpenCL C are both written from.
#pragma once

#include <string>

#include "compiler/codegen/common/checks.h"
#include "compiler/runtime/device.h"
#include "compiler/schedule/gpu/primitives.h"
#include "core/support/pointer_map.h"

namespace baton::gpu {

struct Entry {
  /// Letters, digits and underscores only.
  std::string name;
  /// The blocks along the second axis.
  int64_t splits = 1;
  int64_t threads = 1;

  /// The arguments: these, then the extents.
  std::vector<Buffer> buffers;
  Index extents;
  /// Where each buffer of shared scope lies in the block's shared memory.
  PointerMap<int64_t> sharedOffsets;
  int64_t sharedBytes = 0;

  /// What each thread does. It has no loops over the grid, reductions, checks or predicates; every access has
  /// one position, and a vector's is a multiple of its length.
  Block body;
};

struct Launch {
  /// The loop over the blocks along the first axis.
  const Stmt* grid;
  /// Their number, which is 0 at sizes that another variant of the kernel is for.
  Scalar blocks;
};
/// The launches in a statement at the top of a kernel, in order: itself, or those on both sides of a branch.
std::vector<Launch> launchesIn(const Stmt& stmt);

/// Where an entry puts the number of a check that fails, and what the numbers stand for.
struct CheckTable {
  /// A `BatonDeviceStatus`.
  Buffer status{"status", kInt64, {1 + kBatonMostShownOnDevice}};
  std::vector<KernelCheck> checks;
};

/// `kernel` declares the extents that the launch uses. Its checks are added to `table`.
Entry makeEntry(const Stmt& launch, const loop::Kernel& kernel, std::string name, CheckTable& table);

}  // namespace baton::gpu
