#include "lsp/documents/workspace.h"

#include <filesystem>
#include <utility>

#include "core/ir/type_table.h"
#include "core/text/standard_library.h"

namespace baton::lsp {
namespace {

std::vector<FileStamp> configurationStamps(std::filesystem::path place) {
  std::vector<FileStamp> stamps;
  while (place.has_relative_path()) {
    place = place.parent_path();
    stamps.push_back(stampOf(place / "baton.toml"));
  }
  return stamps;
}

}  // namespace

Workspace::Workspace() {
  standardLibrary();
  keepTypesSoFar();
}

void Workspace::open(const std::string& uri, std::string_view text, int64_t version, Encoding encoding) {
  close(uri);
  Document& document = documents_.try_emplace(uri, uri, Buffer(text, encoding)).first->second;
  document.setVersion(version);
  reloadConfiguration(document);
}

void Workspace::close(const std::string& uri) {
  stamps_.erase(uri);
  documents_.erase(uri);
}

Document* Workspace::find(const std::string& uri) {
  const auto found = documents_.find(uri);
  return found == documents_.end() ? nullptr : &found->second;
}

Document* Workspace::findByPath(const std::string& path) {
  for (auto& [uri, document] : documents_) {
    if (document.path() == path) return &document;
  }
  return nullptr;
}

std::string Workspace::placeOf(const Document& document) const {
  if (!document.path().empty()) return document.path();
  return std::filesystem::absolute(std::filesystem::path(folders.empty() ? "" : *folders.begin()) /
                                   "untitled.relay");
}

void Workspace::limitTypes() {
  // A type takes about 200 bytes. Checking every document again costs in proportion to its syntax, so the
  // limit grows with that, and the cost for each new type stays constant.
  constexpr size_t kSpareTypes = 10'000;
  size_t limit = kSpareTypes;
  for (const auto& [uri, document] : documents_) limit += document.syntax().records().size();
  if (freeableTypeCount() <= limit) return;
  for (auto& [uri, document] : documents_) document.releaseTypes();
  freeTypes();
}

bool Workspace::reloadConfigurations() {
  bool changed = false;
  for (auto& [uri, document] : documents_) changed |= reloadConfiguration(document);
  return changed;
}

bool Workspace::reloadConfiguration(Document& document) {
  const std::string place = placeOf(document);
  const std::vector<FileStamp> stamps = configurationStamps(place);
  if (std::exchange(stamps_[document.uri()], stamps) == stamps) return false;
  try {
    document.configure(ConfigFinder().forFile(place));
  } catch (const Error& error) {
    document.configureAfter(error);
  }
  return true;
}

}  // namespace baton::lsp
