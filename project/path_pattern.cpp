#include "project/path_pattern.h"

#include <algorithm>
#include <filesystem>

#include "core/support/split.h"
#include "core/support/system/files.h"

namespace baton {
namespace {

/// `**` stands for any number of parts. Only the latest one is ever backed up to, which keeps this quick.
bool matchesParts(std::span<const std::string> pattern, std::span<const std::string> path) {
  std::optional<std::pair<size_t, size_t>> retry;
  size_t wanted = 0;
  for (size_t at = 0; at < path.size();) {
    if (wanted < pattern.size() && pattern[wanted] == "**") {
      retry = {++wanted, at};
    } else if (wanted < pattern.size() && matchesWildcards(pattern[wanted], path[at])) {
      ++wanted;
      ++at;
    } else if (retry) {
      wanted = retry->first;
      at = ++retry->second;
    } else {
      return false;
    }
  }
  return wanted == pattern.size();
}

/// The names in a path, between its slashes.
std::vector<std::string> pathParts(std::string_view path) {
  std::vector<std::string> parts = splitText(path, '/');
  std::erase(parts, ".");
  return parts;
}

}  // namespace

std::vector<std::string> absolutePathParts(const std::string& path) {
  return pathParts(std::filesystem::absolute(path.empty() ? "." : path).lexically_normal().native());
}

void PathPatterns::add(std::string_view line) {
  while (line.ends_with('\r') || (line.ends_with(' ') && !line.ends_with("\\ "))) line.remove_suffix(1);
  if (line.starts_with('#')) return;
  Pattern pattern{.negated = line.starts_with('!'), .foldersOnly = line.ends_with('/')};
  line.remove_prefix(pattern.negated ? 1 : 0);
  line.remove_suffix(pattern.foldersOnly ? 1 : 0);
  pattern.parts = pathParts(line);
  if (pattern.parts.empty()) return;
  if (line.find('/') == std::string_view::npos) pattern.parts.insert(pattern.parts.begin(), "**");
  if (pattern.parts.back() == "**") pattern.parts.emplace_back("*");
  patterns_.push_back(std::move(pattern));
}

std::optional<bool> PathPatterns::verdict(std::span<const std::string> path, bool isFolder) const {
  for (auto pattern = patterns_.rbegin(); pattern != patterns_.rend(); ++pattern) {
    if ((isFolder || !pattern->foldersOnly) && matchesParts(pattern->parts, path)) return !pattern->negated;
  }
  return std::nullopt;
}

bool PathPatterns::covers(std::span<const std::string> path, bool isFolder) const {
  for (size_t size = 1; size <= path.size(); ++size) {
    if (verdict(path.first(size), isFolder || size < path.size()).value_or(false)) return true;
  }
  return false;
}

}  // namespace baton
