// Keeping the precision contract while Winograd's algorithm runs.
//
// Each output of a tile gets rounding errors from all the tile's inputs. That is ordinary rounding as long as
// the tile's windows hold values of like size. A tile where they do not is computed again, directly.
#pragma once

#include "compiler/schedule/cpu/product.h"
#include "compiler/schedule/cpu/winograd_tiling.h"

namespace baton::schedule {

class WinogradGuard {
 public:
  /// Emits a pass over the whole input. `channelWeights` comes from `judgeFilters`, and `tile` is the
  /// register tile of the algorithm's own products.
  WinogradGuard(ScheduleBuilder& builder, const WinogradTiling& tiling, const Tensor& channelWeights,
                RegisterTile tile);

  /// To be emitted after a chunk's products. Replaces the transformed outputs of each doubtful tile by its
  /// plain results, row by row, and gives a flag for each slot that says whether it did.
  Buffer recomputeDoubtfulTiles(const WinogradChunk& chunk);

 private:
  Buffer measurePixels(const Tensor& channelWeights);
  Scalar isDoubtful(const WinogradTile& tile);
  void gatherInputs(const WinogradChunk& chunk, const WinogradTile& tile);
  void computeDirectly(const WinogradChunk& chunk, const WinogradTile& tile);

  ScheduleBuilder& builder_;
  const WinogradTiling& tiling_;
  const Convolution3x3& convolution_;
  /// For each pixel of the padded input, the bits of its largest weighted channel.
  Buffer sizes_;
  RegisterTile directTile_;
  Buffer directWeights_;
};

}  // namespace baton::schedule
