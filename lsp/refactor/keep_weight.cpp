#include "lsp/refactor/keep_weight.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/syntax/lexical.h"
#include "project/model_files.h"
#include "project/weights.h"

namespace baton::lsp {
namespace {

using KeySet = std::set<std::string>;

KeySet storedKeys(const Document& document) {
  KeySet keys;
  for (const std::string& path : {document.weightsPath(), document.config().inputs}) {
    if (!std::filesystem::exists(path)) continue;
    for (const auto& [key, tensor] : readWeightsFile(path)) keys.insert(key);
  }
  return keys;
}

/// For each parameter, the key by which it gets its tensor; or empty.
Keys boundKeys(const Module& module, Symbol name, const KeySet& stored) {
  const Function& function = *module.findFunction(name);
  Keys bound;
  for (const Keys& keys : parameterKeys(module, function)) {
    const Type type = function.param(bound.size()).type();
    const auto key = std::find_if(keys.begin(), keys.end(), [&](const std::string& candidate) {
      const std::vector<Keys> fields = fieldKeys({candidate}, type);
      return !fields.empty() && stored.contains(fields[0][0]);
    });
    bound.push_back(key == keys.end() ? "" : *key);
  }
  return bound;
}

TextEdit writeOrigin(const Document& document, const Definition& parameter, const std::string& key) {
  const uint32_t end = document.syntax().nodeWithRange(parameter.range).parent().range().end;
  const Annotation comment = annotationAfter(document.text(), end);
  if (comment.origin.known()) return {comment.origin, key};
  if (comment.type.known()) return {{comment.type.end, comment.type.end}, strFormat(" span={}:0:0", key)};
  return {{end, end}, strFormat(" /* span={}:0:0 */", key)};
}

}  // namespace

void keepWeightBound(Document& document, const Definition& parameter, std::vector<TextEdit>& edits) {
  const Module& module = document.checked().module;
  for (const GlobalDef& global : module.globals()) {
    const Function* function = global.function->tryAs<Function>();
    if (!function) continue;
    const size_t position = std::find(function->params().begin(), function->params().end(), parameter.node) -
                            function->params().begin();
    if (position == function->params().size()) continue;

    const KeySet stored = storedKeys(document);
    if (stored.empty()) return;
    const Keys before = boundKeys(module, global.name, stored);
    const auto keepsAll = [&] {
      const Keys after = boundKeys(document.withEdits(edits).checked().module, global.name, stored);
      return std::equal(
          before.begin(), before.end(), after.begin(), after.end(),
          [](const std::string& old, const std::string& now) { return old.empty() || old == now; });
    };
    if (keepsAll()) return;
    if (!before[position].empty()) edits.push_back(writeOrigin(document, parameter, before[position]));
    if (!keepsAll()) throw Error("with that name, a parameter would lose its weight or get another's");
  }
}

}  // namespace baton::lsp
