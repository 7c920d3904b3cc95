#include "lsp/features/workspace_symbols.h"

#include <algorithm>

#include "lsp/features/fuzzy.h"
#include "lsp/protocol/uri.h"
#include "project/discover.h"
#include "project/files.h"

namespace baton::lsp {
namespace {

constexpr size_t kMaxSymbols = 500;

/// A search goes on past a folder or a file that cannot be read.
template <class Read>
auto orNothing(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error&) {
    return {};
  }
}

WorkspaceSymbols symbolsOfFile(const std::string& path, Encoding encoding) {
  Document document(uriOfPath(path), Buffer(readFile(path), encoding));
  return symbolsOf(document);
}

}  // namespace

WorkspaceSymbols symbolsOf(Document& document) {
  WorkspaceSymbols symbols;
  const auto add = [&](const OutlineEntry& entry) {
    symbols.push_back({entry.name, entry.kind, document.uri(), document.lines().range(entry.nameRange)});
  };
  for (const OutlineEntry& definition : definitionsOf(document)) {
    add(definition);
    std::for_each(definition.children.begin(), definition.children.end(), add);
  }
  for (const OutlineEntry& layer : layersOf(document)) add(layer);
  return symbols;
}

WorkspaceSymbols matching(WorkspaceSymbols symbols, std::string_view query) {
  std::erase_if(symbols, [&](const WorkspaceSymbol& symbol) { return !fuzzyMatches(query, symbol.name); });
  std::stable_sort(symbols.begin(), symbols.end(), [](const WorkspaceSymbol& a, const WorkspaceSymbol& b) {
    return a.name.size() < b.name.size();
  });
  symbols.resize(std::min(symbols.size(), kMaxSymbols));
  return symbols;
}

WorkspaceSymbols SymbolIndex::scan(const std::set<std::string>& folders, const std::set<std::string>& skipped,
                                   Encoding encoding, FunctionRef<bool()> stop) {
  const std::lock_guard lock(mutex_);
  ConfigFinder configs;
  std::set<std::string> paths;
  for (const std::string& folder : folders) {
    for (const std::string& path : orNothing([&] { return findSources({folder}, configs); }))
      paths.insert(path);
  }
  std::erase_if(files_, [&](const auto& file) { return !paths.contains(file.first); });

  WorkspaceSymbols symbols;
  for (const std::string& path : paths) {
    if (skipped.contains(path) || stop()) continue;
    Entry& entry = files_[path];
    if (const FileStamp stamp = stampOf(path); stamp != entry.stamp) {
      entry = {stamp, orNothing([&] { return symbolsOfFile(path, encoding); })};
    }
    symbols.insert(symbols.end(), entry.symbols.begin(), entry.symbols.end());
  }
  return symbols;
}

}  // namespace baton::lsp
