#include "compiler/schedule/gpu/attention.h"

#include <algorithm>

#include "compiler/schedule/gpu/cost_model.h"
#include "compiler/schedule/gpu/matrix.h"
#include "compiler/schedule/gpu/rows.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

constexpr std::string_view kName = "attention in one launch";

/// The kernel's nests, if it has nothing else and they are static.
std::vector<Nest> nestsOf(Grid& grid, const loop::Kernel& kernel) {
  std::vector<Nest> nests;
  for (const Stmt& stmt : kernel.body) {
    if (stmt.kind == Stmt::Kind::Allocate && stmt.buffer.isStatic()) continue;
    const std::optional<loop::Map> map = asMap(stmt);
    if (!map || !map->coversBuffer()) return {};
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
    const int64_t allRows = size_.batch * size_.rows;
    const bool haveSameRows = second_.size.batch == size_.batch && second_.size.rows == size_.rows &&
                              grid_.sizeOf(space_.rows).is(allRows);
    const bool holdWholeRows = scores_.target.size().is(allRows * size_.columns) &&
                               same(scores_.target.size(), weights_.target.size());
    if (!grid_.sizeOf(first_.left.depth).isConstant() || !haveSameRows || !holdWholeRows) return false;
    const bool writeOwnRow =
        isInRow(scores_.position, firstRow) && isInRow(weights_.position, flatten(space_.rows));
    return writeOwnRow && readsOnlyRow(weights_.value, flatten(space_.rows)) &&
           readsOnlyRow(result_.value, secondRow);
  }

  bool chooseTilings() {
    constexpr int kFewestRows = 16;
    // The second product finds its left operand in shared memory, which `cp.async` cannot read.
    second_.left.isCopied = false;
    for (const int rows : {64, 32, kFewestRows}) {
      const bool leavesSmsIdle = size_.batch * ceilingOf(size_.rows, rows) < grid_.target.smCount;
      if (leavesSmsIdle && rows > kFewestRows) continue;
      const int64_t elementBytes = std::max(scores_.target.dtype().bytes(), weights_.target.dtype().bytes());
      const int64_t heldBytes = 2 * (rows * pitch() * elementBytes + kSharedAlignment);
      const std::optional<Tiling> first = tilingFor(first_, rows, heldBytes);
      const std::optional<Tiling> second = tilingFor(second_, rows, heldBytes);
      if (!first || !second) continue;
      firstTiling_ = *first;
      secondTiling_ = *second;
      return true;
    }
    return false;
  }

  void launch() {
    const int rows = firstTiling_.rows;
    grid_.remarks.chose(strFormat("{}, {}; then {}", kName, firstTiling_.str(), secondTiling_.str()));
    const int64_t tiles = ceilingOf(size_.rows, rows);
    grid_.launch({size_.batch * tiles, tuning::kBlockThreads}, [&](const ThreadPlace& place) {
      const Scalar matrix = place.block / tiles, down = place.block % tiles;
      moveToSharedMemory(rows);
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

 private:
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
  int64_t pitch() const { return (ceilingOf(size_.columns, 8) | 1) * 8; }

  /// The tiling that waits for memory the fewest times, since a block's tiles follow one another.
  std::optional<Tiling> tilingFor(const MatrixProduct& product, int rows, int64_t heldBytes) const {
    Target rest = grid_.target;
    rest.sharedBytes = std::min<int64_t>(rest.sharedBytes, tuning::kAttentionSharedBytes) - heldBytes;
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
  const ProductSize size_ = first_.size;
  const RowSpace space_ = RowSpace::of(weights_);
  Tiling firstTiling_{}, secondTiling_{};
};

}  // namespace

bool scheduleAttention(Grid& grid, const loop::Kernel& kernel) {
  const auto isNest = [](const Stmt& stmt) { return stmt.kind != Stmt::Kind::Allocate; };
  if (std::count_if(kernel.body.begin(), kernel.body.end(), isNest) != 3 || kernel.results.size() != 1)
    return false;
  std::vector<Nest> nests = nestsOf(grid, kernel);
  if (nests.empty() || nests[2].target != kernel.results[0] ||
      !hasBoxReductions(grid, RowSpace::of(nests[1])))
    return false;
  std::optional<MatrixProduct> first = findMatrixProduct(grid, nests[0]);
  std::optional<MatrixProduct> second = first ? findMatrixProduct(grid, nests[2]) : std::nullopt;
  if (!second) return false;
  Attention attention(grid, std::move(nests), std::move(*first), std::move(*second));
  if (!attention.keepsToRows())
    return grid.remarks.declined(kName, "a row of the result needs other rows' scores");
  if (!attention.chooseTilings())
    return grid.remarks.declined(kName, "the scores' rows do not fit in shared memory");
  attention.launch();
  return true;
}

}  // namespace baton::gpu
