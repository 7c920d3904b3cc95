#include "core/loop/kernel.h"

namespace baton {

Type loop::Kernel::type() const {
  const auto typesOf = [](const std::vector<Buffer>& buffers) {
    std::vector<Type> types;
    for (const Buffer& buffer : buffers) types.push_back(Type::tensor(buffer.staticShape(), buffer.dtype()));
    return types;
  };
  return Type::function(typesOf(params),
                        returnsTuple ? Type::tuple(typesOf(results)) : typesOf(results).at(0));
}

Ref<PrimFunc> makePrimFunc(loop::Kernel kernel, Attrs attrs, SourceRange range) {
  auto* node = new PrimFunc({}, range);
  Ref<PrimFunc> function = node;
  node->setType(kernel.type());
  node->kernel = std::make_shared<loop::Kernel>(std::move(kernel));
  node->attrs = std::move(attrs);
  return function;
}

}  // namespace baton
