#include "core/text/read/constant_reader.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/syntax/lexical.h"
#include "core/types/limits.h"

namespace baton {
namespace {

std::string_view commentedType(SyntaxNode node) {
  return node.tree().text(annotationAfter(node.tree().text(), node.range().end).type);
}

Expr typedConstant(std::shared_ptr<const ConstantData> data, SourceRange range) {
  const Type type = data->type();
  Expr constant = makeConstant(std::move(data), range);
  constant->setType(type);
  return constant;
}

/// Collects the numbers in row-major order, and says whether the arrays have that shape.
bool flatten(SyntaxNode node, std::span<const int64_t> shape, std::vector<SyntaxNode>& numbers) {
  if (shape.empty()) {
    numbers.push_back(node);
    return node.is(SyntaxKind::Number);
  }
  if (!node.is(SyntaxKind::Array) || node.childCount() != shape.front()) return false;
  for (const SyntaxNode item : node) {
    if (!flatten(item, shape.subspan(1), numbers)) return false;
  }
  return true;
}

}  // namespace

class ConstantReader::MissingConstant final : public ConstantData {
 public:
  explicit MissingConstant(std::string_view name) : name_(name) {}
  const Tensor* value() const override { return nullptr; }
  Type type() const override { return commented; }
  std::string metaName() const override { return name_; }

  /// TVM comments only on the first mention, so this holds for them all.
  Type commented;

 private:
  std::string name_;
};

Expr ConstantReader::readNumber(SyntaxNode number) {
  const SourceRange range = context_.place(number);
  const std::string_view text = number.text();
  // Before 0.9, only the comment tells an int64 from an int32.
  const bool isOldInt64 =
      text.find_first_not_of("-0123456789") == text.npos && commentedType(number) == "int64";
  if (const auto known = numbers_.find(text); known != numbers_.end() && !isOldInt64) {
    return typedConstant(known->second->as<Constant>().data, range);
  }
  const std::optional<Literal> literal = context_.literal(number, /*isValue=*/true);
  if (!literal) return makeInvalid({}, range);
  if (isOldInt64) return makeConstant(Tensor::integerScalar(kInt64, literal->integer), range);
  const DType dtype = literal->scalarType();
  return numbers_[text] = makeConstant(literal->isFloat ? Tensor::realScalar(dtype, literal->real)
                                                        : Tensor::integerScalar(dtype, literal->integer),
                                       range);
}

Expr ConstantReader::readBool(SyntaxNode word) {
  return makeConstant(Tensor::integerScalar(kBool, word.text() == "True"), context_.place(word));
}

Expr ConstantReader::readMeta(SyntaxNode meta) {
  const SourceRange range = context_.place(meta);
  const size_t errorsBefore = context_.errorCount;
  if (auto stored = context_.lookUp(meta, &Metadata::constant))
    return typedConstant(std::move(stored), range);
  if (context_.errorCount != errorsBefore) return makeInvalid({}, range);
  std::shared_ptr<MissingConstant>& missing = missing_[meta.text()];
  if (!missing) missing = std::make_shared<MissingConstant>(meta.text());
  const Type commented = missing->commented ? missing->commented : comments_.read(commentedType(meta));
  if (commented.isTensor()) missing->commented = commented;
  return makeConstant(missing, range);
}

Expr ConstantReader::readArray(SyntaxNode array) {
  const SourceRange range = context_.place(array);
  Shape shape;
  for (SyntaxNode node = array; node.is(SyntaxKind::Array); node = node.child(0))
    shape.push_back(node.childCount());
  if (auto message = shapePastLimit(shape)) {
    context_.error("limit-exceeded", std::move(*message), array.range());
    return makeInvalid({}, range);
  }
  std::vector<SyntaxNode> numbers;
  bool sound = flatten(array, shape, numbers) && !numbers.empty();
  std::vector<Literal> literals;
  for (size_t i = 0; sound && i < numbers.size(); ++i) {
    const std::optional<Literal> literal = context_.literal(numbers[i], /*isValue=*/true);
    if (!literal) return makeInvalid({}, range);
    literals.push_back(*literal);
    sound = literal->scalarType() == literals.front().scalarType();
  }
  if (!sound) {
    context_.error("invalid-literal", "a tensor literal holds numbers of one type, in rows of one length",
                   array.range(), "a tuple of values is written `(%a, %b)`");
    return makeInvalid({}, range);
  }
  Tensor tensor = Tensor::uninitialized(literals.front().scalarType(), shape);
  for (size_t i = 0; i < literals.size(); ++i) {
    literals[i].isFloat ? tensor.setReal(i, literals[i].real) : tensor.setInteger(i, literals[i].integer);
  }
  return makeConstant(std::move(tensor), range);
}

}  // namespace baton
