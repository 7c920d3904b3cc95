#include "compiler/schedule/cpu/index_tables.h"

#include <algorithm>

namespace baton::schedule {
namespace {

bool isCostlyAlong(const Scalar& index, const Scalar& axis) {
  bool found = false;
  forEachNode(index, [&](const Scalar& part) {
    const Opcode op = part.op();
    const bool divides =
        op == Opcode::Div || op == Opcode::FloorDiv || op == Opcode::FloorMod || op == Opcode::Rem;
    found |= divides && (part.dtype().isFloat() || !part.operand(1).isConstant()) && mentions(part, axis);
  });
  return found;
}

}  // namespace

Scalar tabulateIndices(ScheduleBuilder& builder, const Nest& nest) {
  if (nest.axes.size() < 2 || nest.axes.back().extent.isConstant() || builder.isSerial() ||
      containsOp(nest.value, Opcode::Reduce) || containsOp(nest.value, Opcode::Check))
    return nest.value;
  const Axis& column = nest.axes.back();
  const Axes rows(nest.axes.begin(), nest.axes.end() - 1);
  const auto changesWithRow = [&](const Scalar& part) {
    return std::ranges::any_of(rows, [&](const Axis& row) { return mentions(part, row.var); });
  };
  loop::Rewriter lookUp;
  PointerSet seen;
  const std::function<void(const Scalar&)> visit = [&](const Scalar& part) {
    if (!part.node() || !seen.insert(part.node()) || !isCostlyAlong(part, column.var)) return;
    if (part.dtype() != kInt64 || changesWithRow(part)) {
      for (const Scalar& operand : part.operands()) visit(operand);
      return;
    }
    const Buffer table = builder.allocate({column.extent}, kInt64, "indices");
    // Without rows, the index may divide by zero or read an empty tensor.
    builder.ifThen(product(extentsOf(rows)) > 0, [&] { builder.fill(table, {column}, {column.var}, part); });
    lookUp.replace(part, table(column.var));
    builder.remarks.chose("a table of the indices that all rows share");
  };
  visit(nest.value);
  return builder.simplifier(lookUp(nest.value));
}

}  // namespace baton::schedule
