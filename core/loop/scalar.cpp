#include "core/loop/scalar.h"

#include <algorithm>
#include <bit>
#include <set>

#include "core/loop/symbolic_extents.h"
#include "core/support/error.h"
#include "core/support/pointer_map.h"

namespace baton::loop {
namespace {

constexpr std::string_view kOpcodeNames[] = {
    "constant", "unknown", "var",       "load",  "check",     "reduce",     "select",    "cast",
    "bitcast",  "fma",     "broadcast", "ramp",  "shuffle",   "horizontal", "intrinsic", "add",
    "sub",      "mul",     "div",       "rem",   "floor_div", "floor_mod",  "min",       "max",
    "pow",      "and",     "or",        "xor",   "shl",       "shr",        "eq",        "ne",
    "lt",       "le",      "neg",       "not",   "abs",       "clz",        "floor",     "ceil",
    "trunc",    "round",   "roundeven", "sqrt",  "exp",       "log",        "log2",      "log10",
    "erf",      "sin",     "cos",       "tan",   "asin",      "acos",       "atan",      "sinh",
    "cosh",     "tanh",    "asinh",     "acosh", "atanh"};
static_assert(std::size(kOpcodeNames) == static_cast<size_t>(Opcode::Atanh) + 1);

/// Pairs of nodes found equal, so that shared operands are compared once.
using Compared = std::set<std::pair<const Node*, const Node*>>;

bool sameWith(const Scalar& a, const Scalar& b, Compared& compared) {
  if (a.op() != b.op() || a.dtype() != b.dtype()) return false;
  if (a.isUnknown()) return false;
  if (a.hash() != b.hash()) return false;
  const Node *x = a.node(), *y = b.node();
  if (!x) return a.integer() == b.integer();
  if (x == y) return true;
  if (x->op == Opcode::Var || x->name != y->name || x->buffer != y->buffer || x->combiner != y->combiner ||
      x->lanes != y->lanes) {
    return false;
  }
  return !compared.emplace(x, y).second ||
         std::equal(x->operands.begin(), x->operands.end(), y->operands.begin(), y->operands.end(),
                    [&](const Scalar& p, const Scalar& q) { return sameWith(p, q, compared); });
}

}  // namespace

std::string_view opcodeName(Opcode op) { return kOpcodeNames[static_cast<size_t>(op)]; }

std::optional<Opcode> opcodeNamed(std::string_view name) {
  const auto* found = std::find(std::begin(kOpcodeNames), std::end(kOpcodeNames), name);
  if (found == std::end(kOpcodeNames)) return std::nullopt;
  return static_cast<Opcode>(found - kOpcodeNames);
}

Scalar Scalar::ofInteger(DType dtype, int64_t value) {
  if (dtype.isFloat())
    return ofReal(dtype, dtype.bits == 64 ? static_cast<double>(value) : static_cast<float>(value));
  Scalar result(wrapTo(dtype, value));
  result.dtype_ = dtype;
  return result;
}

Scalar Scalar::ofReal(DType dtype, double value) {
  Scalar result = dtype.isFloat() ? Scalar(roundTo(dtype, value)) : Scalar(truncateTo(dtype, value));
  result.dtype_ = dtype;
  return result;
}

Scalar Scalar::unknown(DType dtype, int64_t identity) {
  Scalar result(identity);
  result.op_ = Opcode::Unknown;
  result.dtype_ = dtype;
  return result;
}

Scalar Scalar::var(Symbol name, DType dtype) {
  Node node(Opcode::Var, dtype);
  node.name = name;
  return of(std::move(node));
}

Scalar Scalar::of(Node node) {
  auto* stored = new Node(std::move(node));
  const void* identity = stored->op == Opcode::Var ? static_cast<const void*>(stored) : stored->buffer.node();
  stored->hash = hashCombine(hashCombine(static_cast<size_t>(stored->op), stored->dtype.key()),
                             std::hash<const void*>()(identity));
  for (const Scalar& operand : stored->operands) stored->hash = hashCombine(stored->hash, operand.hash());
  Scalar result;
  result.op_ = stored->op;
  result.dtype_ = stored->dtype;
  result.node_ = stored;
  return result;
}

int64_t Scalar::integer() const {
  BATON_CHECK(!node_, "only a constant is asked for its value");
  return dtype_.isFloat() && isConstant() ? truncateTo(kInt64, real_) : integer_;
}

double Scalar::real() const {
  if (dtype_.isFloat() && isConstant()) return real_;
  return dtype_.isUnsigned() ? static_cast<double>(static_cast<uint64_t>(integer()))
                             : static_cast<double>(integer());
}

size_t Scalar::hash() const {
  if (node_) return node()->hash;
  return hashCombine(dtype_.key(),
                     dtype_.isFloat() && isConstant() ? std::bit_cast<int64_t>(real_) : integer_);
}

std::string Scalar::str() const {
  if (!isConstant()) return ExtentFinder().extentOf(*this).str();
  return dtype_.isFloat() ? strFormat("{}", real_) : std::to_string(integer_);
}

bool same(const Scalar& a, const Scalar& b) {
  Compared compared;
  return sameWith(a, b, compared);
}

bool same(std::span<const Scalar> a, std::span<const Scalar> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Scalar& x, const Scalar& y) { return same(x, y); });
}

}  // namespace baton::loop
