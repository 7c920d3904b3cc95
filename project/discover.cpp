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
  /// Those that the walk has met on its way here. One that lies within another does not undo its `exclude`.
  std::vector<std::shared_ptr<const Config>> configs;
};

struct Listing {
  std::vector<std::string> files;
  std::vector<Folder> folders;
};

Listing list(const Folder& folder, ConfigFinder& configs) {
  const auto ignores = withIgnoreFile(folder.path / ".gitignore", folder.absolute.size(), folder.ignores);
  std::vector<std::shared_ptr<const Config>> met = folder.configs;
  if (auto config = configs.forFile(folder.path / "baton.toml"); met.empty() || config != met.back())
    met.push_back(std::move(config));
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
    const auto excludes = [&](const auto& config) { return config->excludes(isFolder ? path / "" : path); };
    if (!wanted || isIgnored(ignores.get(), absolute, isFolder) ||
        std::any_of(met.begin(), met.end(), excludes))
      continue;
    if (isFolder) {
      listing.folders.push_back({path, absolute, ignores, met});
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

bool isExcluded(const std::string& path, ConfigFinder& configs) {
  // From the top down, so that a configuration within an excluded folder is not even read.
  fs::path folder = "/";
  std::shared_ptr<const Config> outer;
  for (const std::string& part : absolutePathParts(path)) {
    const std::shared_ptr<const Config> config = configs.forFile(folder / "baton.toml");
    if (config != outer && config->excludes(path)) return true;
    outer = config;
    folder /= part;
  }
  return false;
}

std::vector<std::string> findSources(const std::vector<std::string>& paths, ConfigFinder& configs,
                                     Exclusion exclusion) {
  const auto isLeftOut = [&](const std::string& path) {
    return exclusion == Exclusion::Forced && path != "-" && isExcluded(path, configs);
  };
  std::vector<std::string> files;
  std::unordered_set<std::string> seen;
  const auto add = [&](const std::string& file) {
    if (!isLeftOut(file) && seen.insert(fs::path(file).lexically_normal()).second) files.push_back(file);
  };
  for (const std::string& path : paths) {
    if (std::error_code unreadable; path == "-" || !fs::is_directory(path, unreadable)) {
      add(path);
    } else if (!isLeftOut(path + "/")) {
      for (const std::string& file : walk(path, configs)) add(file);
    }
  }
  return files;
}

}  // namespace baton
