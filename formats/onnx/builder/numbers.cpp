// Writing what the builder knows as expressions, for the places where the program needs it.
#include "core/ir/literals.h"
#include "core/ops/registry.h"
#include "core/passes/rewrite/arithmetic.h"
#include "core/types/infer.h"
#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {
namespace {

/// Lists of axes and extents up to this long are written in the text, and not with the weights.
constexpr int64_t kMaxSpelledLength = 8;

Expr typedCall(std::string_view name, Exprs args, Attrs attrs = {}) {
  return typed(makeCall(name, std::move(args), std::move(attrs)));
}

}  // namespace

Expr ProgramBuilder::expr(Value value) {
  Value::Data& data = value.data();
  if (data.expr) return data.expr;
  if (!value.isTuple()) return data.expr = data.constant ? constantExpr(value) : spelledOut(data.facts);
  Exprs fields;
  for (const Value field : data.fields) fields.push_back(expr(field));
  return data.expr = typed(makeTuple(std::move(fields)));
}

Expr ProgramBuilder::constantExpr(Value value) {
  const Tensor& contents = *value.constant();
  if (spellScalar(contents)) return typed(makeConstant(contents));
  if (contents.rank() == 0 && contents.dtype() != kUInt64) {
    const Expr literal = makeConstant(contents.converted(contents.dtype().isFloat() ? kFloat32 : kInt64));
    return typedCall("cast", {literal}, {{"dtype", contents.dtype()}});
  }
  if (contents.dtype() == kInt64 && contents.rank() == 1 && contents.size() > 0 &&
      contents.size() <= kMaxSpelledLength) {
    return spelledOut(value.data().facts);
  }
  const std::string& name = value.data().name;
  weights_.emplace_back(typedVar(uniqueName(name.empty() ? layer_ + "_constant" : name), Type::of(contents)),
                        contents);
  return weights_.back().first;
}

Expr ProgramBuilder::spelledOut(const Facts& facts) {
  if (facts.info.rank() == 0) return spelledOut(facts.elements->front());
  Exprs elements;
  for (const Scalar& element : *facts.elements) elements.push_back(spelledOut(element));
  const Expr vector = typedCall("stack", {makeTuple(std::move(elements))});
  return facts.info.rank() == 1 ? vector
                                : typedCall("reshape", {vector}, {{"newshape", typeOf(facts).shape()}});
}

Expr ProgramBuilder::spelledOut(const Scalar& number) {
  if (number.isConstant()) return expr(scalar(number));
  if (const auto* earlier = spelledNumbers_.find(number.node())) return earlier->second;
  Exprs operands;
  for (const Scalar& operand : number.operands()) operands.push_back(spelledOut(operand));
  const Expr spelled =
      number.op() == Opcode::Var ? spelledOut(sources_.get(number.node())) : typed(callFor(number, operands));
  spelledNumbers_[number.node()] = {number, spelled};
  return spelled;
}

Expr ProgramBuilder::spelledOut(const Source& source) {
  Expr holder = expr(source.value);
  if (source.isElement && source.value.rank() == 0) return holder;
  if (!source.isElement) {
    Expr& shape = shapeVectors_[&source.value.data()];
    if (!shape) shape = typedCall("shape_of", {holder}, {{"dtype", kInt64}});
    stamps_[shape.get()] = source.stamp;
    holder = shape;
  }
  return typedCall("take", {holder, makeConstant(Tensor::integerScalar(kInt32, source.position))});
}

}  // namespace baton::onnx
