// The numbers that steer the CPU's schedules. None affects a result.
//
// "Hardware" marks a property of current x86 cores (Zen 4 and 5, Golden Cove). "Fitted" marks a value that
// was chosen by timing bench/cpu and bench/operators on two Zen 5 cores; tests/schedule/decisions shows what
// a change to one does.
#pragma once

#include <cstdint>

#include "compiler/options.h"

namespace baton::schedule::tuning {

// Threads.

/// Code is generated before the number of threads is known. Sizes that must be constants are chosen so that
/// this many finish together, and code that could leave more of them idle asks how many there are.
inline constexpr int64_t kPlannedThreads = 2;
/// This many large tasks keep up to 16 threads busy for three quarters of the time.
inline constexpr int64_t kPlentyOfTasks = 36;
/// Cycles of work below which a loop stays on one thread. Starting and joining threads takes about 1,000.
inline constexpr double kCyclesWorthThreads = 6000;
/// Outer loops are joined until there are this many rounds, which 16 threads share with a sixth left over at
/// most.
inline constexpr int64_t kEnoughRounds = 96;
/// A loop of open extents is cut into about this many tasks if it has more rounds.
inline constexpr int64_t kOpenTasks = 256;
/// Cycles of work that repay the divisions by which a task finds its place among open extents.
inline constexpr double kLeastTaskCycles = 1500;
/// Cycles that are assumed for a round of an irregular loop, with and without loops inside it. Guesses.
inline constexpr double kCyclesOfInnerLoops = 1000, kCyclesOfStatements = 10;

/// For a number, or for a `loop::Scalar` that is known at run time.
template <class Count>
Count roundUpToThreads(const Count& tasks) {
  return (tasks + (kPlannedThreads - 1)) / kPlannedThreads * kPlannedThreads;
}

// The core.

/// Bytes. Hardware.
inline constexpr int64_t kCacheLine = 64;
/// Vector multiply-adds, and loads, that start in each cycle. Hardware.
inline constexpr double kMultiplyAddsPerCycle = 2, kLoadsPerCycle = 2;
/// Cycles until a multiply-add's result can be used. Hardware.
inline constexpr double kMultiplyAddLatency = 4;
/// Bytes that a core reads in each cycle from L2 (hardware), and from main memory while both cores do
/// (measured).
inline constexpr double kL2BytesPerCycle = 32, kMemoryBytesPerCycle = 6;
/// Cycles for one vector of a simple operation, and of a square root or a function of libm. Hardware,
/// roughly.
inline constexpr double kCyclesOfSimpleOperation = 0.5, kCyclesOfCostlyOperation = 8;

// The register-tiled product.

/// More rows run out of address registers, and collide in L1. More vectors leave too few registers for rows.
inline constexpr int kMostTileRows = 8, kMostTileVectors = 8;
/// Cycles that each load, and the loop itself, add to a step even when they are not the bottleneck. Fitted.
inline constexpr double kCyclesAddedByLoad = 0.12, kCyclesAddedByLoop = 0.3;
/// A register tile needs this many columns if each batch has its own weights, and this many rows to repay
/// packing its right side at run time. Fitted.
inline constexpr int64_t kLeastColumns = 4, kLeastRowsToPack = 4;
/// Up to this depth, storing a contraction's results takes longer than computing them. If its rows are also
/// this long, it runs along them whatever the layout. Fitted.
inline constexpr int64_t kShallowDepth = 16, kLongRow = 32;
/// Fewer channels than this leave part of a vector empty.
inline constexpr int64_t kFewChannels = 16;
/// Up to this depth, passing a tile's sums through memory would cost a product of open rows over a tenth.
inline constexpr int64_t kShallowOpenDepth = 160;
/// An epilogue of up to this many vector operations is repeated for each register, rather than looped over.
inline constexpr int kShortEpilogue = 8;
/// Register tiles in a chunk of rows: the bounds when the chunk's rows stay in L2, and the size when the
/// weights outweigh the rows, without and with blocks of depth, whose partial sums need room too. Fitted.
inline constexpr int64_t kLeastChunkTiles = 8, kMostChunkTiles = 24;
inline constexpr int64_t kChunkTilesForLargeWeights = 128, kChunkTilesForBlockedWeights = 48;
/// An open chunk of this many tiles or more prefetches the same lines in each round, without further tests.
inline constexpr int64_t kPrefetchingTiles = 8;
/// Bytes that a lone tile prefetches ahead of its weights: about the memory's latency times its bandwidth.
inline constexpr int64_t kPrefetchBytes = 4096;

/// A block of one panel of weights. The block in use, the next one and the rows must all fit in L2.
inline int64_t depthBlockBytes(const CpuTarget& cpu) { return cpu.l2Bytes / 5; }
/// A chunk's rows, which every panel passes over.
inline int64_t chunkBytes(const CpuTarget& cpu) { return cpu.l2Bytes / 4; }

/// Finding each tap's pixel pays from this many channels, if padding makes an image this many times larger.
inline constexpr int64_t kLeastPixelChannels = 32;
inline constexpr double kLeastPaddedShare = 1.25;

// Paired terms.

/// Whether the core has two vector adders beside its two multipliers, and the registers to feed them all.
/// With AVX2's 16 registers, a trial kernel gained only a tenth.
inline bool hasSpareAdders(const CpuTarget& cpu) {
  return (cpu.name == "znver4" || cpu.name == "znver5") && cpu.vectorRegisters == 32;
}
/// Vectors of terms that such a core then adds in each cycle. Hardware.
inline constexpr double kPairedTermsPerCycle = 3;
/// Correcting and scaling a tile's sums after a run takes as long as this many of its steps. Fitted.
inline constexpr double kStepsToCorrect = 10;
/// For the copy of a run of one row. Fitted.
inline double cyclesToScaleRow(int64_t length) { return 40 + 0.3 * static_cast<double>(length); }
/// Register tiles whose rows a thread scales for itself, which then meet every panel. With fewer, passing
/// over the weights once for each chunk would be the bottleneck. Fitted.
inline constexpr int64_t kLeastCopiedTiles = 7;
/// A chunk's rows are scaled this many at a time, so that no row waits for its own size.
inline constexpr int64_t kRowsScaledTogether = 8;
/// Threads with a higher number than this do not remember which tiles they have copied.
inline constexpr int64_t kMostRememberingThreads = 128;
/// The share of the plain product's time that the model must promise.
inline constexpr double kPairedMargin = 0.93;

// Products of weights in few bits.

/// Up to this many rows of floats, decoding the weights again for each low tile takes less time than decoding
/// a panel for all of them. Fitted.
inline constexpr int64_t kMostRowsInLowTiles = 16;
/// The rows that a chunk may always have, which keeps the decoding of its panels at a few hundredths.
inline constexpr int64_t kRowsSharingPanel = 128;
/// Bytes that a lone row prefetches ahead of its codes, which it gets through faster than plain weights.
/// Fitted.
inline constexpr int64_t kCodedPrefetchBytes = 8192;
/// Fewer float32 weights stay in L2, where narrowing them would not speed a product up.
inline constexpr int64_t kLeastNarrowedWeights = 1 << 16;
/// Summing each row of bytes takes as long as multiplying it by 8 to 16 columns.
inline constexpr int64_t kLeastColumnsForRowTotals = 32;

// Winograd's algorithm.

/// With fewer input channels the transforms cost more than they save. Fitted.
inline constexpr int64_t kLeastWinogradChannels = 16;
/// Cycles to transform one vector of one point, in or out. Fitted.
inline constexpr double kCyclesToTransform = 3.5;
/// The share of the direct algorithm's time that the model must promise, since it omits the larger weights'
/// costs.
inline constexpr double kWinogradMargin = 0.9;
/// The share of the shorter of arithmetic and weight traffic that does not overlap with the longer. Fitted.
inline constexpr double kUnoverlappedShare = 0.2;
/// The fewest Winograd tiles in a chunk, when the weights stay in L2 and when each chunk streams them.
/// Fitted.
inline constexpr int64_t kTilesForCachedWeights = 10, kTilesForStreamedWeights = 24;

/// An open image gets the direct algorithm as a variant only if that wins below at least this many tiles.
inline constexpr int64_t kLeastDirectTiles = 5;

/// What may count on staying in L2 beside the data that streams through it.
inline int64_t residentBytes(const CpuTarget& cpu) { return cpu.l2Bytes * 3 / 4; }

// Bands.

/// Multiply-adds that take as long as passing a byte through the outer caches, and as an element's epilogue.
/// Fitted.
inline constexpr int64_t kWorkOfByte = 3, kWorkOfElement = 8;
/// The longest band that is tried, and the shortest along an axis that register tiles also cut. Fitted.
inline constexpr int64_t kLongestBand = 256, kShortestTiledBand = 24;

/// What is assumed of a feature map whose size is open.
inline constexpr int64_t kTypicalImageSide = 64;

/// A smaller image stays in L2 between two layers without bands.
inline int64_t leastChainedBytes(const CpuTarget& cpu) { return cpu.l2Bytes / 4; }

// Elementwise work and reductions.

/// Independent sums that hide an addition's latency. Hardware.
inline constexpr int kAccumulators = 4;
/// An axis shorter than this fills too little of a vector to repay a gather, a transpose or masks. Fitted.
inline constexpr int64_t kShortAxis = 4;
/// A reduction's axis runs along the lanes only from this length, since the lanes must be folded afterwards.
inline constexpr int64_t kShortestReducedAxis = 8;
/// Rows that go through one tile of an open row's columns before the next. They stay in L1 meanwhile.
inline constexpr int64_t kRowsSharingEdges = 16;
/// A reduction to one number is shared among threads from this many terms, in parts of this many. A part is
/// long enough to repay folding its lanes.
inline constexpr int64_t kLeastSharedTerms = 1 << 15, kTermsInPart = 1 << 12;
/// The simple operations that take as long as looking bytes up in registers, and one by one in memory.
inline constexpr int kCostOfPermutedLookup = 6, kCostOfGatheredLookup = 24;
/// The side of the largest block that is transposed in registers.
inline constexpr int64_t kLargestTranspose = 16;
/// A window is written out in full up to these sizes: a row of taps, all taps, and nodes of the loop IR.
inline constexpr int64_t kLongestUnrolledRow = 11, kLargestUnrolledWindow = 9, kMostUnrolledNodes = 8000;
/// The most rows whose reductions are folded together, which is the number of float32 lanes with AVX-512.
inline constexpr int64_t kMostGroupedRows = 16;

/// A group of rows, which several passes over it must find in L1.
inline int64_t rowGroupBytes(const CpuTarget& cpu) { return cpu.l1Bytes / 4; }

}  // namespace baton::schedule::tuning
