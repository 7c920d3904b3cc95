#include "core/ops/context.h"

#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/loop/symbolic_extents.h"

namespace baton {

TensorInfo TensorInfo::of(Type tensor) {
  TensorInfo info{.dtype = tensor.dtype()};
  info.shape.reserve(tensor.rank());
  for (const int64_t dim : tensor.shape())
    info.shape.push_back(dim >= 0 ? Scalar(dim) : Scalar::unknown(kInt64, dim));
  return info;
}

std::string TensorInfo::str() const {
  return shape.empty() ? dtype.str() : strFormat("Tensor[{}, {}]", shapeText(shape), dtype);
}

std::string ShapeText::str() const { return "(" + join(shape) + ")"; }

std::string ShownValues::spell(const Scalar& value) {
  if (value.isConstant() || value.isUnknown()) return value.str();
  const auto isSame = [&](const Scalar& earlier) { return same(earlier, value); };
  const size_t position = std::find_if(values.begin(), values.end(), isSame) - values.begin();
  if (position == values.size()) values.push_back(cast(kInt64, value));
  return "{" + std::to_string(position) + "}";
}

std::string ShownValues::spell(const ShapeText& text) {
  std::vector<std::string> extents;
  for (const Scalar& extent : text.shape) extents.push_back(spell(extent));
  return "(" + join(extents) + ")";
}

Blame Blame::with(int other) const {
  Blame blame = *this;
  blame.related.push_back(other);
  return blame;
}

Blame Blame::helping(std::string text, std::string newValue) const {
  Blame blame = *this;
  blame.help = std::move(text);
  blame.replacement = std::move(newValue);
  return blame;
}

std::string_view faultCode(Fault fault) {
  constexpr std::string_view kCodes[] = {"shape-mismatch", "rank-mismatch",     "dtype-mismatch",
                                         "type-mismatch",  "axis-out-of-range", "invalid-attribute",
                                         "invalid-layout", "invalid-argument"};
  return kCodes[static_cast<size_t>(fault)];
}

void OpContext::checkAtRunTime(const Scalar& /*condition*/, const std::string& /*message*/,
                               const Index& /*shown*/) {}

Scalar OpContext::merged(const Scalar& a, const Scalar& b) {
  // A name that the program wrote says more than a formula, and either more than a name that was made up.
  const auto obscurity = [](const Scalar& value) {
    if (!value.isSymbolic()) return value.isConstant() ? 0 : 3 * Extent::kMaxLeaves;
    const Extent extent = Extent::ofDim(value.integer());
    return extent.leafCount() + Extent::kMaxLeaves * (extent.hasAnonymousName() ? 2
                                                      : extent.hasFreshName()   ? 1
                                                                                : 0);
  };
  return obscurity(b) < obscurity(a) ? b : a;
}

Scalar OpContext::stretched(const Scalar& a, const Scalar& b) {
  if (a.is(1) || b.is(1) || same(a, b)) return a.is(1) ? b : a;
  if (a.isConstant() || b.isConstant()) return a.isConstant() ? a : b;
  loop::ExtentFinder finder;
  const Extent extent = broadcastExtent(finder.extentOf(a), finder.extentOf(b));
  return extent.isUnknown() ? select(a == 1, b, a) : loop::scalarOf(extent);
}

std::string OpContext::argName(int arg) const {
  return arg < op().args.size() ? strFormat("`{}`", op().args[arg].name) : strFormat("argument {}", arg + 1);
}

void OpContext::expect(int arg, const TensorInfo& wanted, std::string_view reason, int source) {
  if (!known(arg)) return infer(arg, wanted);
  const TensorInfo given = tensor(arg);
  Scalar matches = given.rank() == wanted.rank();
  for (int axis = 0; axis < given.rank() && !matches.is(0); ++axis)
    matches = matches && given.shape[axis] == wanted.shape[axis];
  if (matches.is(1) && given.dtype == wanted.dtype) return;

  const Blame blame = source < 0 ? onArg(arg) : onArg(arg).with(source);
  require(matches, given.rank() == wanted.rank() ? Fault::ShapeMismatch : Fault::RankMismatch, blame,
          "{} has shape {}, but must have shape {}{}{}", argName(arg), shapeText(given.shape),
          shapeText(wanted.shape), reason.empty() ? "" : ": ", reason);
  if (given.dtype == wanted.dtype) return;
  fail(Fault::DtypeMismatch,
       blame.helping(strFormat("convert it with `cast(..., dtype=\"{}\")`", wanted.dtype)),
       "{} is {}, but must be {}", argName(arg), given.dtype, wanted.dtype);
}

TensorInfo OpContext::tensorOfRank(int arg, int rank) {
  TensorInfo info = tensor(arg);
  if (info.rank() == rank) return info;
  fail(Fault::RankMismatch, onArg(arg), "{} must have rank {}, but has shape {}", argName(arg), rank,
       shapeText(info.shape));
}

TensorInfo OpContext::tensorOfRankAtLeast(int arg, int rank) {
  TensorInfo info = tensor(arg);
  if (info.rank() >= rank) return info;
  fail(Fault::RankMismatch, onArg(arg), "{} must have rank {} or more, but has shape {}", argName(arg), rank,
       shapeText(info.shape));
}

void OpContext::requireFloat(int arg) {
  const DType dtype = tensor(arg).dtype;
  if (dtype.isFloat() || dtype.code >= DType::FirstCustom) return;
  fail(Fault::DtypeMismatch, onArg(arg).helping("convert it with `cast(..., dtype=\"float32\")`"),
       "{} must hold floats, but is {}", argName(arg), dtype);
}

void OpContext::requireInteger(int arg) {
  const DType dtype = tensor(arg).dtype;
  if (dtype.isInteger()) return;
  fail(Fault::DtypeMismatch, onArg(arg).helping("convert it with `cast(..., dtype=\"int32\")`"),
       "{} must hold integers, but is {}", argName(arg), dtype);
}

void OpContext::requireSameDtype(int arg, int reference) {
  const DType given = tensor(arg).dtype, wanted = tensor(reference).dtype;
  if (given == wanted) return;
  fail(Fault::DtypeMismatch,
       onArg(arg).with(reference).helping(
           strFormat("nothing converts by itself; use `cast(..., dtype=\"{}\")`", wanted)),
       "{} is {}, but {} is {}", argName(arg), given, argName(reference), wanted);
}

int OpContext::checkedAxis(int64_t axis, int rank, std::string_view attr) {
  if (axis >= -rank && axis < rank) return static_cast<int>(axis < 0 ? axis + rank : axis);
  const std::string help =
      rank == 0 ? "a scalar has no axes" : strFormat("use an axis from {} to {}", -rank, rank - 1);
  fail(Fault::AxisOutOfRange, onAttr(attr).with(0).helping(help),
       "axis {} is out of range for a tensor of rank {}", axis, rank);
}

std::vector<int> OpContext::axes(std::string_view attr, int rank) {
  std::vector<int> result;
  for (const int64_t written : integers(attr)) {
    const int axis = checkedAxis(written, rank, attr);
    if (std::find(result.begin(), result.end(), axis) != result.end()) {
      fail(Fault::InvalidAttribute, onAttr(attr), "`{}` names axis {} twice", attr, axis);
    }
    result.push_back(axis);
  }
  return result;
}

Index OpContext::broadcast(const Index& a, const Index& b, int arg, int other) {
  Index shape = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Scalar &x = a[a.size() - back], &y = b[b.size() - back];
    shape[shape.size() - back] = stretched(x, y);
    if (x.is(1) || y.is(1) || same(x, y)) continue;
    require(x == y || x == 1 || y == 1, Fault::ShapeMismatch, onArg(arg).with(other),
            "shapes {} and {} do not broadcast: extents {} and {} differ, and neither is 1", shapeText(a),
            shapeText(b), x, y);
  }
  return shape;
}

}  // namespace baton
