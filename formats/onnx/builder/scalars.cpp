#include "formats/onnx/builder/scalars.h"

#include <algorithm>

#include "core/loop/walk.h"

namespace baton::onnx {
namespace {

class Simplification {
 public:
  Scalar operator()(const Scalar& number) {
    if (number.operands().empty()) return number;
    if (const Scalar* earlier = results_.find(number.node())) return *earlier;
    const Scalar result = simplifyOperation(number);
    return results_[number.node()] = result;
  }

 private:
  Scalar simplifyOperation(const Scalar& number) {
    if (number.dtype().isBool()) {
      if (const std::optional<bool> truth = finder_.decide(number)) return *truth;
    } else if (const Extent extent = finder_.extentOf(number); !extent.isUnknown()) {
      return loop::scalarOf(extent, number.dtype());
    }
    Index operands;
    for (const Scalar& operand : number.operands()) operands.push_back((*this)(operand));
    return withOperands(number, std::move(operands));
  }

  loop::ExtentFinder finder_;
  PointerMap<Scalar> results_;
};

}  // namespace

Scalar simplified(const Scalar& number) { return Simplification()(number); }

Index simplified(Index numbers) {
  for (Scalar& number : numbers) number = simplified(number);
  return numbers;
}

bool isSimple(const Scalar& number) {
  constexpr int kMostNodes = 24;
  int count = 0;
  forEachNode(number, [&](const Scalar& /*part*/) { ++count; });
  return !number.isUnknown() && count <= kMostNodes;
}

Type typeOf(const TensorInfo& info) {
  Shape shape;
  for (const Scalar& extent : info.shape) shape.push_back(extentOf(extent).dim());
  return Type::tensor(std::move(shape), info.dtype);
}

Index elementsOf(const Tensor& tensor) {
  Index elements;
  const DType dtype = tensor.dtype();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    elements.push_back(dtype.isFloat() ? Scalar::ofReal(dtype, tensor.real(i))
                                       : Scalar::ofInteger(dtype, tensor.integer(i)));
  }
  return elements;
}

std::optional<Tensor> tensorOf(Type type, const Index& elements) {
  const auto isConstant = [](const Scalar& element) { return element.isConstant(); };
  if (!std::all_of(elements.begin(), elements.end(), isConstant)) return std::nullopt;
  Tensor tensor = Tensor::uninitialized(type.dtype(), type.shape());
  for (int64_t i = 0; i < tensor.size(); ++i)
    type.dtype().isFloat() ? tensor.setReal(i, elements[i].real())
                           : tensor.setInteger(i, elements[i].integer());
  return tensor;
}

}  // namespace baton::onnx
