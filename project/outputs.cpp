#include "project/outputs.h"

#include <filesystem>

#include "core/support/characters.h"
#include "core/support/error.h"
#include "project/files.h"
#include "project/library_file.h"
#include "project/model_files.h"
#include "project/tensors/tensor_file.h"
#include "project/weights.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const std::string& path) {
  std::error_code unreadable;
  const fs::path target = fs::absolute(followLinks(path));
  const fs::path canonical = fs::weakly_canonical(target, unreadable);
  return unreadable ? target : canonical;
}

bool holdsAnything(const std::string& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable) && !fs::is_empty(path, unreadable);
}

bool carriesMark(const std::string& path, FileFormat format) {
  if (format == FileFormat::Library) return isBatonLibrary(path);
  const ByteReader file = mapFile(path);
  return file.rest().substr(markLength(file.rest())).starts_with(kHeaderMark);
}

/// Whether the tensors are named as `run` names its results.
bool holdsResults(const std::string& path) {
  try {
    const NamedTensors tensors = readTensorFile(path, TensorAlignment::Any);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!tensors.contains(resultKey(i))) return false;
    }
    return !tensors.empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool isSameFile(const std::string& a, const std::string& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || resolved(a) == resolved(b);
}

void Outputs::protect(const std::string& path) {
  if (!path.empty()) read_.push_back(fs::absolute(path).string());
}

void Outputs::protectWeightsBeside(const std::string& path) {
  if (isModelFile(path)) {
    for (const std::string& file : openModelFile(path)->files) protect(file);
  }
  // A program without weights may have its results there, and running it again must work.
  if (const std::string weights = weightsBeside(path); !weights.empty() && !holdsResults(weights))
    protect(weights);
}

void Outputs::refuse(const std::string& path, std::string_view which) const {
  throw Error("this would replace `{}`, which {}; {}", path, which, advice);
}

void Outputs::claim(const std::string& path, FileFormat format) {
  requireExtension(path, format);
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) throw Error("cannot write `{}`: it is a folder", path);
  // Writing to a device or a pipe replaces nothing.
  if (fs::is_other(path, unreadable)) return;
  for (const std::string& other : written_) {
    if (isSameFile(other, path)) throw Error("two outputs would go to `{}`; name another for one", path);
  }
  written_.push_back(path);
  if (force || !holdsAnything(path)) return;
  for (const std::string& input : read_) {
    if (isSameFile(input, path)) refuse(path, "the command reads");
  }
  if (const std::string target = followLinks(path); !extensionSuits(target, format))
    refuse(path, strFormat("is a link to `{}`", target));
}

void Outputs::claimIf(const std::string& path, FileFormat format, FunctionRef<bool()> isExpendable,
                      std::string_view otherwise) {
  claim(path, format);
  if (!force && holdsAnything(path) && !isExpendable()) refuse(path, otherwise);
}

void Outputs::claimUnnamed(const std::string& path, FileFormat format) {
  claimIf(path, format, [&] { return carriesMark(path, format); }, "Baton did not write");
}

}  // namespace baton
