// Patterns for paths, as in .gitignore.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

/// The names in the path made absolute, without following links.
std::vector<std::string> absolutePathParts(const std::string& path);

class PathPatterns {
 public:
  /// Adds one line of a .gitignore file.
  void add(std::string_view line);

  /// What the last pattern that matches says of a relative path: true to leave it out. None if none does.
  std::optional<bool> verdict(std::span<const std::string> path, bool isFolder) const;
  /// Whether the path, or a folder above it, is left out.
  bool covers(std::span<const std::string> path, bool isFolder) const;

 private:
  struct Pattern {
    std::vector<std::string> parts;
    bool negated = false;
    bool foldersOnly = false;
  };
  std::vector<Pattern> patterns_;
};

}  // namespace baton
