#include "core/loop/walk.h"

#include "core/loop/arithmetic.h"

namespace baton::loop {
namespace {

void visitOnce(const Scalar& value, PointerSet& seen, FunctionRef<void(const Scalar&)> visit) {
  if (!value.node() || !seen.insert(value.node())) return;
  for (const Scalar& operand : value.operands()) visitOnce(operand, seen, visit);
  visit(value);
}

}  // namespace

void forEachNode(std::span<const Scalar> roots, FunctionRef<void(const Scalar&)> visit) {
  PointerSet seen;
  for (const Scalar& root : roots) visitOnce(root, seen, visit);
}

void forEachNode(std::span<const Stmt> block, FunctionRef<void(const Scalar&)> visit) {
  PointerSet seen;
  forEachStmt(block, [&](const Stmt& stmt) {
    for (const Scalar& root : expressionsOf(stmt)) visitOnce(root, seen, visit);
  });
}

void forEachStmt(std::span<const Stmt> block, FunctionRef<void(const Stmt&)> visit) {
  for (const Stmt& stmt : block) {
    visit(stmt);
    forEachStmt(stmt.body, visit);
    forEachStmt(stmt.otherwise, visit);
  }
}

std::vector<Scalar> expressionsOf(const Stmt& stmt) {
  if (stmt.kind == Stmt::Kind::Allocate) return stmt.buffer.shape();
  std::vector<Scalar> expressions = stmt.index;
  if (!stmt.predicate.isNull()) expressions.push_back(stmt.predicate);
  expressions.push_back(stmt.value);
  return expressions;
}

Stmt withBodies(const Stmt& stmt, Block body, Block otherwise) {
  return {stmt.kind,  stmt.loop,      stmt.var,        stmt.value,          stmt.buffer,
          stmt.index, stmt.predicate, std::move(body), std::move(otherwise)};
}

bool containsOp(const Scalar& root, Opcode op) {
  bool found = false;
  forEachNode(root, [&](const Scalar& part) { found |= part.op() == op; });
  return found;
}

bool mentions(const Scalar& root, const Scalar& var) {
  bool found = false;
  forEachNode(root, [&](const Scalar& part) { found |= part.node() == var.node(); });
  return found;
}

void Rewriter::replace(const Scalar& node, Scalar replacement) {
  if (node.node()) answers_[node.node()] = {node, std::move(replacement)};
}

void Rewriter::replace(std::span<const Scalar> nodes, std::span<const Scalar> replacements) {
  for (size_t i = 0; i < nodes.size(); ++i) replace(nodes[i], replacements[i]);
}

void Rewriter::replace(const Buffer& buffer, Buffer replacement) {
  buffers_[buffer.node()] = {buffer, std::move(replacement)};
}

Buffer Rewriter::replacementOf(const Buffer& buffer) const {
  const auto* entry = buffer ? buffers_.find(buffer.node()) : nullptr;
  return entry ? entry->second : buffer;
}

Scalar Rewriter::operator()(const Scalar& value) {
  const Node* node = value.node();
  if (!node) return value;
  if (const auto* answer = answers_.find(node)) return answer->second;
  Index operands = (*this)(node->operands);
  bool changed = false;
  for (size_t i = 0; i < operands.size(); ++i) changed |= operands[i].node() != node->operands[i].node();
  Scalar result = value;
  if (const Buffer buffer = replacementOf(node->buffer); buffer != node->buffer) {
    const Scalar predicate = operands.back();
    operands.pop_back();
    result = buffer.load(std::move(operands), node->dtype.lanes / buffer.dtype().lanes, predicate);
  } else if (changed) {
    result = withOperands(value, std::move(operands));
  }
  if (step_) result = step_(value, result);
  replace(value, result);
  return result;
}

Index Rewriter::operator()(const Index& values) {
  Index results;
  results.reserve(values.size());
  for (const Scalar& value : values) results.push_back((*this)(value));
  return results;
}

Block Rewriter::operator()(const Block& block) {
  Block result;
  result.reserve(block.size());
  for (const Stmt& stmt : block) {
    if (const Buffer& buffer = stmt.buffer;
        stmt.kind == Stmt::Kind::Allocate && replacementOf(buffer) == buffer) {
      Index shape = (*this)(buffer.shape());
      if (!same(shape, buffer.shape()))
        replace(buffer, Buffer(buffer.name(), buffer.dtype(), shape, buffer.scope()));
    }
    result.push_back({stmt.kind, stmt.loop, stmt.var, (*this)(stmt.value), replacementOf(stmt.buffer),
                      (*this)(stmt.index), (*this)(stmt.predicate), (*this)(stmt.body),
                      (*this)(stmt.otherwise)});
  }
  return result;
}

Scalar substitute(const Scalar& root, std::span<const Scalar> vars, std::span<const Scalar> values) {
  Rewriter rewriter;
  rewriter.replace(vars, values);
  return rewriter(root);
}

bool Map::coversBuffer() const {
  return store->predicate.is(1) && same(axes, store->index) && same(extents, store->buffer.shape());
}

std::optional<Map> asMap(const Stmt& stmt) {
  Map map{.store = &stmt};
  while (map.store->kind == Stmt::Kind::For && map.store->loop == LoopKind::Independent &&
         map.store->body.size() == 1) {
    for (const Scalar& outer : map.axes) {
      if (mentions(map.store->value, outer)) return std::nullopt;
    }
    map.axes.push_back(map.store->var);
    map.extents.push_back(map.store->value);
    map.store = &map.store->body.front();
  }
  return map.store->kind == Stmt::Kind::Store ? std::optional(map) : std::nullopt;
}

}  // namespace baton::loop
