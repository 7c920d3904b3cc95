// Running sums and products.
#include "core/loop/compensated_sum.h"
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void relateScan(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  if (!ctx.isNone("axis")) ctx.axis("axis", data.rank());
  ctx.result({ctx.isNone("axis") ? Index{data.size()} : data.shape, ctx.dtype("dtype", data.dtype)});
}

/// Fills a buffer with the running totals of the first argument.
class Scan {
 public:
  Scan(Lowering& k, Opcode combiner, Buffer totals)
      : k_(k),
        combiner_(combiner),
        totals_(std::move(totals)),
        data_(k.reshaped(k.arg(0), totals_.shape())),
        axis_(k.axis("axis", totals_.rank())),
        inner_(entriesFrom(totals_.shape(), axis_ + 1)),
        start_(identityOf(combiner, totals_.dtype())),
        isExclusive_(k.flag("exclusive")) {}

  void run() {
    const bool isLong = combiner_ == Opcode::Add && loop::mayBeLongSum(totals_.dtype(), totals_.dim(axis_));
    const Index rows = entries(totals_.shape(), 0, axis_);
    if (product(inner_).is(1))
      return k_.forEach(rows, [&](const Index& row) { isLong ? sumLongRow(row) : scanRow(row); });
    const Buffer lost =
        isLong ? k_.allocate(withoutEntry(totals_.shape(), axis_), totals_.dtype(), "lost") : Buffer();
    k_.forEach(rows, [&](const Index& outer) { scanSlices(outer, lost); });
  }

 private:
  Scalar term(const Index& at) const { return cast(totals_.dtype(), data_.at(at)); }

  /// Takes one more element of a row into the cell `running`. `total` is an expression that reads that cell.
  void step(const Index& row, const Scalar& i, const Buffer& running, const Scalar& total) {
    const Index at = withInserted(concatenated(row, {i}), axis_ + 1, 0, inner_.size());
    const Scalar before = k_.let(total, "before");
    k_.set(running, binary(combiner_, running(), term(at)));
    k_.store(totals_, at, isExclusive_ ? before : total);
  }

  void scanRow(const Index& row) {
    const Buffer total = k_.cell(start_, "total");
    k_.loop(totals_.dim(axis_), [&](const Scalar& i) { step(row, i, total, total()); });
  }

  /// Compensating at each term would make it wait for several operations on the one before.
  void sumLongRow(const Index& row) {
    constexpr int64_t kBlockTerms = 32;
    const Scalar length = totals_.dim(axis_);
    const Buffer carried = k_.cell(start_, "carried"), recent = k_.cell(start_, "recent");
    k_.loop(ceilDiv(length, kBlockTerms), [&](const Scalar& block) {
      const Scalar first = block * kBlockTerms;
      k_.loop(min(length - first, kBlockTerms),
              [&](const Scalar& i) { step(row, first + i, recent, carried() + recent()); });
      const Scalar lost = k_.let(additionError(carried(), recent()), "lost");
      k_.set(carried, carried() + recent());
      k_.set(recent, lost);
    });
  }

  /// Each slice follows from the one before, so the work within a slice vectorises. `lost` may be null.
  void scanSlices(const Index& outer, const Buffer& lost) {
    // A schedule vectorises only loops that hold a single store.
    const auto forEachLine = [&](FunctionRef<void(const Index&)> store) {
      k_.forEach(inner_, [&](const Index& within) { store(concatenated(outer, within)); });
    };
    if (lost) forEachLine([&](const Index& line) { k_.store(lost, line, 0); });
    k_.loop(totals_.dim(axis_), [&](const Scalar& i) {
      const auto before = [&](const Index& line) {
        return when(i > 0, totals_.at(withInserted(line, axis_, i - 1)), start_);
      };
      const auto next = [&](const Index& line) {
        const Scalar own = isExclusive_ ? when(i > 0, term(withInserted(line, axis_, i - 1)), start_)
                                        : term(withInserted(line, axis_, i));
        return lost ? own + lost.at(line) : own;
      };
      forEachLine([&](const Index& line) {
        k_.store(totals_, withInserted(line, axis_, i), binary(combiner_, before(line), next(line)));
      });
      if (lost)
        forEachLine(
            [&](const Index& line) { k_.store(lost, line, additionError(before(line), next(line))); });
    });
  }

  Lowering& k_;
  Opcode combiner_;
  Buffer totals_, data_;
  int axis_;
  Index inner_;
  Scalar start_;
  bool isExclusive_;
};

template <Opcode Combiner>
void lowerScan(Lowering& k) {
  // A total of 16-bit floats would stop growing, so the scan runs in float32 and only its results are
  // rounded.
  const DType working = sumType(k.output().dtype);
  const bool widens = working != k.output().dtype;
  const Buffer totals = widens ? k.allocate(k.output().shape, working, "totals") : k.defineByStores();
  Scan(k, Combiner, totals).run();
  if (widens) defineCopy(k, totals);
}

OpDef scan(std::string_view name, std::string_view doc, void (*lower)(Lowering&)) {
  return {
      .name = name,
      .doc = doc,
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ScanopAttrs",
      .attrs = {{"axis", AttrKind::Int, kNone, "The axis to run along; `None` flattens the tensor first."},
                {"dtype", AttrKind::DType, "",
                 "The type to accumulate and answer in; that of `data` if empty."},
                {"exclusive", AttrKind::Bool, kNone, "Leaves each element out of its own result."}},
      .relate = relateScan,
      .lower = lower,
  };
}

}  // namespace

void add_scan_ops(OperatorSet& operators) {
  operators.add(scan("cumsum", "The running sum along an axis.", lowerScan<Opcode::Add>));
  operators.add(scan("cumprod", "The running product along an axis. Integers wrap.", lowerScan<Opcode::Mul>));
}

}  // namespace baton::ops
