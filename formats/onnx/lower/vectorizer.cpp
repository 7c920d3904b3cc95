#include "formats/onnx/lower/vectorizer.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/loop/builder.h"
#include "core/loop/interpreter.h"
#include "core/ops/lower_graph.h"
#include "formats/onnx/lower/float_bits.h"

namespace baton::onnx::lower {

using loop::Buffer;
using loop::Index;
using loop::Scalar;

namespace {

/// ONNX has no way to fail a check, or to read bits as another type.
Scalar expressible(const Scalar& /*before*/, const Scalar& value) {
  if (value.op() == Opcode::Bitcast) return bitcastByArithmetic(value.dtype(), value.operand(0));
  return value.op() == Opcode::Check ? value.operand(1) : value;
}

/// Kernels rely on a float that is too great for an integer becoming the highest one. Runtimes give the
/// lowest.
Expr saturatingCast(Emitter& e, const Expr& x, DType dtype) {
  const Expr converted = e.cast(x, dtype);
  if (dtypeOf(x) != kFloat32 || (dtype != kInt32 && dtype != kInt64)) return converted;
  const Scalar highest = loop::highest(dtype);
  const Expr isPast = e.apply(Opcode::Le, e.scalar(kFloat32, static_cast<double>(highest.integer())), x);
  return e.select(isPast, e.scalar(highest), converted);
}

}  // namespace

Vectorizer::Vectorizer(Emitter& emitter, const loop::Kernel& kernel) : e_(emitter), folder_(expressible) {
  for (const Buffer& param : kernel.params) params_.insert(param.node());
  simplifier_.bindExtents(kernel);
}

Expr Vectorizer::contentsOf(const Buffer& buffer) {
  if (const auto* found = buffers_.find(buffer.node())) return found->second;
  if (buffer.contents()) return e_.constant(*buffer.contents());
  return e_.expand(e_.scalar(buffer.dtype(), 0), valuesOf(buffer.shape()));
}

void Vectorizer::setContents(const Buffer& buffer, const Expr& tensor) {
  buffers_[buffer.node()] = {buffer, tensor};
  memo_ = {};
}

void Vectorizer::noteFinal(const Buffer& buffer) {
  const Tensor* value = e_.known(contentsOf(buffer));
  if (value && buffer.isStatic()) folder_.replace(buffer, Buffer(*value));
}

void Vectorizer::setVariable(const Scalar& var, const Expr& value) {
  variables_[var.node()] = {var, Dependence{.isConstant = false}, value};
}

void Vectorizer::let(const Scalar& var, const Scalar& value) {
  const Scalar folded = folder_(value);
  const Dependence dependence = dependenceOf(folded);
  if (dependence.isConstant) return folder_.replace(var, folded);
  const Expr tensor = spread(folded);
  variables_[var.node()] = {var, dependence, tensor};
}

void Vectorizer::bindInputsOf(std::span<const loop::Stmt> block) {
  memo_ = {};
  loop::forEachNode(block, [&](const Scalar& part) {
    if (Known* variable = variables_.find(part.node())) variable->tensor = e_.bound(variable->tensor);
    auto* stored = part.op() == Opcode::Load ? buffers_.find(part.node()->buffer.node()) : nullptr;
    if (stored) stored->second = e_.bound(stored->second);
  });
}

void Vectorizer::within(const Index& vars, const Index& extents, FunctionRef<void()> body) {
  const Exprs sizes = valuesOf(extents);
  if (grid_.size() + vars.size() > std::numeric_limits<AxisSet>::digits)
    e_.refuse("this has too many axes for ONNX");
  for (size_t i = vars.size(); i-- > 0;) {
    const Tensor* number = e_.known(sizes[i]);
    grid_.push_back({vars[i], number ? Scalar(number->integer(0)) : extents[i], sizes[i]});
    simplifier_.bind(vars[i], grid_.back().extent);
  }
  PointerMap<Known> outer = std::exchange(memo_, {});
  body();
  grid_.resize(grid_.size() - vars.size());
  // A nest that stores has changed what loads give; a reduction has not.
  memo_ = grid_.empty() ? PointerMap<Known>() : std::move(outer);
}

Exprs Vectorizer::valuesOf(const Index& values) {
  Exprs tensors;
  for (const Scalar& value : values) tensors.push_back(valueOf(value));
  return tensors;
}

Expr Vectorizer::filled(const Scalar& value) {
  const AxisSet all =
      grid_.empty() ? 0 : ~AxisSet{0} >> (std::numeric_limits<AxisSet>::digits - grid_.size());
  return along(folder_(value), labelsOf(all));
}

int Vectorizer::positionOf(const Scalar& var) const {
  const auto found = std::ranges::find(grid_, var.node(), [](const Axis& axis) { return axis.var.node(); });
  return found == grid_.end() ? kUnit : static_cast<int>(found - grid_.begin());
}

Vectorizer::Dependence Vectorizer::dependenceOf(const Scalar& value) {
  if (!value.node()) return {};
  if (const Known* variable = variables_.find(value.node())) return *variable->dependence;
  if (const Known* known = memo_.find(value.node()); known && known->dependence) return *known->dependence;
  Dependence all;
  if (const int position = value.op() == Opcode::Var ? positionOf(value) : kUnit; position != kUnit)
    all = {AxisSet{1} << position, grid_[position].extent.isConstant()};
  if (value.op() == Opcode::Load) all = {0, value.node()->buffer.contents() != nullptr, true};
  for (const Scalar& operand : value.operands()) {
    const Dependence part = dependenceOf(operand);
    all = {all.axes | part.axes, all.isConstant && part.isConstant, all.loads || part.loads};
  }
  memo_[value.node()] = {value, all};
  return all;
}

Expr Vectorizer::spread(const Scalar& value) {
  if (!value.node()) return e_.scalar(value);
  if (const Known* variable = variables_.find(value.node())) return variable->tensor;
  const Dependence dependence = dependenceOf(value);
  if (const Expr known = memo_.get(value.node()).tensor) return known;
  // A tensor that is read as it is stays the one that it was, under its name.
  const bool isPlainLoad =
      value.op() == Opcode::Load && std::ranges::none_of(value.operands(), [](const Scalar& index) {
        return index.node() && index.op() != Opcode::Var;
      });
  Expr tensor = dependence.isConstant && !isPlainLoad ? table(value, dependence.axes) : Expr();
  if (!tensor) tensor = compute(value);
  memo_[value.node()] = {value, dependence, tensor};
  return tensor;
}

/// Null if the table would be large, or working it out fails.
Expr Vectorizer::table(const Scalar& value, AxisSet axes) {
  // Enough for the taps of a window or a resize along one axis, and little beside a layer's weights.
  constexpr int64_t kMostElements = 1 << 14, kMostWork = 1 << 24;
  const Labels labels = labelsOf(axes);
  Index vars, extents;
  for (const int position : labels) {
    vars.push_back(grid_[position].var);
    extents.push_back(grid_[position].extent);
  }
  if (!(loop::product(extents) <= kMostElements).is(1)) return {};
  LoweredGraph graph;
  graph.kernel.results = {loop::Builder(graph.kernel.body).compute(extents, [&](const Index& at) {
    return loop::substitute(value, vars, at);
  })};
  refreshParams(graph);
  std::vector<Tensor> args;
  for (const Expr& arg : graph.args) args.push_back(*constantValue(arg));
  try {
    loop::Budget budget{.work = kMostWork};
    const std::optional<std::vector<Tensor>> results = loop::interpret(graph.kernel, args, budget);
    return results ? aligned(e_.constant(results->front()), labels) : Expr();
  } catch (const ProgramError&) {
    return {};
  }
}

Expr Vectorizer::compute(const Scalar& value) {
  switch (value.op()) {
    case Opcode::Var: {
      const int position = positionOf(value);
      BATON_CHECK(position != kUnit, "each variable of a kernel is bound");
      const Expr size = grid_[position].size;
      const Type type = Type::tensor(e_.shapeFrom({size}), kInt64);
      return aligned(e_.node("Range", {e_.scalar(0), size, e_.scalar(1)}, {}, type), {position});
    }
    case Opcode::Load:
      return load(value);
    case Opcode::Reduce:
      return reduction(value);
    default:
      return operation(value);
  }
}

Expr Vectorizer::operation(const Scalar& value) {
  const Opcode op = value.op();
  Exprs x;
  for (const Scalar& operand : value.operands()) x.push_back(spread(operand));
  if (op == Opcode::Select) return e_.select(x[0], x[1], x[2]);
  if (op == Opcode::Cast) return saturatingCast(e_, x[0], value.dtype());
  if (op == Opcode::Fma) return e_.apply(Opcode::Add, e_.apply(Opcode::Mul, x[0], x[1]), x[2]);
  if (loop::isUnary(op)) return e_.apply(op, x[0]);
  if (!loop::isBinary(op)) e_.refuse("ONNX has no vectors or intrinsics, which this function uses");
  // Both sides of a choice are evaluated, and a division by zero on the other one would stop the runtime.
  if (op >= Opcode::Div && op <= Opcode::FloorMod && !value.dtype().isFloat() && !e_.known(x[1]))
    x[1] =
        e_.select(e_.apply(Opcode::Eq, x[1], e_.scalar(value.dtype(), 0)), e_.scalar(value.dtype(), 1), x[1]);
  return e_.apply(op, x[0], x[1]);
}

/// Where each index follows its own loops, the buffer is indexed one axis at a time, which keeps the tensors
/// of indices small. A transpose, a slice or a broadcast then comes out as just that.
Expr Vectorizer::load(const Scalar& value) {
  const Buffer& buffer = value.node()->buffer;
  const Scalar& predicate = value.operands().back();
  Index index(value.operands().begin(), value.operands().end() - 1), extents = buffer.shape();
  Expr tensor = contentsOf(buffer);
  if (buffer.rank() == 0) index.clear();

  AxisSet used = 0;
  bool isSeparable = index.size() == extents.size();
  for (const Scalar& entry : index) {
    isSeparable = isSeparable && (used & dependenceOf(entry).axes) == 0;
    used |= dependenceOf(entry).axes;
  }
  // A load that does not happen still reads some element, and a size that depends on data may well be 0.
  const bool mayBeEmpty = !predicate.is(1) && !buffer.isStatic() && !params_.contains(buffer.node());
  if (!isSeparable || mayBeEmpty) {
    index = {buffer.position(index)};
    extents = {buffer.size() + (mayBeEmpty ? 1 : 0)};
    tensor = mayBeEmpty ? e_.withSpareElement(e_.flattened(tensor)) : e_.flattened(tensor);
  }
  Labels labels;
  for (size_t axis = index.size(); axis-- > 0;) {
    Scalar entry = predicate.is(1) ? index[axis] : clamp(index[axis], 0, extents[axis] - 1);
    if (!dependenceOf(entry).loads) entry = simplifier_(entry);
    tensor = pick(tensor, static_cast<int>(axis), entry, extents[axis], labels);
  }
  if (!index.empty()) tensor = aligned(tensor, labels);
  // The simplifier may have found that an index does not vary, which later steps do not know.
  AxisSet found = 0;
  for (const int label : labels) found |= label == kUnit ? 0 : AxisSet{1} << label;
  for (const int position : labelsOf(used & ~found)) {
    if (grid_[position].extent.is(1)) continue;
    const Exprs sizes = sizesOf(alignedLabels(used, std::max<int>(std::bit_width(used), rankOf(tensor))));
    tensor = e_.expand(tensor, sizes);
    break;
  }
  return predicate.is(1) ? tensor : e_.select(spread(predicate), tensor, e_.scalar(value.dtype(), 0));
}

/// Indexes one axis, and puts the labels of what takes its place in front of `labels`.
Expr Vectorizer::pick(const Expr& tensor, int axis, const Scalar& index, const Scalar& extent,
                      Labels& labels) {
  if (extent.is(1)) {
    labels.insert(labels.begin(), kUnit);
    return tensor;
  }
  const Labels own = labelsOf(dependenceOf(index).axes);
  labels.insert(labels.begin(), own.begin(), own.end());
  if (own.size() != 1 || dependenceOf(index).loads) return e_.gather(tensor, along(index, own), axis);

  const Axis& loop = grid_[own[0]];
  if (index.node() == loop.var.node() && same(simplifier_(extent), simplifier_(loop.extent))) return tensor;
  const Scalar stride = simplifier_.stride(index, loop.var), zero = 0;
  const Scalar first = loop::substitute(index, {&loop.var, 1}, {&zero, 1});
  const bool isRun = stride.isConstant() && dependenceOf(first).axes == 0 &&
                     (stride.integer() > 0 || (stride.integer() < 0 && (loop.extent > 0).is(1)));
  if (!isRun) return e_.gather(tensor, along(index, own), axis);
  // A negative end would count from the end of the axis.
  const Scalar last = simplifier_(first + stride * loop.extent);
  const Scalar end =
      stride.integer() > 0 ? last : select(last < 0, std::numeric_limits<int64_t>::min(), last);
  Shape shape = shapeOf(tensor);
  shape[axis] = loop.extent.known().value_or(kAnyDim);
  return e_.node("Slice",
                 {tensor, e_.vectorOf({spread(first)}), e_.vectorOf({spread(end)}), e_.integers({axis}),
                  e_.integers({stride.integer()})},
                 {}, Type::tensor(shape, dtypeOf(tensor)));
}

Expr Vectorizer::reduction(const Scalar& value) {
  const Opcode combiner = value.node()->combiner;
  const Scalar identity = identityOf(combiner, value.dtype());
  Index vars, extents, fresh;
  Scalar inside = true;
  for (size_t i = 1; i < value.operands().size(); i += 2) {
    vars.push_back(value.operand(i));
    fresh.push_back(Scalar::var("r"));
    Scalar& extent = extents.emplace_back(value.operand(i + 1));
    if (dependenceOf(extent).axes == 0) continue;
    // A length that varies along the grid becomes the greatest, with the terms beyond it masked.
    inside = inside && fresh.back() < extent;
    const Expr lengths = e_.flattened(spread(extent));
    const Shape known = e_.known(lengths) ? e_.known(lengths)->integers() : Shape();
    extent = known.empty() ? Scalar::var("n") : Scalar(std::max<int64_t>(std::ranges::max(known), 0));
    if (known.empty())
      setVariable(extent, e_.apply(Opcode::Max, e_.reduce(Opcode::Max, lengths, {0}, false), e_.scalar(0)));
  }
  const Scalar term =
      select(inside, guarded(inside, loop::substitute(value.operand(0), vars, fresh)), identity);
  const int outer = static_cast<int>(grid_.size());
  const AxisSet kept = dependenceOf(value).axes, summed = ((AxisSet{1} << vars.size()) - 1) << outer;
  Expr result;
  within(fresh, extents, [&] {
    const Labels labels = alignedLabels(kept | summed, static_cast<int>(grid_.size()));
    const Shape shape = e_.shapeFrom(sizesOf(labels));
    if (loop::product(extents).is(0)) {
      result = e_.expand(e_.scalar(identity), sizesOf(alignedLabels(kept, outer)));
    } else if (combiner == Opcode::Add && term.op() == Opcode::Mul &&
               dependenceOf(term).axes == (kept | summed)) {
      result = contraction(term, summed);
    }
    if (result) return;
    // A gibibyte of float32.
    constexpr int64_t kMostTerms = int64_t{1} << 28;
    if (elementCount(shape) > kMostTerms)
      e_.refuse(strFormat("ONNX has no operator for this, and writing it out takes a tensor of shape {}",
                          shapeText(shape)));
    Shape axes(vars.size());
    std::iota(axes.begin(), axes.end(), 0);
    result = e_.reduce(combiner, along(term, labels), axes, /*keepsAxes=*/false);
  });
  return result;
}

/// A sum of products as a `MatMul`, which never holds all its terms. Null if there are no more terms than
/// one factor has elements.
Expr Vectorizer::contraction(const Scalar& product, AxisSet summed) {
  const AxisSet left = dependenceOf(product.operand(0)).axes, right = dependenceOf(product.operand(1)).axes;
  const AxisSet batch = left & right & ~summed, rows = left & ~right & ~summed,
                columns = right & ~left & ~summed;
  if (rows == 0 || columns == 0) return {};
  const auto joined = [](std::initializer_list<AxisSet> groups) {
    Labels labels;
    for (const AxisSet group : groups) std::ranges::copy(labelsOf(group), std::back_inserter(labels));
    return labels;
  };
  const auto matrices = [&](const Scalar& factor, AxisSet first, AxisSet second) {
    Exprs sizes;
    for (const AxisSet group : {batch, first, second}) {
      Scalar size = 1;
      for (const int position : labelsOf(group)) size = size * grid_[position].extent;
      sizes.push_back(valueOf(size));
    }
    return e_.reshape(along(factor, joined({batch, first, second})), sizes);
  };
  const Expr result =
      e_.matmul(matrices(product.operand(0), rows, summed), matrices(product.operand(1), summed, columns));
  const Labels labels = joined({batch, rows, columns});
  return arranged(e_.reshape(result, sizesOf(labels)), labels,
                  alignedLabels(batch | rows | columns, std::countr_zero(summed)));
}

}  // namespace baton::onnx::lower
