// Baton's own requests, by which a client shows a model's file as text and saves that text back.
#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "core/syntax/syntax_tree.h"
#include "formats/export/export.h"
#include "formats/onnx/lower/lower.h"
#include "lsp/handlers/handlers.h"
#include "lsp/protocol/uri.h"
#include "lsp/session/session.h"
#include "project/model_files.h"
#include "project/tensors/tensor_file.h"
#include "project/weights.h"

namespace baton::lsp {
namespace {

/// A client keeps this with the text, even across a restart of the server, and hands it back when it saves.
std::string stampText(const FileStamp& stamp) {
  return strFormat("{} {}.{}", stamp.bytes, stamp.modifiedSeconds, stamp.modifiedNanoseconds);
}

std::string modelPathIn(const Json& uri) {
  std::string path = pathOfUri(uri.string());
  if (!isModelFile(path)) throw Error("`{}` is not the name of a model's file", uri.string());
  return path;
}

/// What the open document remembers of its file, or else a blank.
SavedModel& savedModelOf(const Request& request, SavedModel& blank) {
  Document* document = request.session.workspace.find(request.params["uri"].string());
  return document ? document->saved : blank;
}

std::string currentText(const std::string& path, const SavedModel& saved) {
  const bool isLastSaved = !saved.text.empty() && saved.stamp == stampOf(path);
  return isLastSaved ? saved.text : std::string(openModelFile(path)->text->text());
}

JsonText openModel(Request& request) {
  const std::string path = modelPathIn(request.params["uri"]);
  SavedModel blank, &saved = savedModelOf(request, blank);
  const FileStamp stamp = stampOf(path);
  if (saved.stamp != stamp) saved = {};
  return JsonText::object({{"text", currentText(path, saved)}, {"stamp", stampText(stamp)}});
}

bool namesAllWeights(const Module& module, const NamedTensors& weights) {
  std::unordered_set<std::string_view> names;
  if (const Function* main = module.findFunction("main")) {
    for (const Expr& param : main->params()) names.insert(param->as<Var>().name);
  }
  return std::ranges::all_of(weights, [&](const auto& weight) { return names.contains(weight.first); });
}

/// The editor has asked the user about whatever the output replaces. A model may be saved half mended, so
/// errors in its types stand in the way only where Relay's operators must be rewritten.
void writeModel(const Program& program, NamedTensors weights, const std::string& output) {
  try {
    const bool needsNoTypes = !program.syntax->hasErrors() && program.module.findFunction("main") &&
                              onnx::isVerbatim(program.module);
    exportModule(needsNoTypes ? program.module : requireSound(program).module,
                 {.config = program.config, .weights = std::move(weights), .output = output}, {});
  } catch (const ProgramError& error) {
    const SourceRange place = error.diagnostics.empty() ? SourceRange() : error.diagnostics.front().range;
    if (!place.known()) throw;
    throw Error("line {}: {}", program.file->lineOf(place.begin), error.what());
  }
}

JsonText saveModel(Request& request) {
  const std::string& text = request.params["text"].string();
  const std::string copy = request.params["as"].isNull() ? "" : pathOfUri(request.params["as"].string());
  const std::string path =
      copy.empty() ? modelPathIn(request.params["uri"]) : pathOfUri(request.params["uri"].string());
  SavedModel blank, &saved = savedModelOf(request, blank);
  if (copy.empty()) {
    const std::string stamp = stampText(stampOf(path));
    const Json expected = request.params["stamp"];
    if (expected.isString() && expected.string() != stamp) return JsonText::object({{"conflict", true}});
    const bool exists = std::filesystem::exists(path);
    if (exists && text == currentText(path, saved)) return JsonText::object({{"stamp", stamp}});
  }

  const Program program = checkProgram(std::make_shared<SourceFile>(path, text));
  const std::string source = saved.keptWeights.empty() ? weightsOf(path, *program.config) : saved.keptWeights;
  NamedTensors weights = source.empty() ? NamedTensors() : readWeightsFile(source);
  if (!copy.empty()) {
    writeModel(program, std::move(weights), copy);
    return JsonText::object({{"stamp", stampText(stampOf(copy))}});
  }
  if (saved.keptWeights.empty() && !namesAllWeights(program.module, weights)) {
    const std::string folder = request.session.scratch.folderFor(request.params["uri"].string());
    writeTensorFile(folder + "/weights.safetensors", weights);
    saved.keptWeights = folder + "/weights.safetensors";
  }
  writeModel(program, std::move(weights), path);
  saved.stamp = stampOf(path);
  saved.text = text;
  return JsonText::object({{"stamp", stampText(saved.stamp)}});
}

}  // namespace

void addModelHandlers(Handlers& handlers) {
  handlers.requests.insert({{"baton/openModel", openModel}, {"baton/saveModel", saveModel}});
}

}  // namespace baton::lsp
