// Writing the tables and code that `compiler/runtime/gpu/image.h` describes.
#pragma once

#include "compiler/codegen/common/entry.h"
#include "compiler/host/formula_writer.h"
#include "compiler/runtime/gpu/image.h"

namespace baton::gpu {

class ImageWriter {
 public:
  /// For the formulas of the kernel that the next steps belong to.
  FormulaWriter formulasIn(const Index& extents) { return {terms_, extents}; }
  void addStep(const Entry& entry, int64_t blocksTerm, const std::vector<BatonImageArgument>& arguments);
  /// Makes a kernel of the steps and terms since the last one, and gives its number.
  int32_t closeKernel(const CheckTable& table);
  /// Step i is in module i modulo their number.
  std::string finish(const std::vector<std::string>& modules, int architecture);

 private:
  int64_t addText(const std::string& text);

  std::vector<BatonImageKernel> kernels_;
  std::vector<BatonImageStep> steps_;
  std::vector<BatonImageArgument> arguments_;
  std::vector<BatonImageTerm> terms_;
  std::string text_;
};

}  // namespace baton::gpu
