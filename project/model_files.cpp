#include "project/model_files.h"

#include <algorithm>

#include "core/support/characters.h"
#include "project/tensors/tensor_file.h"

namespace baton {
namespace {

std::vector<ModelFormat>& formats() {
  static std::vector<ModelFormat> all;
  return all;
}

const ModelFormat* formatOf(const std::string& path) {
  const auto found = std::ranges::find_if(
      formats(), [&](const ModelFormat& format) { return hasExtension(path, format.extension); });
  return found == formats().end() ? nullptr : &*found;
}

std::vector<FileStamp> stampsOf(const OpenedModel& model) {
  std::vector<FileStamp> stamps;
  for (const std::string& file : model.files) stamps.push_back(stampOf(file));
  return stamps;
}

}  // namespace

void addModelFormat(const ModelFormat& format) { formats().push_back(format); }

bool hasExtension(std::string path, std::string_view extension) {
  for (char& c : path) c = isAsciiLetter(c) ? static_cast<char>(c | 0x20) : c;
  return path.ends_with(extension);
}

bool isModelFile(const std::string& path) { return formatOf(path) != nullptr; }

std::shared_ptr<const OpenedModel> openModelFile(const std::string& path) {
  thread_local std::shared_ptr<const OpenedModel> latest;
  thread_local std::vector<FileStamp> stamps;
  if (latest && latest->text->name() == path && stampsOf(*latest) == stamps) return latest;
  latest = nullptr;
  const ModelFormat* format = formatOf(path);
  BATON_CHECK(format, "the path names a model");
  latest = std::make_shared<OpenedModel>(format->open(path));
  stamps = stampsOf(*latest);
  return latest;
}

NamedTensors readWeightsFile(const std::string& path) {
  return isModelFile(path) ? openModelFile(path)->weights : readTensorFile(path, TensorAlignment::Any);
}

}  // namespace baton
