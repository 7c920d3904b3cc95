// Every number that steers the GPU schedules, with its unit and its origin. The costs of matrix products are
// fitted to timings. The others were chosen by hand, for the reasons given, and tried only on an H100.
#pragma once

#include <cstdint>

namespace baton::gpu::tuning {

// What stays on the host.

/// Launches in one kernel. Past this, as for a concatenation of thousands of tensors, the host is faster.
inline constexpr int64_t kMostLaunches = 256;
/// Elements of an array in one thread, which has at most 255 registers.
inline constexpr int64_t kMostPrivateElements = 256;
/// Elements of an integer tensor that is taken for a shape or a counter, which the host will need.
inline constexpr int64_t kMostBookkeepingElements = 8;

// Every schedule.

/// Thread blocks for each SM when their number depends on a tensor's elements: enough to fill it.
inline constexpr int64_t kPersistentBlocksPerSm = 8;
/// Threads in a block where nothing asks for another number: a warp for each of an SM's four schedulers.
inline constexpr int kBlockThreads = 128;
/// Neighbouring elements that a thread computes for the sake of wide accesses: one vector of float16.
inline constexpr int kMostLanes = 8;
/// Terms of reductions that a thread writes out rather than loops over, which bounds the size of its code.
inline constexpr int64_t kMostUnrolledTerms = 320;
/// Terms that are written out along an axis too long to write out whole: one vector of float16.
inline constexpr int64_t kUnrolledTermsOfLongAxis = 8;
/// Additions to a float32 total before it is compensated. Equal terms all round the same way, and this many
/// can put it off by 1e-4.
inline constexpr int64_t kMostPlainAdditions = 4096;
/// What an open size is planned as in a variant that has no upper limit: more than fills any GPU.
inline constexpr int64_t kVeryLarge = int64_t{1} << 30;

// The elementwise schedule.

/// Nodes of the loop IR in one thread, and about how many a function of libm expands to.
inline constexpr int64_t kMostNodesPerThread = 2500, kNodesPerLibmCall = 100;
/// Elements in a thread's box, which must fit its registers.
inline constexpr int64_t kMostBoxElements = 32;
/// Neighbouring windows in a thread's box.
inline constexpr int64_t kMostBoxWindows = 4;
/// Threads for each SM that must be left after threads take whole vectors, and after they take boxes.
inline constexpr int64_t kThreadsPerSmAfterVectors = 64, kThreadsPerSmAfterBoxes = 512;

// The schedule of rows.

/// Terms in the shortest row that threads share: one for each thread of a warp.
inline constexpr int64_t kShortestSharedRow = 32;
/// Vectors of a row that a thread aims to take.
inline constexpr int64_t kRowVectorsPerThread = 4;
/// Vectors that a thread can have under way at once. A row that fits them is read only once.
inline constexpr int64_t kRowVectorsInFlight = 8;
/// Threads for each SM, past which more of them in a row hide no more latency.
inline constexpr int64_t kRowThreadsPerSm = 1024;
/// Thread blocks for each SM that rows aim for, and that the segments of a split reduction aim for.
inline constexpr int64_t kRowBlocksPerSm = 2, kSegmentBlocksPerSm = 4;
/// Terms for each thread in the shortest segment that is worth a second launch.
inline constexpr int64_t kSegmentTermsPerThread = 32;
/// Partial results that a thread reads from shared memory between two barriers.
inline constexpr int kMostPartialsRead = 16;
/// Segments below which a second launch costs more than it gains.
inline constexpr int64_t kFewestSegments = 3;
/// Rows that the variant for few rows is planned for.
inline constexpr int64_t kFewRows = 64;
/// Terms in the longest open row that one warp takes: as many vectors of float32 as its threads aim for.
inline constexpr int64_t kLongestWarpRow = 512;
/// What an extent is planned as if it differs from row to row, as the windows of adaptive pooling do.
inline constexpr int64_t kVaryingExtent = 64;

// Matrix products: the limits of a tiling.

/// Rows, columns or depth below which most of even the smallest tile would be padding.
inline constexpr int64_t kThinnestProduct = 8;
/// Partial sums of one result, over slices and splits, that the epilogue adds up.
inline constexpr int kMostPartialSums = 16;
/// Vectors that a thread holds in registers on their way to shared memory.
inline constexpr int kMostHeldVectors = 8;
/// Bytes of accumulators in a thread: half its registers if tensor cores are fed by copies alone, else a
/// quarter, and an eighth on OpenCL's unknown devices.
inline constexpr int64_t kMostBytesOfCopiedSums = 512, kMostBytesOfCudaSums = 256,
                         kMostBytesOfOpenClSums = 128;
/// Registers that a thread needs for addresses and counters.
inline constexpr int64_t kOverheadRegisters = 48;
/// The share of the SMs that clusters of more than two blocks can use, since a cluster stays within a GPC.
inline constexpr double kSmsUsableByClusters = 10.0 / 11;
/// Vectors that the epilogue loads together, since a load cannot pass a store.
inline constexpr int kEpilogueVectorsInFlight = 4;
/// Additions to a compensated accumulator between carries, each of which costs as much as six.
inline constexpr int64_t kAdditionsPerCarry = 256;
/// Bytes of shared memory for a block of attention, so that two fit an H100's SM.
inline constexpr int64_t kAttentionSharedBytes = 100 << 10;
/// The range within which a limit is sought for the open rows of scores that a block holds, in elements.
inline constexpr int64_t kLeastHeldColumns = 64, kMostHeldColumns = 2048;

// Matrix products with open extents. None of these numbers has been timed.

/// Tilings of one product, and of one with several open sizes, whose ranges say less about its shape.
inline constexpr int kMostTilings = 3, kMostTilingsOfOpenSides = 2;
/// What a further tiling must gain to be worth its code: about a fifth of the time at one sampled size.
inline constexpr double kLossPerTiling = 0.2;
/// Tilings are compared at sizes that start from the smallest tile and grow by a fixed ratio.
inline constexpr int64_t kSmallestSample = 16, kSampleRatio = 4, kMostSamples = 7;
/// Results for each SM past which the best tiling no longer changes: four of the largest tiles.
inline constexpr int64_t kSampledResultsPerSm = 4 * 128 * 256;
/// Terms that an open depth is planned as at least, so that a pipeline has something to fetch ahead.
inline constexpr int64_t kLeastPlannedDepth = 128;

// Matrix products: their costs. These are a least-squares fit to the times of some 5,000 tilings on an H100;
// bench/gpu/fit_costs.py fits them anew. Only the order that they put tilings in matters.
namespace costs {

/// Multiply-adds for each cycle of an SM, by the instruction that does them.
inline constexpr double kFmaProductsPerCycle = 260, kMmaProductsPerCycle = 5500,
                        kWgmmaProductsPerCycle = 5500;
/// Cycles for each byte that goes from shared memory to registers, which `wgmma` has no need of.
inline constexpr double kFmaPerByteRead = 0.0038, kMmaPerByteRead = 0.0086, kWgmmaPerByteRead = 0;
/// Threads that a block needs to keep an SM busy by itself.
inline constexpr double kFmaBusyThreads = 190, kMmaBusyThreads = 180, kWgmmaBusyThreads = 120;
/// Cycles for each byte that is brought to shared memory, and for each element that passes registers on the
/// way.
inline constexpr double kPerByteFetched = 0.0078, kPerElementGathered = 0.19;
/// Bytes that the L2 cache gives one SM in a cycle.
inline constexpr double kCacheBytesPerCycle = 88;
/// Cycles for each depth tile's barrier, and for a fetch, which the other stages hide.
inline constexpr double kPerDepthTile = 54, kFetchLatency = 200;
/// Cycles in the epilogue for each partial sum, for each that comes from another block, and for each result.
inline constexpr double kPerSum = 0.088, kPerSumOfPeer = 0.16, kPerResult = 0.038;
/// Cycles to start a block, to start a wave of them, and to join split sums in a cluster or by a second
/// launch.
inline constexpr double kPerBlock = 620, kPerWave = 2000, kToJoinCluster = 2200, kToLaunchAgain = 5000;

}  // namespace costs
}  // namespace baton::gpu::tuning
