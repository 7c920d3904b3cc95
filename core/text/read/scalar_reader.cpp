#include "core/text/read/scalar_reader.h"

#include <algorithm>

#include "core/loop/arithmetic.h"
#include "core/loop/walk.h"
#include "core/syntax/lexical.h"
#include "core/text/kernel_spelling.h"

namespace baton {

using loop::Opcode;
using loop::Scalar;

Scalar ScalarReader::read(SyntaxNode node) {
  switch (node.kind()) {
    case SyntaxKind::Number:
      return readNumber(node);
    case SyntaxKind::Local:
      return readVariable(node);
    case SyntaxKind::Parenthesized:
      return read(node.child(0));
    case SyntaxKind::Element: {
      const Access access = readAccess(node);
      return access.buffer.at(access.index);
    }
    case SyntaxKind::Unary:
    case SyntaxKind::Binary:
      return readInfix(node);
    case SyntaxKind::Call:
      return readCall(node);
    default:
      if (node.text() == "True" || node.text() == "False") return node.text() == "True";
      scope_.fail(
          node, strFormat("expected a value, found `{}`", node.text()),
          node.is(SyntaxKind::Identifier) ? strFormat("a variable is written `%{}`", node.text()) : "");
  }
}

Scalar ScalarReader::readNumber(SyntaxNode node) {
  const std::optional<Literal> literal = context_.literal(node, /*isValue=*/true);
  if (!literal) throw KernelFault();
  if (literal->isFloat) return Scalar::ofReal(literal->scalarType(), literal->real);
  return Scalar::ofInteger(literal->dtype.isVoid() ? kInt64 : literal->dtype, literal->integer);
}

Scalar ScalarReader::readVariable(SyntaxNode node) {
  const KernelScope::Meaning& meaning = scope_.require(node);
  if (meaning.buffer) {
    scope_.fail(node, strFormat("`{}` is a buffer, not a value", node.text()),
                strFormat("read an element: `{}[{}]`", node.text(), meaning.buffer.rank() == 0 ? "" : "..."));
  }
  for (const Scalar& axis : meaning.axes) {
    const auto isAxis = [&](const Scalar& other) { return other.node() == axis.node(); };
    if (std::any_of(boundAxes_.begin(), boundAxes_.end(), isAxis)) continue;
    if (!freeAxes_)
      scope_.fail(node, strFormat("the axis `%{}` is used outside a reduction over it", axis.node()->name));
    if (std::none_of(freeAxes_->begin(), freeAxes_->end(), isAxis)) freeAxes_->push_back(axis);
  }
  return meaning.scalar;
}

KernelScope::Meaning ScalarReader::readShared(SyntaxNode node) {
  const Guard guard(*this);
  freeAxes_.emplace();
  try {
    const Scalar value = read(node);
    return {.scalar = value, .axes = *std::exchange(freeAxes_, std::nullopt)};
  } catch (const KernelFault&) {
    freeAxes_.reset();
    throw;
  }
}

Scalar ScalarReader::readExtent(SyntaxNode node) {
  const Scalar value = read(node);
  if (!value.dtype().isInteger() || value.lanes() != 1)
    scope_.fail(node, strFormat("an extent is an integer, but this is a {}", value.dtype()));
  return loop::cast(kInt64, value);
}

Scalar ScalarReader::readCondition(SyntaxNode node, int lanes) {
  const Scalar value = read(node);
  if (!value.dtype().isBool() || (value.lanes() != 1 && value.lanes() != lanes)) {
    scope_.fail(node, strFormat("expected a {}, found a {}", kBool.withLanes(lanes), value.dtype()));
  }
  return value;
}

DType ScalarReader::readDType(SyntaxNode node) {
  const std::optional<DType> dtype = DType::parse(node.text());
  if (!dtype || !dtype->element().isComputable() || dtype->lanes < 1) {
    scope_.fail(node, strFormat("`{}` is not a dtype that a PrimFunc can use", node.text()));
  }
  return *dtype;
}

ScalarReader::Access ScalarReader::readAccess(SyntaxNode element) {
  if (!element.is(SyntaxKind::Element))
    scope_.fail(element, "expected an element of a buffer, such as `%x[%i]`");
  const SyntaxNode name = element.child(0);
  const KernelScope::Meaning& meaning = scope_.require(name);
  if (!meaning.buffer) scope_.fail(name, strFormat("`{}` is a value, not a buffer", name.text()));
  Access access{.buffer = meaning.buffer, .isParameter = meaning.isParameter};
  std::vector<SyntaxNode> entries;
  for (auto at = ++element.begin(); at != element.end(); ++at) entries.push_back(*at);
  if (entries.size() != 1 && entries.size() != access.buffer.rank()) {
    scope_.fail(element,
                strFormat("`{}` has rank {}, but this gives it {} indices", name.text(), access.buffer.rank(),
                          entries.size()),
                "give an index for each axis, or one row-major position");
  }
  access.index = readMatching(entries);
  for (size_t axis = 0; axis < entries.size(); ++axis) {
    const Scalar& entry = access.index[axis];
    if (!entry.dtype().isInteger() && !entry.dtype().isBool()) {
      scope_.fail(entries[axis], strFormat("an index is an integer, but this is a {}", entry.dtype()));
    }
    access.lanes = std::max(access.lanes, entry.lanes());
    checkRange(entries[axis], entry,
               entries.size() == 1 ? access.buffer.size() : access.buffer.shape()[axis]);
  }
  return access;
}

void ScalarReader::bindRange(const Scalar& var, const Scalar& extent) {
  if (extent.known().value_or(0) <= 0) return;
  ranges_.bind(var, extent);
  ranged_[var.node()] = var;
}

/// The bounds of an affine index are reached, so one that lies outside the buffer is certainly an error.
void ScalarReader::checkRange(SyntaxNode node, const Scalar& index, const Scalar& extent) {
  bool isAffine = guards_ == 0 && extent.isConstant() && index.dtype() == kInt64;
  if (!isAffine) return;
  loop::forEachNode(index, [&](const Scalar& part) {
    isAffine &= part.op() == Opcode::Add || part.op() == Opcode::Sub || ranged_.contains(part.node()) ||
                (part.op() == Opcode::Mul && part.operand(1).isConstant());
  });
  if (!isAffine) return;
  const loop::Interval reached = ranges_.bounds(index);
  if (reached.low >= 0 && reached.high < extent.integer()) return;
  scope_.fail(node, strFormat("this index reaches {}, but the extent is {}",
                              reached.low < 0 ? reached.low : reached.high, extent));
}

loop::Index ScalarReader::readMatching(std::span<const SyntaxNode> nodes) {
  loop::Index values;
  int lanes = 1;
  for (const SyntaxNode node : nodes) {
    const int own = values.emplace_back(read(node)).lanes();
    if (own != 1 && lanes != 1 && own != lanes)
      scope_.fail(node, strFormat("this has {} lanes, but the operand before it has {}", own, lanes));
    lanes = std::max(lanes, own);
  }
  return values;
}

void ScalarReader::checkOperand(SyntaxNode node, Opcode op, DType dtype) const {
  const bool isBitwise = (op >= Opcode::And && op <= Opcode::Shr) || op == Opcode::Not || op == Opcode::Clz;
  if (isBitwise && dtype.isFloat())
    scope_.fail(node,
                strFormat("`{}` works on integers and bools, but this is a {}", loop::opcodeName(op), dtype));
}

Scalar ScalarReader::readArithmetic(SyntaxNode node, Opcode op, std::span<const SyntaxNode> operands) {
  const loop::Index values = readMatching(operands);
  const bool isLogical =
      !node.is(SyntaxKind::Call) && (op == Opcode::And || op == Opcode::Or || op == Opcode::Not);
  for (size_t i = 0; i < values.size(); ++i) {
    if (isLogical && !values[i].dtype().isBool()) {
      scope_.fail(operands[i],
                  strFormat("`{}` works on bools, but this is a {}", node.symbol(), values[i].dtype()));
    }
    checkOperand(operands[i], op, values[i].dtype());
  }
  return values.size() == 1 ? loop::unary(op, values[0]) : loop::binary(op, values[0], values[1]);
}

Scalar ScalarReader::readInfix(SyntaxNode node) {
  SyntaxNode operands[] = {node.child(0), node.child(1)};
  std::string symbol(node.symbol());
  if (node.is(SyntaxKind::Unary))
    return readArithmetic(node, symbol == "-" ? Opcode::Neg : Opcode::Not, {operands, 1});
  if (symbol.front() == '>') {
    symbol.front() = '<';
    std::swap(operands[0], operands[1]);
  }
  const auto* infix = std::find_if(std::begin(kInfixOpcodes), std::end(kInfixOpcodes),
                                   [&](const InfixOpcode& row) { return row.symbol == symbol; });
  return readArithmetic(node, infix->op, operands);
}

std::vector<SyntaxNode> ScalarReader::arguments(SyntaxNode call, size_t least, size_t most) const {
  std::vector<SyntaxNode> args;
  for (auto at = ++call.begin(); at != call.end(); ++at) args.push_back(*at);
  if (args.size() < least || args.size() > most) {
    const std::string_view bound = least == most ? "" : args.size() < least ? "at least " : "at most ";
    scope_.fail(call, strFormat("`{}` takes {}{}, but has {}", call.child(0).text(), bound,
                                counted(args.size() < least ? least : most, "argument"), args.size()));
  }
  return args;
}

int ScalarReader::readCount(SyntaxNode node, int least, int most) {
  const std::optional<int64_t> count = readExtent(node).known();
  if (!count || *count < least || *count > most)
    scope_.fail(node, strFormat("expected a constant from {} to {}", least, most));
  return static_cast<int>(*count);
}

std::string ScalarReader::readString(SyntaxNode node) const {
  if (!node.is(SyntaxKind::String)) scope_.fail(node, "expected a string");
  return unquote(node.text());
}

}  // namespace baton
