#include "compiler/lower/in_place.h"

#include <algorithm>

#include "compiler/schedule/common/nest.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::Opcode;
using loop::Scalar;
using loop::Stmt;

constexpr std::string_view kSameAddress = "same_address";

/// The parameter that the statement copies, whole and in order, to the front of the kernel's result.
Buffer copiedParam(const loop::Kernel& kernel, const Stmt& stmt) {
  const std::optional<loop::Map> map = asMap(stmt);
  if (!map || map->store->buffer != kernel.results[0] || !map->store->predicate.is(1)) return {};
  const Scalar& value = map->store->value;
  if (value.op() != Opcode::Load || !value.operands().back().is(1)) return {};
  Buffer source = value.node()->buffer;
  if (source.contents() || source.size().is(0) || std::ranges::count(kernel.params, source) == 0) return {};
  loop::Simplifier simplifier;
  simplifier.bindExtents(kernel);
  simplifier.bind(map->axes, map->extents);
  const Scalar inOrder = Buffer("rounds", kInt64, map->extents).position(map->axes);
  const auto equal = [&](const Scalar& a, const Scalar& b) { return simplifier(a - b).is(0); };
  const bool copies = equal(product(map->extents), source.size()) &&
                      equal(map->store->buffer.position(map->store->index), inOrder) &&
                      equal(source.position({value.operands().begin(), value.operands().end() - 1}), inOrder);
  return copies ? source : Buffer();
}

bool touches(const Stmt& outer, const Buffer& buffer) {
  bool found = false;
  loop::forEachStmt({&outer, 1}, [&](const Stmt& stmt) {
    found |= stmt.kind == Stmt::Kind::Store && stmt.buffer == buffer;
  });
  loop::forEachNode({&outer, 1}, [&](const Scalar& part) { found |= part.node()->buffer == buffer; });
  return found;
}

}  // namespace

bool skipCopyInPlace(loop::Kernel& kernel) {
  if (kernel.results.size() != 1) return false;
  const Buffer& result = kernel.results[0];
  const auto first =
      std::ranges::find_if(kernel.body, [&](const Stmt& stmt) { return touches(stmt, result); });
  const Buffer source = first == kernel.body.end() ? Buffer() : copiedParam(kernel, *first);
  if (!source ||
      std::any_of(first + 1, kernel.body.end(), [&](const Stmt& stmt) { return touches(stmt, source); }))
    return false;
  const auto start = [](const Buffer& buffer) { return buffer.at(loop::Index(buffer.rank(), 0)); };
  const Scalar isInPlace = loop::intrinsic(kSameAddress, kBool, {start(source), start(result)});
  *first = {.kind = Stmt::Kind::If, .value = !isInPlace, .body = {*first}};
  return true;
}

std::optional<size_t> replaceableParam(const loop::Kernel& kernel) {
  std::optional<size_t> position;
  for (const Stmt& stmt : kernel.body) {
    if (stmt.kind != Stmt::Kind::If || kernel.results.size() != 1) continue;
    loop::forEachNode(stmt.value, [&](const Scalar& part) {
      if (part.op() != Opcode::Intrinsic || part.node()->name != kSameAddress || part.operands().empty() ||
          part.operand(0).op() != Opcode::Load)
        return;
      const auto param = std::ranges::find(kernel.params, part.operand(0).node()->buffer);
      if (param != kernel.params.end()) position = param - kernel.params.begin();
    });
  }
  return position;
}

}  // namespace baton
