// Writing what the builder knows as expressions, for the places where the program needs it.
//
// Each size and each shape is written once, under its formula: `let %"length + past" = add(%length, %past);`.
// These expressions have no stamps, so a loop reads sizes from its own parameters, where inference sees them.
#include <algorithm>

#include "core/ir/literals.h"
#include "core/ops/registry.h"
#include "core/passes/rewrite/arithmetic.h"
#include "core/types/infer.h"
#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {
namespace {

/// Lists of axes and extents up to this long are written in the text, and not with the weights.
constexpr int64_t kMaxSpelledLength = 8;
/// A longer name would leave no room on the lines that use it.
constexpr size_t kMaxFormulaInName = 64;

Expr typedCall(std::string_view name, Exprs args, Attrs attrs = {}) {
  return typed(makeCall(name, std::move(args), std::move(attrs)));
}

Expr entryOf(const Expr& vector, int64_t position) {
  return typedCall("take", {vector, makeConstant(Tensor::integerScalar(kInt32, position))});
}

std::string_view operatorOf(Extent::Kind kind) {
  switch (kind) {
    case Extent::Kind::Quotient:
      return "floor_divide";
    case Extent::Kind::Remainder:
      return "floor_mod";
    case Extent::Kind::Min:
      return "minimum";
    case Extent::Kind::Max:
      return "maximum";
    default:
      return "multiply";
  }
}

bool isSubtracted(Extent term) {
  return (term.kind() == Extent::Kind::Product ? term.operands().front() : term).constant() < 0;
}

/// The formulas as the text has them; empty if one has no such spelling.
std::string formulasOf(const Index& numbers) {
  std::vector<Extent> extents;
  for (const Scalar& number : numbers) {
    extents.push_back(extentOf(number));
    if (extents.back().isUnknown() || extents.back().hasFreshName()) return "";
  }
  return join(extents);
}

}  // namespace

size_t ProgramBuilder::IndexHash::operator()(const Index& numbers) const {
  size_t hash = 0;
  for (const Scalar& number : numbers) hash = hashCombine(hash, number.hash());
  return hash;
}

Expr ProgramBuilder::expr(Value value) {
  Value::Data& data = value.data();
  if (data.expr) return data.expr;
  if (!value.isTuple())
    return data.expr = data.constant ? constantExpr(value) : spelledOut(data.type, *data.elements);
  return data.expr = typed(makeTuple(exprs(data.fields)));
}

Expr ProgramBuilder::constantExpr(Value value) {
  const Tensor& contents = *value.constant();
  if (host_ || spellScalar(contents)) return typed(makeConstant(contents, range_));
  if (contents.rank() == 0 && contents.dtype() != kUInt64) {
    const Expr literal = makeConstant(contents.converted(contents.dtype().isFloat() ? kFloat32 : kInt64));
    return typedCall("cast", {literal}, {{"dtype", contents.dtype()}});
  }
  if (contents.dtype() == kInt64 && contents.rank() == 1 && contents.size() > 0 &&
      contents.size() <= kMaxSpelledLength) {
    return spelledOut(value.type(), *value.data().elements);
  }
  const std::string& name = value.data().name;
  weights_.emplace_back(variable(uniqueName(name.empty() ? layer_ + "_constant" : name), value.type()),
                        contents);
  return weights_.back().first;
}

Expr ProgramBuilder::labelled(const Expr& size, const std::string& formula, const char* otherwise) {
  // Within a module, only the tensors of the model have names.
  if (host_) return size;
  const bool fits = !formula.empty() && formula.size() <= kMaxFormulaInName;
  labels_[size.get()] = {size, fits ? formula : otherwise, stamp()};
  return size;
}

Expr ProgramBuilder::spelledOut(Type type, const Index& elements) {
  if (type.rank() == 0) return spelledOut(elements.front());
  if (type.rank() > 1) {
    const Expr vector = spelledOut(Type::tensor({std::ssize(elements)}, type.dtype()), elements);
    return typedCall("reshape", {vector}, {{"newshape", type.shape()}});
  }
  if (const auto earlier = spelledVectors_.find(elements); earlier != spelledVectors_.end())
    return earlier->second;
  Exprs entries;
  for (const Scalar& element : elements) entries.push_back(spelledOut(element));
  const Expr vector = typedCall("stack", {makeTuple(std::move(entries))});
  const std::string formulas = type.dtype() == kInt64 ? formulasOf(elements) : "";
  if (!formulas.empty()) labelled(vector, "(" + formulas + ")", "shape");
  return spelledVectors_[elements] = vector;
}

Expr ProgramBuilder::spelledOut(const Scalar& number) {
  if (number.isConstant()) return expr(scalar(number));
  if (const auto earlier = spelledScalars_.find({number}); earlier != spelledScalars_.end())
    return earlier->second;
  const Expr spelled = spelledOperation(number);
  return spelledScalars_[{number}] = spelled;
}

Expr ProgramBuilder::spelledOperation(const Scalar& number) {
  if (number.isSymbolic()) {
    const Expr size = spelledFormula(extentOf(number));
    return number.dtype() == kInt64 ? size : typedCall("cast", {size}, {{"dtype", number.dtype()}});
  }
  if (const Source* source = sourcesOfVariables_.find(number.node())) {
    const Expr holder = expr(source->value);
    return source->value.rank() == 0 ? holder : entryOf(holder, source->position);
  }
  Exprs operands;
  for (const Scalar& operand : number.operands()) operands.push_back(spelledOut(operand));
  return typed(callFor(number, operands));
}

Expr ProgramBuilder::spelledFormula(Extent formula) {
  if (formula.isConstant()) return expr(scalar(formula.constant()));
  if (const auto earlier = spelledFormulas_.find(formula); earlier != spelledFormulas_.end())
    return earlier->second;
  Expr spelled;
  if (formula.isName()) {
    const Source& source = sourcesOfNames_.at(formula);
    Expr& shape = shapeVectors_[&source.value.data()];
    if (!shape) shape = typedCall("shape_of", {expr(source.value)}, {{"dtype", kInt64}});
    spelled = entryOf(shape, source.position);
  } else if (formula.kind() == Extent::Kind::Sum) {
    spelled = spelledSum(formula);
  } else {
    for (const Extent operand : formula.operands()) {
      const Expr next = spelledFormula(operand);
      spelled = spelled ? typedCall(operatorOf(formula.kind()), {spelled, next}) : next;
    }
  }
  return spelledFormulas_[formula] = labelled(spelled, formulasOf({loop::scalarOf(formula)}), "size");
}

Expr ProgramBuilder::spelledSum(Extent sum) {
  std::vector<Extent> terms(sum.operands().begin(), sum.operands().end());
  std::ranges::stable_partition(terms, [](Extent term) { return !isSubtracted(term); });
  Expr total = spelledFormula(terms.front());
  for (const Extent term : std::span(terms).subspan(1)) {
    total = isSubtracted(term) ? typedCall("subtract", {total, spelledFormula(-term)})
                               : typedCall("add", {total, spelledFormula(term)});
  }
  return total;
}

}  // namespace baton::onnx
