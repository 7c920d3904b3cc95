#include "project/discover.h"

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "core/support/characters.h"
#include "core/support/parallel.h"
#include "core/support/split.h"
#include "project/files.h"
#include "project/path_pattern.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

/// The .gitignore files in force in a folder, innermost first.
struct IgnoreFile {
  PathPatterns patterns;
  /// How many parts the absolute path of its folder has.
  size_t depth = 0;
  std::shared_ptr<const IgnoreFile> outer;
};

std::shared_ptr<const IgnoreFile> withIgnoreFile(const fs::path& path, size_t depth,
                                                 std::shared_ptr<const IgnoreFile> outer) {
  if (std::error_code unreadable; !fs::is_regular_file(path, unreadable)) return outer;
  auto file = std::make_shared<IgnoreFile>(IgnoreFile{{}, depth, std::move(outer)});
  const std::string text = readFile(path);
  for (const std::string& line : splitText(text.substr(markLength(text)), '\n')) file->patterns.add(line);
  return file;
}

bool isIgnored(const IgnoreFile* file, std::span<const std::string> path, bool isFolder) {
  for (; file; file = file->outer.get()) {
    if (const auto verdict = file->patterns.verdict(path.subspan(file->depth), isFolder)) return *verdict;
  }
  return false;
}

/// What the repository that holds a folder ignores, short of the folder's own .gitignore.
std::shared_ptr<const IgnoreFile> ignoresAbove(std::span<const std::string> folder) {
  const auto ancestor = [&](size_t depth) { return fs::path("/" + join(folder.first(depth), "/")); };
  size_t top = folder.size();
  for (std::error_code unreadable; !fs::exists(ancestor(top) / ".git", unreadable); --top) {
    if (top == 0) return nullptr;
  }
  auto files = withIgnoreFile(ancestor(top) / ".git/info/exclude", top, nullptr);
  for (size_t depth = top; depth < folder.size(); ++depth)
    files = withIgnoreFile(ancestor(depth) / ".gitignore", depth, files);
  return files;
}

struct Folder {
  fs::path path;
  std::vector<std::string> absolute;
  std::shared_ptr<const IgnoreFile> ignores;
};

struct Listing {
  std::vector<std::string> files;
  std::vector<Folder> folders;
};

Listing list(const Folder& folder, ConfigFinder& configs) {
  const auto ignores = withIgnoreFile(folder.path / ".gitignore", folder.absolute.size(), folder.ignores);
  const std::shared_ptr<const Config> config = configs.forFile(folder.path / "baton.toml");
  Listing listing;
  std::vector<std::string> absolute = folder.absolute;
  absolute.emplace_back();
  std::error_code failure, unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.path, failure)) {
    absolute.back() = entry.path().filename();
    const fs::path path = folder.path == "." ? entry.path().filename() : entry.path();
    // Links to folders are not followed, since they can form a cycle.
    const bool isFolder = entry.is_directory(unreadable) && !entry.is_symlink(unreadable);
    const bool wanted = isFolder ? !absolute.back().starts_with('.')
                                 : (path.extension() == ".relay" || path.extension() == ".rly") &&
                                       entry.is_regular_file(unreadable);
    if (!wanted || isIgnored(ignores.get(), absolute, isFolder) ||
        config->excludes(isFolder ? path / "" : path))
      continue;
    if (isFolder) {
      listing.folders.push_back({path, absolute, ignores});
    } else {
      listing.files.push_back(path);
    }
  }
  if (failure) throw Error("cannot read `{}`: {}", folder.path.string(), failure.message());
  return listing;
}

std::vector<std::string> walk(const std::string& root, ConfigFinder& configs) {
  const std::vector<std::string> absolute = absolutePathParts(root);
  std::vector<Folder> level{{root, absolute, ignoresAbove(absolute)}};
  std::vector<std::string> files;
  while (!level.empty()) {
    std::vector<Listing> listings(level.size());
    runOnAllProcessors(level.size(), [&](size_t i) { listings[i] = list(level[i], configs); });
    level.clear();
    for (const Listing& listing : listings) {
      files.insert(files.end(), listing.files.begin(), listing.files.end());
      level.insert(level.end(), listing.folders.begin(), listing.folders.end());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

std::vector<std::string> findSources(const std::vector<std::string>& paths, ConfigFinder& configs,
                                     bool forceExclude) {
  std::vector<std::string> files;
  std::unordered_set<std::string> seen;
  const auto add = [&](const std::string& file) {
    if (seen.insert(fs::path(file).lexically_normal()).second) files.push_back(file);
  };
  for (const std::string& path : paths) {
    if (std::error_code unreadable; path != "-" && fs::is_directory(path, unreadable)) {
      for (const std::string& file : walk(path, configs)) add(file);
    } else if (path == "-" || !forceExclude || !configs.forFile(path)->excludes(path)) {
      add(path);
    }
  }
  return files;
}

}  // namespace baton
