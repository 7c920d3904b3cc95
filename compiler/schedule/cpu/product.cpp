#include "compiler/schedule/cpu/product.h"

#include <algorithm>

#include "compiler/schedule/cpu/paired.h"
#include "compiler/schedule/cpu/prefetch.h"
#include "compiler/schedule/cpu/tile_sums.h"
#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {
namespace {

class ProductSchedule {
 public:
  ProductSchedule(ScheduleBuilder& builder, const Product& product)
      : builder_(builder),
        simplifier_(builder.simplifier),
        product_(product),
        tile_(product.tile),
        stepElements_(tile_.panelWidth() * product_.dot.group),
        panels_(simplifier_(ceilDiv(product_.columns, tile_.panelWidth()))),
        tiles_(builder.decide(ceilDiv(product_.rows, tile_.rows))) {
    if (product.taps) {
      blockTaps();
    } else {
      joinLoops();
      blockForCache();
      blockForAccuracy();
    }
    planChunks();
  }

  void emit() {
    const Scalar chunks = builder_.decide(ceilDiv(tiles_, chunkTiles_));
    const double work = static_cast<double>(estimate(steps_)) *
                        stepCycles(product_.dot, tile_.rows, tile_.vectors, builder_.cpu.vectorBytes);
    if (chunkCopy()) forgetCopies();
    if (blocks_.empty()) {
      builder_.spread({product_.batches, chunks, panels_, chunkTiles_}, work, [&](const Index& at) {
        declareCopy();
        emitTile({at[0], at[1], at[2], at[3]});
      });
      return;
    }
    // A task takes a chunk through all the blocks of a panel, or a part of one if threads would lack work.
    const Scalar tasks = product_.batches * chunks * panels_;
    const Scalar feedsThreads = chunkTiles_.is(1) ? true : builder_.feedsThreads(tasks);
    const int64_t mostTiles = simplifier_.bounds(chunkTiles_).high;
    const Scalar parts =
        builder_.decide(select(feedsThreads, 1, min(builder_.threads(), chunkTiles_)), mostTiles);
    builder_.spread({product_.batches, chunks, panels_, parts}, work * static_cast<double>(mostTiles),
                    [&](const Index& at) {
                      declareCopy();
                      emitBlocks({at[0], at[1], at[2]}, at[3], max(parts, 1));
                    });
  }

  std::string describe() const {
    std::string text;
    if (!product_.rows.isConstant()) {
      text = hasOnlyWholeTiles() ? "" : strFormat(", or of {} rows", heightsText());
      text += ", in chunks sized at run time";
    } else if (!chunkTiles_.is(1)) {
      text = strFormat(", chunks of {} tiles", chunkTiles_.isConstant() ? chunkTiles_.str() : "several");
    }
    if (!blocks_.empty()) text += strFormat(", blocks of {} steps", product(extentsOf(loops_)).str());
    return prefetches(tile_.rows) ? text + ", prefetched" : text;
  }

 private:
  /// One tile's pass over one block of the depth.
  struct Task {
    Scalar batch, chunk, panel, tileInChunk;
    Scalar block = 0;
    /// Holds the chunk's sums between blocks.
    Buffer partial;
  };

  static Index extentsOf(const std::vector<DepthLoop>& loops) {
    Index extents;
    for (const DepthLoop& loop : loops) extents.push_back(loop.extent);
    return extents;
  }

  static Scalar offsetOf(const std::vector<DepthLoop>& loops, const Index& at) {
    Scalar offset = 0;
    for (size_t i = 0; i < at.size(); ++i) offset = offset + at[i] * loops[i].stride;
    return offset;
  }

  int64_t stepBytes() const { return stepElements_ * product_.dot.right.bytes(); }

  const ChunkCopy* chunkCopy() const {
    return product_.taps && product_.taps->copy ? &*product_.taps->copy : nullptr;
  }

  void emitBlocks(Task task, const Scalar& part, const Scalar& parts) {
    const int64_t mostTiles = simplifier_.bounds(chunkTiles_).high;
    task.partial = builder_.allocate({mostTiles * tile_.rows * tile_.panelWidth()}, partialType(), "partial");
    const Scalar first = builder_.decide(part * chunkTiles_ / parts, mostTiles);
    const Scalar tiles = builder_.decide((part + 1) * chunkTiles_ / parts - first, mostTiles);
    builder_.count({blockCount(), tiles}, [&](const Index& at) {
      task.block = at[0];
      task.tileInChunk = builder_.bounded(first + at[1], chunkTiles_);
      emitTile(task);
    });
  }

  void forgetCopies() {
    const int64_t most = builder_.isSerial() ? 1 : tuning::kMostRememberingThreads;
    const int lanes = builder_.lanesFor(kInt32);
    // No two threads write the same line.
    const int64_t line = tuning::kCacheLine / kInt32.bytes(),
                  width = ceilingOf(chunkCopy()->tiles, line) * line;
    heldChunks_ = builder_.allocate({most, width}, kInt32, "held");
    builder_.count({min(builder_.threads(), most), width / lanes}, [&](const Index& at) {
      builder_.store(heldChunks_, {at[0], at[1] * lanes}, Scalar::ofInteger(kInt32.withLanes(lanes), -1));
    });
  }

  /// A thread's buffers keep their contents from one of its rounds to the next.
  void declareCopy() {
    if (!chunkCopy()) return;
    for (const Buffer& buffer : chunkCopy()->buffers)
      builder_.append({.kind = loop::Stmt::Kind::Allocate, .buffer = buffer});
  }

  void copyUnlessHeld(const Task& task, const Scalar& firstRow, const Scalar& rows) {
    const Scalar thread =
        heldChunks_.dim(0).is(1) ? 0 : builder_.let(loop::intrinsic("thread", kInt64, {}), "thread");
    const Scalar remembers = thread < heldChunks_.dim(0), number = cast(kInt32, task.chunk);
    const Index place{thread, task.tileInChunk};
    builder_.ifThen(task.block == 0 && (!remembers || heldChunks_.load(place, 1, remembers) != number), [&] {
      builder_.store(heldChunks_, place, number, remembers);
      const ScheduleBuilder::SerialScope serial(builder_);
      chunkCopy()->fill(firstRow, rows, task.tileInChunk * tile_.rows);
    });
  }

  /// Joins the loops of the depth that run on from each other.
  void joinLoops() {
    for (const DepthLoop& loop : product_.depth) {
      if (loop.extent.is(1)) continue;
      if (!loops_.empty() &&
          same(simplifier_(loops_.back().stride), simplifier_(loop.stride * loop.extent))) {
        loops_.back() = {loops_.back().extent * loop.extent, loop.stride};
      } else {
        loops_.push_back(loop);
      }
    }
    if (loops_.empty()) loops_.push_back({1, 0});
    steps_ = product(extentsOf(loops_));
  }

  /// Cuts the depth evenly into blocks of a panel that stay in L2.
  void blockForCache() {
    if (!steps_.isConstant() || tiles_.is(1)) return;
    const int64_t most = tuning::depthBlockBytes(builder_.cpu) / stepBytes();
    for (int64_t left = steps_.integer(); left > most;) {
      DepthLoop& outer = loops_.front();
      const int64_t extent = outer.extent.integer();
      int64_t parts = std::min(ceilingOf(left, most), extent);
      while (extent % parts != 0) ++parts;
      if (left / parts < most / 4) break;
      blocks_.push_back({parts, outer.stride * (extent / parts)});
      outer.extent = extent / parts;
      if (outer.extent.is(1) && loops_.size() > 1) loops_.erase(loops_.begin());
      left /= parts;
    }
  }

  /// Gives each block as many whole taps as stay in L2, which are too few to lose digits.
  void blockTaps() {
    loops_ = product_.depth;
    steps_ = product(extentsOf(loops_));
    const int64_t taps = loops_[0].extent.integer(), tapBytes = loops_[1].extent.integer() * stepBytes();
    int64_t together = std::clamp<int64_t>(tuning::depthBlockBytes(builder_.cpu) / tapBytes, 1, taps);
    while (taps % together != 0) --together;
    if (together < taps) blocks_.push_back({taps / together, together});
    loops_[0].extent = together;
  }

  /// Each block's sums start from zero, so cutting a long or unknown depth into blocks keeps their digits.
  void blockForAccuracy() {
    constexpr int64_t kMostSteps = 4096, kBlockSteps = 512;
    const auto isAtMost = [](const Index& extents, int64_t most) {
      return product(extents).known().value_or(INT64_MAX) <= most;
    };
    if (product_.dot.sum != kFloat32 || isAtMost(extentsOf(loops_), kMostSteps)) return;
    const auto innerExtents = [&] { return extentsOf({loops_.begin() + 1, loops_.end()}); };
    for (; !isAtMost(innerExtents(), kMostSteps); loops_.erase(loops_.begin()))
      blocks_.push_back(loops_.front());

    DepthLoop& outer = loops_.front();
    const int64_t length = std::max<int64_t>(1, kBlockSteps / product(innerExtents()).integer());
    cutExtent_ = outer.extent;
    blocks_.push_back({simplifier_(ceilDiv(outer.extent, length)), outer.stride * length});
    outer.extent = length;
  }

  /// An empty depth has one block too, in which the sums are finished.
  Scalar blockCount() const { return simplifier_(max(product(extentsOf(blocks_)), 1)); }

  /// The type that the totals of the blocks are added in.
  DType partialType() const {
    constexpr int64_t kMostBlocks = 256;
    const bool areMany = blockCount().known().value_or(INT64_MAX) > kMostBlocks;
    return product_.dot.sum == kFloat32 && areMany ? kFloat64 : product_.dot.sum;
  }

  /// The part of the depth that a block covers.
  struct BlockSteps {
    Scalar first;
    /// For each of `loops_`.
    Index extents;
  };

  BlockSteps stepsOf(const Scalar& block) {
    Index extents = extentsOf(loops_);
    if (cutExtent_.isNull()) return {block * product(extents), extents};
    const Scalar &parts = blocks_.back().extent, length = extents.front(), done = block % parts * length;
    const Scalar first = (block / parts * cutExtent_ + done) * product(std::span(extents).subspan(1));
    if (!simplifier_(cutExtent_ % length).is(0) || !steps_.isConstant())
      extents.front() = builder_.let(simplifier_(select(steps_ > 0, min(cutExtent_ - done, length), 0)));
    return {first, extents};
  }

  /// A chunk of rows meets every panel before the next chunk does. With one chunk the threads share out the
  /// panels, and each weight is read once; with many they share out the rows.
  /// With open extents, the kernel does this arithmetic when it runs.
  void planChunks() {
    const Scalar batchBytes = steps_ * stepBytes() * panels_;
    const Scalar tileBytes = max(steps_ * (product_.dot.group * product_.dot.left.bytes() * tile_.rows), 1);
    const Scalar outputBytes = product_.rows * product_.columns * product_.dot.left.bytes();
    const Scalar weightsOutweighRows = batchBytes > tiles_ * tileBytes + outputBytes;
    const Scalar panelsFeedThreads = panels_ * product_.batches >= tuning::kPlannedThreads;
    rightBytes_ = batchBytes * product_.batches;

    if (chunkCopy()) {
      Scalar chunks = max(ceilDiv(tiles_, chunkCopy()->tiles), 1);
      const Scalar feedsThreads =
          tiles_ >= tuning::kPlannedThreads * tuning::kLeastCopiedTiles || !panelsFeedThreads;
      if (!builder_.isSerial()) chunks = select(feedsThreads, tuning::roundUpToThreads(chunks), chunks);
      chunks = builder_.decide(min(chunks, max(tiles_, 1)));
      chunkTiles_ = builder_.decide(max(ceilDiv(tiles_, chunks), 1), chunkCopy()->tiles);
      tiles_ = builder_.decide(min(tiles_, 1) * chunks * chunkTiles_);
      return;
    }
    const int64_t most =
        blocks_.empty() ? tuning::kChunkTilesForLargeWeights : tuning::kChunkTilesForBlockedWeights;
    const Scalar fitting = clamp(tuning::chunkBytes(builder_.cpu) / tileBytes, tuning::kLeastChunkTiles,
                                 tuning::kMostChunkTiles);
    const Scalar wanted = select(weightsOutweighRows && panelsFeedThreads, most, fitting);
    Scalar chunks = max(ceilDiv(tiles_, wanted), 1);
    if (!builder_.isSerial()) chunks = select(chunks > 1, tuning::roundUpToThreads(chunks), 1);
    // Weights that stay in L1 can be passed over for each tile.
    const Scalar staysInL1 = blocks_.empty() && rightBytes_ <= builder_.cpu.l1Bytes / 2;
    chunkTiles_ = builder_.decide(select(staysInL1, 1, max(ceilDiv(tiles_, chunks), 1)), most);
  }

  /// Whether a tile of this height may be the only one, and so is bound by reading its weights.
  bool mayBeAlone(int64_t rows) const { return tiles_.is(1) || (!tiles_.isConstant() && rows < tile_.rows); }

  bool prefetches(int64_t rows) const {
    // The hardware's own prefetching serves a lone tile until its weights come from beyond L2.
    const int64_t cachedBytes = mayBeAlone(rows) ? 2 * builder_.cpu.l2Bytes : builder_.cpu.l1Bytes;
    return product_.right.contents() && estimate(rightBytes_) > cachedBytes;
  }

  /// The heights of the variants for an open number of rows, from the lowest. Rows beyond the end are wasted,
  /// so the last tile takes the lowest variant that holds it.
  std::vector<int64_t> tileHeights() const {
    std::vector<int64_t> heights{1, ceilingOf(tile_.rows, 2), tile_.rows};
    if (chunkCopy()) heights.insert(heights.end() - 1, std::max(tile_.rows - 1, 1));
    heights.erase(std::ranges::unique(heights).begin(), heights.end());
    // A batch of images leaves the same few remainders, and never a lone row.
    if (typicalRows(product_.rows) == fewestRows(product_.rows) && heights.size() > 1)
      heights.erase(heights.begin());
    return heights;
  }

  std::string heightsText() const {
    std::vector<std::string> heights;
    for (const int64_t height : tileHeights()) heights.push_back(std::to_string(height));
    return join(heights, ", ");
  }

  bool hasOnlyWholeTiles() const { return !chunkCopy() && simplifier_(product_.rows % tile_.rows).is(0); }

  /// A thread that took over another's work would have to copy its rows as well, so all chunks get the same
  /// number of rows, in tiles whose heights differ by 1 at most.
  void emitEvenTile(const Task& task, const Scalar& tile) {
    const Scalar &all = product_.rows, tiles = max(tiles_, 1);
    const Scalar firstRow = builder_.bounded(tile * all / tiles, all);
    const Scalar rows = builder_.decide((tile + 1) * all / tiles - firstRow, tile_.rows);
    builder_.ifThen(simplifier_(rows > 0), [&] {
      copyUnlessHeld(task, firstRow, rows);
      if (!all.isConstant()) return emitOpenRows(task, firstRow, rows);
      const int64_t lower = all.integer() / tiles.integer();
      builder_.vary((all % tiles).is(0) || (lower > 0 && rows == lower),
                    [&] { emitRows(task, firstRow, lower); }, [&] { emitRows(task, firstRow, lower + 1); });
    });
  }

  void emitTile(const Task& task) {
    const Scalar tile = task.chunk * chunkTiles_ + task.tileInChunk;
    if (chunkCopy()) return emitEvenTile(task, tile);
    if (hasOnlyWholeTiles())
      return builder_.ifThen(simplifier_(tile < tiles_),
                             [&] { emitRows(task, tile * tile_.rows, tile_.rows); });
    if (!product_.rows.isConstant()) {
      // A shallow tile is over so soon that it needs a variant whose sums never leave their registers.
      const bool isShallow =
          product_.finishIsShort && !task.partial && estimate(steps_) <= tuning::kShallowOpenDepth;
      return builder_.vary(
          isShallow && (tile + 1) * tile_.rows <= product_.rows,
          [&] { emitRows(task, tile * tile_.rows, tile_.rows); },
          [&] {
            builder_.ifThen(tile < tiles_, [&] {
              const Scalar firstRow = tile * tile_.rows;
              emitOpenRows(task, firstRow,
                           builder_.decide(min(product_.rows - firstRow, tile_.rows), tile_.rows));
            });
          });
    }
    const int64_t whole = product_.rows.integer() / tile_.rows, rest = product_.rows.integer() % tile_.rows;
    builder_.ifThen(simplifier_(tile < whole), [&] { emitRows(task, tile * tile_.rows, tile_.rows); });
    if (rest > 0)
      builder_.ifThen(simplifier_(tile == whole), [&] { emitRows(task, whole * tile_.rows, rest); });
  }

  void prefetchFinish(const Task& task, const Scalar& firstRow, const Scalar& rows) {
    if (!product_.prefetchFinish) return;
    builder_.ifThen(task.block == blockCount() - 1, [&] {
      builder_.count(rows, [&](const Scalar& row) {
        product_.prefetchFinish(task.batch, firstRow + row, task.panel * tile_.vectors);
      });
    });
  }

  void emitRows(const Task& task, const Scalar& firstRow, int64_t rows) {
    prefetchFinish(task, firstRow, rows);
    const Index sums = multiply(task, rowsOf(task, firstRow, rows, rows));
    if (product_.finishIsShort && !task.partial) {
      for (size_t i = 0; i < sums.size(); ++i)
        product_.finish(task.batch, firstRow + i / tile_.vectors,
                        task.panel * tile_.vectors + i % tile_.vectors, sums[i]);
      return;
    }
    const Buffer kept = allocateSums();
    keep(sums, kept);
    finishKept(task, kept, firstRow, rows);
  }

  /// The variants share one epilogue.
  void emitOpenRows(const Task& task, const Scalar& firstRow, const Scalar& rows) {
    prefetchFinish(task, firstRow, rows);
    const Buffer kept = allocateSums();
    const std::vector<int64_t> heights = tileHeights();
    const std::function<void(size_t)> emitFrom = [&](size_t variant) {
      const int64_t height = heights[variant];
      const bool isExact = height == (variant == 0 ? 0 : heights[variant - 1]) + 1;
      builder_.vary(
          rows <= height,
          [&] { keep(multiply(task, rowsOf(task, firstRow, height, isExact ? height : rows)), kept); },
          [&] { emitFrom(variant + 1); });
    };
    emitFrom(0);
    finishKept(task, kept, firstRow, rows);
  }

  Buffer allocateSums() {
    return builder_.allocate({tile_.rows * tile_.panelWidth()}, product_.dot.sum, "sums", loop::Scope::Local);
  }

  void keep(const Index& sums, const Buffer& kept) {
    for (size_t i = 0; i < sums.size(); ++i) builder_.store(kept, {i * tile_.lanes}, sums[i]);
  }

  void finishKept(const Task& task, const Buffer& kept, const Scalar& firstRow, const Scalar& rows) {
    if (task.partial) addEarlierBlocks(task, kept, rows * tile_.vectors);
    const auto finishRow = [&](const Scalar& row) {
      for (int i = 0; i < tile_.vectors; ++i) {
        product_.finish(task.batch, firstRow + row, task.panel * tile_.vectors + i,
                        kept.load({row * tile_.panelWidth() + i * tile_.lanes}, tile_.lanes, true));
      }
    };
    builder_.ifThen(task.block == blockCount() - 1, [&] { builder_.count(rows, finishRow, "row"); });
  }

  /// Adds one block's sums to the running totals, and replaces them by those totals.
  void addEarlierBlocks(const Task& task, const Buffer& sums, const Scalar& vectors) {
    const Scalar first = task.tileInChunk * (tile_.rows * tile_.panelWidth());
    builder_.ifThen(blockCount() > 1, [&] {
      builder_.count(vectors, [&](const Scalar& vector) {
        const Scalar at = vector * tile_.lanes;
        const Scalar earlier = task.partial.load({first + at}, tile_.lanes, task.block > 0);
        const Scalar total = builder_.let(earlier + sums.load({at}, tile_.lanes, true), "total");
        builder_.store(task.partial, {first + at}, total);
        builder_.store(sums, {at}, total);
      });
    });
  }

  /// The rows of a tile beyond the `valid` ones repeat the last of those, and their sums are dropped.
  /// With a `ChunkCopy`, these are the rows' slots.
  Index rowsOf(const Task& task, const Scalar& firstRow, int64_t height, const Scalar& valid) const {
    const Scalar first = chunkCopy() ? task.tileInChunk * tile_.rows : firstRow;
    Index rows;
    for (int64_t i = 0; i < height; ++i) rows.push_back(first + min(i, max(valid - 1, 0)));
    return rows;
  }

  /// Keeps the value for each row in a variable, or at a constant distance from the first, which saves a
  /// register.
  Index forEachRow(const Index& rows, FunctionRef<Scalar(const Scalar& row)> valueAt) {
    Index starts;
    Scalar first;
    for (size_t i = 0; i < rows.size(); ++i) {
      const Scalar start = simplifier_(valueAt(rows[i]));
      if (i == 0) first = start;
      const Scalar distance = simplifier_(start - first);
      starts.push_back(i > 0 && distance.isConstant() ? starts[0] + distance : builder_.let(start, "row"));
    }
    return starts;
  }

  int64_t unrollingOf(int64_t steps) const {
    if (steps <= 3) return steps;
    // A lone tile is bound by reading its weights, and the hardware prefetches best for a short loop.
    if (tiles_.is(1) && estimate(rightBytes_) > builder_.cpu.l1Bytes) return 1;
    for (const int64_t factor : {4, 2, 3}) {
      if (steps % factor == 0) return factor;
    }
    return 1;
  }

  /// Whether neighbouring rows would read the same elements within these steps, as overlapping windows do,
  /// with too few registers to keep them in. LLVM would keep them anyway, and spill the sums.
  bool sharesLoads(const Index& rowStarts, int64_t steps) const {
    const int spare = builder_.cpu.vectorRegisters - (tile_.rows + 1) * tile_.vectors;
    const std::optional<int64_t> distance =
        rowStarts.size() > 1 ? simplifier_(rowStarts[1] - rowStarts[0]).known() : std::nullopt;
    const int64_t stride = loops_.back().stride.known().value_or(0);
    return spare < tile_.rows && distance && std::abs(*distance) < steps * stride && *distance % stride == 0;
  }

  /// A small tile has too few sums to hide their latency, so its steps take turns among several sets of
  /// them.
  int64_t setsOfSums(int64_t rows, int64_t unrolled) const {
    constexpr auto kInFlight =
        static_cast<int64_t>(tuning::kMultiplyAddLatency * tuning::kMultiplyAddsPerCycle);
    return std::clamp<int64_t>(kInFlight / (rows * tile_.vectors), 1, unrolled);
  }

  /// Gives the sums of one block, row by row.
  Index multiply(const Task& task, const Index& rows) {
    const BlockSteps block = stepsOf(task.block);
    const Scalar blockStart = builder_.let(
        simplifier_(((task.batch * panels_ + task.panel) * steps_ + block.first) * stepElements_), "panel");
    return product_.taps ? multiplyByTaps(task, rows, blockStart)
                         : multiplyInLoops(task, rows, blockStart, block.extents);
  }

  Index multiplyInLoops(const Task& task, const Index& rows, const Scalar& blockStart, Index extents) {
    const Scalar blockOffset = offsetOf(blocks_, unflatten(task.block, extentsOf(blocks_)));
    const Index rowStarts =
        forEachRow(rows, [&](const Scalar& row) { return product_.rowStart(task.batch, row) + blockOffset; });
    const Scalar blockSteps = product(extents);
    const int64_t wanted = unrollingOf(extents.back().known().value_or(1));
    const int64_t unrolled = sharesLoads(rowStarts, wanted) ? 1 : wanted;
    extents.back() = extents.back() / unrolled;
    TileSums sums(builder_, product_, std::ssize(rows), setsOfSums(std::ssize(rows), unrolled));
    const std::optional<Prefetch> ahead =
        planPrefetch(task, std::ssize(rows), blockStart, blockSteps, unrolled);

    builder_.count(extents, [&](Index at) {
      const Scalar round = Buffer("rounds", kInt64, extents).position(at);
      if (ahead) prefetch(*ahead, round);
      at.back() = at.back() * unrolled;
      for (int64_t u = 0; u < unrolled; ++u, at.back() = at.back() + 1)
        sums.addStep(rowStarts, offsetOf(loops_, at), blockStart + (round * unrolled + u) * stepElements_);
    });
    return sums.totals();
  }

  Index multiplyByTaps(const Task& task, const Index& rows, const Scalar& blockStart) {
    const TapRows& taps = *product_.taps;
    const int64_t height = std::ssize(rows), together = loops_[0].extent.integer(),
                  length = loops_[1].extent.integer();
    const int64_t unrolled = product_.dot.isPaired ? kPairedRound : unrollingOf(length);
    TileSums sums(builder_, product_, height, product_.dot.isPaired ? 1 : setsOfSums(height, unrolled));
    const std::optional<Prefetch> ahead = planPrefetch(task, height, blockStart, together * length, unrolled);

    builder_.count(
        together,
        [&](const Scalar& tapInBlock) {
          const Scalar tap = builder_.bounded(task.block * together + tapInBlock, product_.depth[0].extent);
          const Index pixels =
              forEachRow(rows, [&](const Scalar& row) { return taps.rowOf(task.batch, row, tap); });
          Scalar isNeeded = taps.padding.isNull();
          for (const Scalar& pixel : taps.padding.isNull() ? Index() : pixels)
            isNeeded = isNeeded || pixel != taps.padding;
          builder_.ifThen(simplifier_(isNeeded), [&] {
            const Scalar run = (task.batch * panels_ + task.panel) * product_.depth[0].extent + tap;
            sums.addRun(pixels, run, unrolled, [&](const Scalar& round) {
              if (ahead) prefetch(*ahead, tapInBlock * (length / unrolled) + round);
            });
          });
        },
        "tap");
    return sums.totals();
  }

  /// Each round fetches `share` elements, from `first + round * share` on. No share exceeds `most`.
  struct Prefetch {
    Scalar first, share;
    int64_t most;
  };

  /// Weights come from main memory, so the tiles of a chunk each fetch a share of the next block.
  std::optional<Prefetch> planPrefetch(const Task& task, int64_t rows, const Scalar& blockStart,
                                       const Scalar& blockSteps, int64_t unrolled) {
    if (!prefetches(rows)) return std::nullopt;
    const int64_t roundElements = stepElements_ * unrolled;
    const Scalar share = builder_.decide(ceilDiv(roundElements, chunkTiles_), roundElements);
    const Scalar ahead =
        select(chunkTiles_ == 1, tuning::kPrefetchBytes / product_.dot.right.bytes(),
               blockSteps * stepElements_ + task.tileInChunk * (blockSteps / unrolled) * share);
    return Prefetch{builder_.let(simplifier_(blockStart + ahead), "ahead"), share, roundElements};
  }

  void prefetch(const Prefetch& ahead, const Scalar& round) {
    const int64_t lineElements = tuning::kCacheLine / product_.dot.right.bytes();
    const int64_t lines = ceilingOf(ahead.share.known().value_or(ahead.most), lineElements);
    // An open share is fetched in groups of lines, each as long as those before it, so it takes few branches.
    const std::function<void(int64_t)> fetchFrom = [&](int64_t first) {
      const int64_t end = std::min(lines, std::max(2 * first, ceilingOf(lines, tuning::kPrefetchingTiles)));
      for (int64_t line = first; line < end; ++line) {
        const Scalar position = ahead.first + round * ahead.share + line * lineElements;
        prefetchLine(builder_, product_.right.load({position}, 1, true));
      }
      if (end < lines) builder_.ifThen(ahead.share > end * lineElements, [&] { fetchFrom(end); });
    };
    fetchFrom(0);
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const Product& product_;
  const RegisterTile tile_;
  /// The elements of a panel for one step along the depth.
  const int64_t stepElements_;
  const Scalar panels_;
  Scalar tiles_;
  std::vector<DepthLoop> blocks_, loops_;
  Scalar steps_;
  /// If the last of `blocks_` may leave a short block, the extent that it cuts; else null.
  Scalar cutExtent_;
  Scalar chunkTiles_;
  Scalar rightBytes_;
  /// With a `ChunkCopy`, the chunk of which each thread holds each tile.
  Buffer heldChunks_;
};

}  // namespace

std::string emitProduct(ScheduleBuilder& builder, const Product& product) {
  ProductSchedule schedule(builder, product);
  schedule.emit();
  return schedule.describe();
}

}  // namespace baton::schedule
