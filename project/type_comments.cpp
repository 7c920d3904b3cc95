#include "project/type_comments.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/syntax/lexical.h"
#include "core/text/print/needed_comments.h"

namespace baton {
namespace {

using Nodes = std::vector<const ExprNode*>;

/// Comments make no nodes, so the lists of two texts that differ only in them correspond.
Nodes nodesOf(const Module& module) {
  Exprs roots;
  for (const GlobalDef& global : module.globals()) {
    roots.push_back(global.function);
    for (const Expr& unused : module.source->unusedBindings(global.name)) roots.push_back(unused);
  }
  return postOrder(roots, [](const ExprNode&) { return true; });
}

/// The names that the checker gives to open extents are of no account.
bool isSameType(Type a, Type b) {
  const auto unnamed = [](Type type) { return hideNames(type, [](Extent /*name*/) { return true; }); };
  return a == b || (a && b && unnamed(a) == unnamed(b));
}

int64_t errorCount(const Program& program) {
  return std::ranges::count(program.diagnostics, Severity::Error, &Diagnostic::severity);
}

class Stripper {
 public:
  explicit Stripper(const Program& program) : syntax_(*program.syntax), nodes_(nodesOf(program.module)) {
    for (const SyntaxRecord& record : syntax_.records()) {
      const SyntaxNode written(&syntax_, &record);
      if (written.is(SyntaxKind::Binder)) binderEnds_[written.child(0).range().end] = record.range.end;
    }
    const PointerSet needed = nodesNeedingTypes(nodes_, program.module, /*withMetadata=*/true);
    for (const ExprNode* node : nodes_) {
      if (needed.contains(node)) keepCommentOf(*node);
    }
  }

  std::vector<TextEdit> edits() const {
    const std::string_view text = syntax_.text();
    std::vector<TextEdit> edits;
    for (const SourceRange comment : syntax_.comments()) {
      const Annotation parts = annotationAfter(text, comment.begin);
      if (parts.comment != comment || !parts.type.known() || kept_.contains(comment.begin)) continue;
      if (comment.contains(parts.origin.begin)) {
        edits.push_back(
            {{static_cast<uint32_t>(text.rfind("ty=", parts.type.begin)), parts.type.end + 1}, ""});
        continue;
      }
      // The comment may be all that parts two words.
      const bool partsWords = comment.end < text.size() &&
                              isIdentifier(strFormat("_{}", text[comment.end])) && text[comment.end] != '.';
      const auto start = static_cast<uint32_t>(text.substr(0, comment.begin).find_last_not_of(" \t") + 1);
      edits.push_back({{start, comment.end}, partsWords ? " " : ""});
    }
    return edits;
  }

  /// Keeps the comments of the nodes that have another type in `stripped`, and says whether there were any.
  /// With `onlyCauses`, it passes over a node whose change follows from that of a child.
  bool keepWhereTypesDiffer(const Program& stripped, bool onlyCauses) {
    const Nodes others = nodesOf(stripped.module);
    PointerSet changed;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const ExprNode& node = *nodes_[i];
      if (i < others.size() && isSameType(node.type(), others[i]->type())) continue;
      const bool follows = std::ranges::any_of(
          node.children(), [&](const Expr& child) { return changed.contains(child.get()); });
      if (!onlyCauses || !follows) keepCommentOf(node);
      changed.insert(&node);
    }
    return changed.size() > 0;
  }

 private:
  void keepCommentOf(const ExprNode& node) {
    const auto binder = binderEnds_.find(node.range().end);
    const uint32_t end = binder == binderEnds_.end() ? node.range().end : binder->second;
    const SourceRange comment = annotationAfter(syntax_.text(), end).comment;
    if (comment.known()) kept_.insert(comment.begin);
  }

  const SyntaxTree& syntax_;
  const Nodes nodes_;
  /// By the end of the variable's name. Its comment follows its annotation.
  std::map<uint32_t, uint32_t> binderEnds_;
  /// The starts of the comments that stay.
  std::set<uint32_t> kept_;
};

}  // namespace

std::vector<TextEdit> editsStrippingTypes(const Program& program, Recheck recheck) {
  // Most comments that matter are known beforehand. The rest, such as that of a parameter whose uses do not
  // decide its type, show when the text is checked without them.
  constexpr int kAttempts = 3;
  Stripper stripper(program);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::vector<TextEdit> edits = stripper.edits();
    if (edits.empty()) return edits;
    const Program stripped = recheck(edits);
    if (!stripper.keepWhereTypesDiffer(stripped, /*onlyCauses=*/attempt == 0) &&
        errorCount(stripped) <= errorCount(program))
      return edits;
  }
  throw Error("`{}` would not have the same types without its `ty=` comments", program.file->name());
}

}  // namespace baton
