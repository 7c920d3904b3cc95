#include "formats/onnx/lower/objects.h"

#include <algorithm>

#include "core/passes/rewrite/bindings.h"

namespace baton::onnx::lower {

bool holdsOnlyTensors(Type type) {
  return type.isTuple() ? std::ranges::all_of(type.parts(), holdsOnlyTensors) : type.isTensor();
}

Expr Objects::standIn(Type type) { return standIns_.emplace_back(typedVar("object", type)); }

Expr Objects::makeClosure(Closure closure) {
  const Expr value = standIn(closure.function->type());
  closures_[value.get()] = std::move(closure);
  return value;
}

Expr Objects::construct(const Constructor& constructor, Exprs fields) {
  const Expr value = standIn(Type::data(constructor.dataType));
  data_[value.get()] = {constructor.name, std::move(fields)};
  return value;
}

bool Objects::matches(const Pattern& pattern, const Expr& value, Exprs& bound) const {
  if (pattern.kind == Pattern::Kind::Var) bound.at(pattern.var) = value;
  if (pattern.kind == Pattern::Kind::Var || pattern.kind == Pattern::Kind::Wildcard) return true;
  const Data* data = data_.find(value.get());
  if (pattern.kind == Pattern::Kind::Constructor) {
    if (!data) e_.refuse("ONNX has no data types, and only a run can tell which constructor this value has");
    if (data->constructor != pattern.constructor) return false;
  }
  return std::ranges::equal(
      pattern.fields, data ? data->fields : fieldsOf(value),
      [&](const Pattern& part, const Expr& field) { return matches(part, field, bound); });
}

Expr Objects::makeReference(const Expr& content) {
  const Expr reference = standIn(Type::reference(content->type()));
  references_[reference.get()] = cells_.size();
  cells_.push_back(content);
  return reference;
}

size_t Objects::cellOf(const Expr& reference) const {
  if (!references_.contains(reference.get()))
    e_.refuse("ONNX has no references, so a model cannot be given one");
  return references_.get(reference.get());
}

Expr Objects::read(const Expr& reference) const { return cells_.at(cellOf(reference)); }

void Objects::write(const Expr& reference, const Expr& content) {
  if (cellOf(reference) < outerCells_ && !holdsOnlyTensors(content->type()))
    e_.refuse("in ONNX, a branch or a loop can change only the references that hold tensors");
  cells_.at(cellOf(reference)) = content;
}

Exprs Objects::contents() const {
  Exprs tensors;
  for (const Expr& content : cells_) {
    if (holdsOnlyTensors(content->type())) std::ranges::copy(tensorsOf(content), std::back_inserter(tensors));
  }
  return tensors;
}

void Objects::setContents(std::span<const Expr> tensors) {
  for (Expr& content : cells_) {
    if (tensors.empty() || !holdsOnlyTensors(content->type())) continue;
    content = nested(content->type(), tensors);
    tensors = tensors.subspan(flattenTuple(content->type()).size());
  }
}

Exprs Objects::within(std::span<const Expr> before, FunctionRef<void()> body) {
  setContents(before);
  const size_t outer = std::exchange(outerCells_, cells_.size());
  body();
  cells_.resize(std::exchange(outerCells_, outer));
  return before.empty() ? Exprs() : contents();
}

}  // namespace baton::onnx::lower
