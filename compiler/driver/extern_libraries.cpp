#include "compiler/driver/extern_libraries.h"

#include "project/file_formats.h"
#include "project/library_file.h"

namespace baton {
namespace {

/// Follows undefined symbols from library to library, as a linker does.
class Resolver {
 public:
  explicit Resolver(std::span<const std::string> functions) : missing_(functions.begin(), functions.end()) {}

  bool wants(const LibrarySymbols& library) const {
    return std::any_of(missing_.begin(), missing_.end(),
                       [&](const std::string& symbol) { return library.defined.contains(symbol); });
  }

  void take(const LibrarySymbols& library) {
    found_.insert(library.defined.begin(), library.defined.end());
    missing_.insert(library.needed.begin(), library.needed.end());
    std::erase_if(missing_, [&](const std::string& symbol) { return found_.contains(symbol); });
  }

 private:
  std::set<std::string> missing_;
  std::set<std::string> found_;
};

std::vector<std::string> neededAmong(std::span<const std::string> offered, Resolver& resolver) {
  // An archive's members are for the linker to choose, and a file that cannot be read is for it to report.
  std::vector<std::optional<LibrarySymbols>> unchosen;
  for (const std::string& path : offered) unchosen.push_back(readSymbols(path));
  const auto isWanted = [&](const auto& symbols) { return symbols && resolver.wants(*symbols); };
  for (auto next = unchosen.begin();
       (next = std::find_if(unchosen.begin(), unchosen.end(), isWanted)) != unchosen.end(); next->reset())
    resolver.take(**next);
  std::vector<std::string> needed;
  for (size_t i = 0; i < offered.size(); ++i) {
    if (!unchosen[i]) needed.push_back(offered[i]);
  }
  return needed;
}

}  // namespace

std::vector<std::string> librariesFor(const Artifact& artifact, std::span<const std::string> functions) {
  std::vector<std::string> libraries = artifact.link;
  if (!functions.empty()) {
    Resolver resolver(functions);
    for (const std::string& path : libraries) resolver.take(readSymbols(path).value_or(LibrarySymbols()));
    for (std::string& path : neededAmong(artifact.linkIfNeeded, resolver))
      libraries.push_back(std::move(path));
  }
  for (const std::string& path : libraries) {
    if (!path.ends_with(".o")) requireLibraryName(path);
  }
  return libraries;
}

}  // namespace baton
