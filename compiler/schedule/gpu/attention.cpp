#include "compiler/schedule/gpu/attention.h"

#include <algorithm>

#include "compiler/schedule/gpu/cost_model.h"
#include "compiler/schedule/gpu/matrix.h"
#include "compiler/schedule/gpu/rows.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

constexpr std::string_view kName = "attention in one launch";
/// The rows of a block, from the most efficient to those that spread best over the SMs.
constexpr int kMostRows = 64, kFewestRows = 16;

bool isWork(const Stmt& stmt) {
  return stmt.kind != Stmt::Kind::Allocate && stmt.kind != Stmt::Kind::Let &&
         stmt.kind != Stmt::Kind::Evaluate;
}

/// The kernel's nests, if each fills a buffer.
std::vector<Nest> nestsOf(Grid& grid, const loop::Kernel& kernel, const Block& body) {
  std::vector<Nest> nests;
  for (size_t i = 0; i < body.size(); ++i) {
    if (!isWork(body[i])) continue;
    // Only a store that still has an index for each axis shows that it covers its buffer.
    const std::optional<loop::Map> original = asMap(kernel.body[i]), map = asMap(body[i]);
    if (!map || !original || !original->coversBuffer()) return {};
    nests.push_back(makeNest(*map, grid.simplifier));
  }
  return nests;
}

/// The three nests of attention. Each block takes some rows of one matrix in the batch through all of them.
class Attention {
 public:
  Attention(Grid& grid, std::vector<Nest> nests, MatrixProduct first, MatrixProduct second)
      : grid_(grid),
        scores_(std::move(nests[0])),
        weights_(std::move(nests[1])),
        result_(std::move(nests[2])),
        first_(std::move(first)),
        second_(std::move(second)) {}

  /// Whether each row of the result needs only that row of the two tensors before it.
  bool keepsToRows() {
    const Scalar firstRow = flatten(first_.batch) * size_.rows + flatten(first_.left.own);
    const Scalar secondRow = flatten(second_.batch) * size_.rows + flatten(second_.left.own);
    const auto equal = [&](const Scalar& a, const Scalar& b) { return grid_.simplifier(a - b).is(0); };
    const Scalar allRows = size_.batch * size_.rows, allScores = allRows * size_.columns;
    const bool haveSameRows = equal(second_.extents.batch, size_.batch) &&
                              equal(second_.extents.rows, size_.rows) &&
                              equal(grid_.sizeOf(space_.rows), allRows);
    const bool holdWholeRows =
        equal(grid_.sizeOf(scores_.axes), allScores) && equal(grid_.sizeOf(weights_.axes), allScores);
    if (!size_.depth.isConstant() || !haveSameRows || !holdWholeRows) return false;
    const bool writeOwnRow =
        isInRow(scores_.position, firstRow) && isInRow(weights_.position, flatten(space_.rows));
    return writeOwnRow && readsOnlyRow(weights_.value, flatten(space_.rows)) &&
           readsOnlyRow(result_.value, secondRow);
  }

  /// Blocks of many rows where those fill the device, and of few rows elsewhere.
  std::vector<Variant> variants() const {
    std::vector<Variant> found;
    for (int rows = kMostRows; rows >= kFewestRows; rows /= 2) {
      const bool isLast = rows == kFewestRows;
      const Scalar fillsDevice = size_.batch * ceilDiv(size_.rows, rows) >= grid_.target.smCount;
      Scalar condition = grid_.simplifier(isLast || fillsDevice);
      if (condition.is(0) || (!found.empty() && !isLast)) continue;
      Attention sized = *this;
      if (!sized.chooseLimit(rows)) continue;
      std::string sizes = isLast ? "few blocks" : "many blocks";
      if (!size_.columns.isConstant()) {
        condition = condition && size_.columns <= sized.heldColumns_;
        sizes = strFormat("{}up to {} scores in a row", isLast ? "" : "many blocks and ", sized.heldColumns_);
      }
      // Tiles are not to be mostly padding, unless that saves a kernel its separate launches.
      if (!size_.rows.isConstant() && !condition.is(1)) condition = condition && size_.rows >= rows / 2;
      found.push_back({condition, std::move(sizes), [sized]() mutable { sized.launch(); }});
      if (condition.is(1)) break;
    }
    return found;
  }

 private:
  /// Finds the longest rows of scores that a block of so many rows can hold.
  bool chooseLimit(int rows) {
    if (size_.columns.isConstant()) return chooseTilings(rows, size_.columns.integer());
    for (int64_t columns = tuning::kMostHeldColumns; columns >= tuning::kLeastHeldColumns; columns /= 2) {
      if (chooseTilings(rows, columns)) return true;
    }
    return false;
  }

  bool chooseTilings(int rows, int64_t columns) {
    heldColumns_ = columns;
    for (MatrixProduct* product : {&first_, &second_}) {
      const auto plan = [&](const Scalar& extent) {
        return grid_.plannedSize(extent, same(extent, size_.columns) ? columns / 2 : kMostRows);
      };
      const ProductExtents& extents = product->extents;
      const bool isHeld = !extents.depth.isConstant() && same(extents.depth, size_.columns);
      product->size = {plan(extents.batch), plan(extents.rows), plan(extents.columns), plan(extents.depth),
                       isHeld ? columns : product->size.greatestDepth};
    }
    // The second product finds its left operand in shared memory, which `cp.async` cannot read.
    second_.left.isCopied = false;
    const int64_t elementBytes = std::max(scores_.target.dtype().bytes(), weights_.target.dtype().bytes());
    const int64_t heldBytes = 2 * (rows * pitch() * elementBytes + kSharedAlignment);
    const std::optional<Tiling> first = tilingFor(first_, rows, heldBytes);
    const std::optional<Tiling> second = first ? tilingFor(second_, rows, heldBytes) : std::nullopt;
    if (!second) return false;
    firstTiling_ = *first;
    secondTiling_ = *second;
    return true;
  }

  void launch() {
    const int rows = firstTiling_.rows;
    grid_.chose(strFormat("{}, {}; then {}", kName, firstTiling_.str(), secondTiling_.str()));
    const Scalar tiles = grid_.simplifier(ceilDiv(size_.rows, rows));
    grid_.launch({size_.batch * tiles, tuning::kBlockThreads}, [&](const ThreadPlace& place) {
      const Scalar matrix = place.block / tiles, down = place.block % tiles;
      moveToSharedMemory(rows);
      // Sums that are known to be short need no compensation.
      if (!size_.columns.isConstant())
        weights_.value = Point().with(size_.columns, min(size_.columns, heldColumns_))(weights_.value);
      multiply(scores_, first_, firstTiling_,
               {.batch = Point().at(first_.batch, matrix), .down = down, .split = 0, .thread = place.thread});
      const RowMapping mapping{rows, tuning::kBlockThreads / rows};
      const Positions row = clampedPositions(grid_, down * rows + mapping.rowOf(place.thread), 1, size_.rows);
      scoped(grid_.builder, [&] {
        computeRow(grid_, weights_, {space_.rows, space_.columns, outerReductions(weights_.value)}, mapping,
                   place.thread, Point().at(space_.rows, matrix * size_.rows + row.positions[0]),
                   row.valid[0]);
      });
      grid_.barrier();
      multiply(
          result_, second_, secondTiling_,
          {.batch = Point().at(second_.batch, matrix), .down = down, .split = 0, .thread = place.thread});
    });
  }

  bool isInRow(const Scalar& position, const Scalar& row) {
    return grid_.simplifier(position / size_.columns - row).is(0);
  }

  bool readsOnlyRow(const Scalar& value, const Scalar& row) {
    const Index loads = loadsOf(value);
    return std::all_of(loads.begin(), loads.end(), [&](const Scalar& load) {
      const Buffer& buffer = load.node()->buffer;
      return (buffer != scores_.target && buffer != weights_.target) || isInRow(positionOf(load), row);
    });
  }

  /// An odd multiple of 8 elements, so that neighbouring rows lie in different banks.
  int64_t pitch() const { return (ceilingOf(heldColumns_, 8) | 1) * 8; }

  /// The tiling that waits for memory the fewest times, since a block's tiles follow one another.
  std::optional<Tiling> tilingFor(const MatrixProduct& product, int rows, int64_t heldBytes) const {
    Target rest = grid_.target;
    rest.sharedBytes = std::min<int64_t>(rest.sharedBytes, tuning::kAttentionSharedBytes) - heldBytes;
    if (rest.sharedBytes <= 0) return std::nullopt;
    const ProductSize& size = product.size;
    std::vector<Tiling> tilings = rankTilings(rest, product);
    std::erase_if(tilings, [&](const Tiling& t) {
      return t.rows != rows || t.threads() != tuning::kBlockThreads || t.splits > 1 || t.usesWgmma();
    });
    const auto waits = [&](const Tiling& t) {
      return ceilingOf(size.columns, t.columns) * ceilingOf(size.depth, t.depth * (t.stages - 1));
    };
    const auto best = std::min_element(tilings.begin(), tilings.end(),
                                       [&](const Tiling& a, const Tiling& b) { return waits(a) < waits(b); });
    return best == tilings.end() ? std::nullopt : std::optional(*best);
  }

  void moveToSharedMemory(int rows) {
    const auto within = [&](const Scalar& position) {
      return grid_.simplifier(position / size_.columns % size_.rows % rows * pitch() +
                              position % size_.columns);
    };
    PointerMap<Buffer> moved;
    for (Nest* nest : {&scores_, &weights_}) {
      const Buffer shared =
          grid_.builder.allocate({rows, pitch()}, nest->target.dtype(), "rows", Scope::Shared);
      moved[nest->target.node()] = shared;
      nest->target = shared;
      nest->position = within(nest->position);
    }
    loop::Rewriter redirect([&](const Scalar& /*before*/, const Scalar& part) {
      const Buffer shared = part.op() == Opcode::Load ? moved.get(part.node()->buffer.node()) : Buffer();
      return shared ? shared.load({within(positionOf(part))}, 1, part.operands().back()) : part;
    });
    for (Scalar* value : {&weights_.value, &result_.value, &second_.reduction, &second_.left.value})
      *value = redirect(*value);
  }

  void multiply(const Nest& nest, const MatrixProduct& product, const Tiling& tiling, TilePlace place) {
    grid_.loop(ceilDiv(grid_.sizeOf(product.right.own), tiling.columns), [&](const Scalar& across) {
      place.across = across;
      computeTile(grid_, nest, product, tiling, place);
      grid_.barrier();
    });
  }

  Grid& grid_;
  Nest scores_, weights_, result_;
  MatrixProduct first_, second_;
  const ProductExtents size_ = first_.extents;
  const RowSpace space_ = RowSpace::of(weights_);
  /// The longest row of scores that shared memory has room for.
  int64_t heldColumns_ = 0;
  Tiling firstTiling_{}, secondTiling_{};
};

}  // namespace

std::vector<Variant> attentionVariants(Grid& grid, const loop::Kernel& kernel, const Block& body) {
  if (std::ranges::count_if(body, isWork) != 3 || kernel.results.size() != 1) return {};
  std::vector<Nest> nests = nestsOf(grid, kernel, body);
  if (nests.empty() || nests[2].target != kernel.results[0] ||
      !hasBoxReductions(grid, RowSpace::of(nests[1])))
    return {};
  std::optional<MatrixProduct> first = findMatrixProduct(grid, nests[0]);
  std::optional<MatrixProduct> second = first ? findMatrixProduct(grid, nests[2]) : std::nullopt;
  if (!second) return {};
  Attention attention(grid, std::move(nests), std::move(*first), std::move(*second));
  if (!attention.keepsToRows()) {
    grid.remarks.declined(kName, "a row of the result needs other rows' scores");
    return {};
  }
  std::vector<Variant> variants = attention.variants();
  if (variants.empty()) grid.remarks.declined(kName, "the scores' rows do not fit in shared memory");
  return variants;
}

}  // namespace baton::gpu
