#include "project/outputs.h"

#include <filesystem>

#include "core/support/characters.h"
#include "core/support/error.h"
#include "project/files.h"
#include "project/library_file.h"
#include "project/tensors/tensor_file.h"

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

[[noreturn]] void refuse(const std::string& path, std::string_view which) {
  throw Error("this would replace `{}`, which {}; name another output, or give `--force`", path, which);
}

}  // namespace

bool isSameFile(const std::string& a, const std::string& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || resolved(a) == resolved(b);
}

void Outputs::protect(const std::string& path) {
  if (!path.empty()) read_.push_back(fs::absolute(path).string());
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
