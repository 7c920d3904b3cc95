// Writing an imported model's two files.
#include "formats/onnx/import.h"
#include "project/save_program.h"

namespace baton {

void saveImported(const ImportedModel& model, const std::string& path, Outputs outputs) {
  for (const std::string& source : model.sources) outputs.protect(source);
  saveProgram(path, model.text, model.weights, std::move(outputs));
}

}  // namespace baton
