// The functions that a PrimFunc's expressions can call.
#include <algorithm>

#include "core/loop/arithmetic.h"
#include "core/loop/walk.h"
#include "core/text/read/scalar_reader.h"

namespace baton {
namespace {

using loop::Opcode;
using loop::Scalar;

constexpr int kMaxLanes = 1024;
constexpr size_t kAnyNumber = ~size_t{0};

std::vector<std::string> functionNames() {
  std::vector<std::string> names{"sum", "when"};
  for (int op = static_cast<int>(Opcode::Load); op <= static_cast<int>(Opcode::Atanh); ++op) {
    names.emplace_back(loop::opcodeName(static_cast<Opcode>(op)));
  }
  return names;
}

}  // namespace

Scalar ScalarReader::readCall(SyntaxNode node) {
  const SyntaxNode callee = node.child(0);
  const std::string_view name = callee.text();
  if (name == "sum") return readReduction(node);
  if (name == "when") return readChoice(node, /*isLazy=*/true);
  const std::optional<Opcode> op = loop::opcodeNamed(name);
  if (op && *op >= Opcode::Load && *op != Opcode::Cast) return readOperation(node, *op);
  if (DType::parse(name)) return loop::cast(readDType(callee), read(arguments(node, 1, 1)[0]));
  if (op == Opcode::Cast) scope_.fail(callee, "a cast is written with its dtype", "write `float32(%x)`");
  context_.unknownName("invalid-primfunc", strFormat("a PrimFunc has no function named `{}`", name),
                       callee.range(), name, functionNames);
  throw KernelFault();
}

Scalar ScalarReader::readOperation(SyntaxNode node, Opcode op) {
  if (loop::isUnary(op)) return readArithmetic(node, op, arguments(node, 1, 1));
  if (loop::isBinary(op)) return readArithmetic(node, op, arguments(node, 2, 2));
  switch (op) {
    case Opcode::Load:
      return readLoad(node);
    case Opcode::Reduce:
      return readReduction(node);
    case Opcode::Select:
      return readChoice(node, /*isLazy=*/false);
    case Opcode::Fma: {
      const loop::Index values = readMatching(arguments(node, 3, 3));
      return loop::fma(values[0], values[1], values[2]);
    }
    case Opcode::Check: {
      constexpr size_t kMostShown = 1000;
      const std::vector<SyntaxNode> args = arguments(node, 3, 3 + kMostShown);
      const Scalar condition = read(args[0]);
      if (!condition.dtype().isBool())
        scope_.fail(args[0], strFormat("expected a bool, found a {}", condition.dtype()));
      const Scalar value = read(args[1]);
      loop::Index shown;
      for (const SyntaxNode number : std::span(args).subspan(2, args.size() - 3)) {
        shown.push_back(read(number));
        if (shown.back().dtype() != kInt64)
          scope_.fail(number,
                      strFormat("a message shows int64 numbers, but this is a {}", shown.back().dtype()));
      }
      return loop::check(condition, value, readString(args.back()), context_.place(node), shown);
    }
    case Opcode::Bitcast: {
      const std::vector<SyntaxNode> args = arguments(node, 2, 2);
      const DType to = readDType(args[0]);
      const Scalar value = read(args[1]);
      const bool keepsSize =
          to.bytes() == value.dtype().bytes() || (to.lanes == 1 && to.bits == value.dtype().bits);
      if (!keepsSize) scope_.fail(node, strFormat("a {} and a {} differ in size", value.dtype(), to));
      return loop::bitcast(to, value);
    }
    case Opcode::Intrinsic: {
      const std::vector<SyntaxNode> args = arguments(node, 2, kAnyNumber);
      loop::Index operands;
      for (const SyntaxNode arg : std::span(args).subspan(2)) operands.push_back(read(arg));
      return loop::intrinsic(readString(args[0]), readDType(args[1]), std::move(operands));
    }
    default:
      return readVectorOperation(node, op);
  }
}

Scalar ScalarReader::readVectorOperation(SyntaxNode node, Opcode op) {
  if (op == Opcode::Shuffle) return readShuffle(node);
  const std::vector<SyntaxNode> args = op == Opcode::Ramp ? arguments(node, 3, 3) : arguments(node, 2, 2);
  if (op == Opcode::Horizontal) {
    const Opcode combiner = readCombiner(args[0]);
    const Scalar vector = read(args[1]);
    checkOperand(args[1], combiner, vector.dtype());
    return loop::horizontal(combiner, vector);
  }
  loop::Index values;
  for (const SyntaxNode arg : std::span(args).first(args.size() - 1)) {
    if (values.emplace_back(read(arg)).lanes() != 1)
      scope_.fail(arg, strFormat("expected one value, found a {}", values.back().dtype()));
  }
  const int lanes = readCount(args.back(), 1, kMaxLanes);
  return op == Opcode::Ramp ? loop::ramp(values[0], values[1], lanes) : loop::broadcast(values[0], lanes);
}

Scalar ScalarReader::readShuffle(SyntaxNode node) {
  const std::vector<SyntaxNode> args = arguments(node, 2, 3);
  const loop::Index vectors = readMatching(std::span(args).first(args.size() - 1));
  if (vectors.front().dtype() != vectors.back().dtype()) {
    scope_.fail(args[1],
                strFormat("expected a {}, found a {}", vectors.front().dtype(), vectors.back().dtype()));
  }
  const SyntaxNode list = args.back();
  if (!list.is(SyntaxKind::Call) || list.child(0).text() != "lanes")
    scope_.fail(list, "expected the lanes to pick, as in `lanes(1, 0)`");
  std::vector<int> lanes;
  for (const SyntaxNode lane : arguments(list, 1, kMaxLanes))
    lanes.push_back(readCount(lane, 0, vectors.size() * vectors[0].lanes() - 1));
  return loop::shuffle(vectors, std::move(lanes));
}

Scalar ScalarReader::readLoad(SyntaxNode node) {
  const std::vector<SyntaxNode> args = arguments(node, 2, 3);
  const Guard guard(*this, args.size() == 3);
  const Access access = readAccess(args[0]);
  const int lanes = readCount(args[1], 1, std::max(kMaxLanes / access.buffer.dtype().lanes, 1));
  if (access.lanes != 1 && access.lanes != lanes)
    scope_.fail(args[1], strFormat("the index has {} lanes, not {}", access.lanes, lanes));
  return access.buffer.load(
      access.index, lanes,
      args.size() == 3 ? readCondition(args[2], lanes * access.buffer.dtype().lanes) : true);
}

Scalar ScalarReader::readChoice(SyntaxNode node, bool isLazy) {
  const std::vector<SyntaxNode> args = arguments(node, 3, 3);
  const Guard guard(*this, isLazy);
  const loop::Index values = readMatching(args);
  if (!values[0].dtype().isBool() || (isLazy && values[0].lanes() != 1)) {
    scope_.fail(args[0], strFormat("expected a bool, found a {}", values[0].dtype()));
  }
  return isLazy ? loop::when(values[0], values[1], values[2]) : loop::select(values[0], values[1], values[2]);
}

Opcode ScalarReader::readCombiner(SyntaxNode node) {
  constexpr Opcode kCombiners[] = {Opcode::Add, Opcode::Mul, Opcode::Min,
                                   Opcode::Max, Opcode::And, Opcode::Or};
  const auto* found = std::find(std::begin(kCombiners), std::end(kCombiners), loop::opcodeNamed(node.text()));
  if (found == std::end(kCombiners)) scope_.fail(node, "expected `add`, `mul`, `min`, `max`, `and` or `or`");
  return *found;
}

Scalar ScalarReader::readReduction(SyntaxNode node) {
  const bool isSum = node.child(0).text() == "sum";
  const std::vector<SyntaxNode> args = arguments(node, isSum ? 2 : 3, kAnyNumber);
  const Opcode combiner = isSum ? Opcode::Add : readCombiner(args[0]);
  const std::span<const SyntaxNode> ranges(args.begin() + !isSum, args.end() - 1);
  loop::Index axes, extents;
  for (const SyntaxNode range : ranges) {
    if (!range.is(SyntaxKind::Binary) || range.symbol() != "<" || !range.child(0).is(SyntaxKind::Local)) {
      scope_.fail(range, "expected an axis and its extent, as in `%k < 8`");
    }
    extents.push_back(readExtent(range.child(1)));
  }
  struct Restore {
    ScalarReader& reader;
    size_t depth, axes;
    ~Restore() {
      reader.scope_.leave(depth);
      reader.boundAxes_.resize(axes);
    }
  } const restore{*this, scope_.depth(), boundAxes_.size()};
  for (const SyntaxNode range : ranges) {
    const SyntaxNode name = range.child(0);
    if (scope_.isAxis(name)) {
      axes.push_back(scope_.require(name).scalar);
    } else {
      axes.push_back(Scalar::var(KernelScope::nameOf(name)));
      scope_.bind(name, {.scalar = axes.back()}, range, node);
      bindRange(axes.back(), extents[axes.size() - 1]);
    }
    boundAxes_.push_back(axes.back());
  }
  const Guard guard(*this, std::any_of(extents.begin(), extents.end(),
                                       [](const Scalar& extent) { return extent.known().value_or(0) <= 0; }));
  const Scalar value = read(args.back());
  checkOperand(args.back(), combiner, value.dtype());
  return loop::reduce(combiner, extents,
                      [&](const loop::Index& own) { return loop::substitute(value, axes, own); });
}

}  // namespace baton
