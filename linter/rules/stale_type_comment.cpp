#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/ir/type_extents.h"
#include "core/syntax/lexical.h"
#include "core/text/printer.h"
#include "core/types/unifier.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

struct Stale {
  SourceRange comment;
  const ExprNode* node;
};

/// Whether both spell out an extent, and differently. Fresh names change as the program does.
bool differInAnExtent(Type commented, Type inferred) {
  std::vector<ExtentMatch> matches;
  matchExtents(commented, inferred, matches);
  const auto isOpen = [](Extent extent) { return extent.isUnknown() || extent.hasFreshName(); };
  return std::any_of(matches.begin(), matches.end(), [&](const ExtentMatch& match) {
    const bool areBothNamed = !match.pattern.isConstant() && !match.value.isConstant();
    if (isOpen(match.pattern) || isOpen(match.value)) return false;
    const Agreement agreement = compare(match.pattern, match.value);
    return areBothNamed ? agreement != Agreement::Equal : agreement == Agreement::Different;
  });
}

/// TVM puts `?` in other places than Baton does, and names type variables differently.
bool agrees(Type commented, Type inferred) {
  return commented == inferred || commented.contains(TypeKind::Variable) ||
         inferred.contains(TypeKind::Variable) || commented.contains(TypeKind::Hole) ||
         (Unifier().unify(commented, inferred) && !differInAnExtent(commented, inferred));
}

SourceRange commentOf(const LintContext& ctx, const ExprNode& node) {
  const SourceRange owner = node.is<Var>() ? ctx.editor.syntaxOf(node).parent().range() : node.range();
  return annotationAfter(ctx.program.syntax->text(), owner.end).type;
}

/// In `%x * 2f /* ty=float32 */` the comment follows two nodes, and may be meant for either.
bool endsWithOperand(const ExprNode& node) {
  return !node.children().empty() && node.children().back()->range().end == node.range().end;
}

void reportRun(LintContext& ctx, std::vector<Stale>& run) {
  if (run.empty()) return;
  std::sort(run.begin(), run.end(), [](const Stale& a, const Stale& b) { return a.comment < b.comment; });
  TextEdits edits;
  for (const Stale& stale : run)
    edits.push_back({stale.comment, printType(stale.node->type(), &ctx.program.module)});
  const std::string rest = run.size() > 1
                               ? strFormat("; the next {} stale too",
                                           run.size() == 2 ? "one is" : strFormat("{} are", run.size() - 1))
                               : "";
  Finding finding =
      ctx.report(run.front().comment, "this comment is stale: the type is `{}`{}", edits.front().text, rest);
  finding.fix("write the inferred types", std::move(edits), Safety::Safe);
  run.clear();
}

void check(LintContext& ctx) {
  // After an error, the comments are what the remaining types are recovered from.
  if (ctx.program.syntax->comments().empty() || hasErrors(ctx.program.diagnostics)) return;
  std::vector<Stale> run;
  for (const ExprNode* node : ctx.graph.nodes()) {
    const Type commented = ctx.program.module.source->commentedType(*node);
    if (!commented) continue;
    const bool isShared = endsWithOperand(*node);
    const bool operandIsStale = isShared && !run.empty() && run.back().node == node->children().back().get();
    if (operandIsStale) run.pop_back();
    if (agrees(commented, node->type())) {
      if (node->is<Call>()) reportRun(ctx, run);
    } else if ((!isShared || operandIsStale) && !node->type().contains(TypeKind::Unknown)) {
      run.push_back({commentOf(ctx, *node), node});
    }
  }
  reportRun(ctx, run);
}

}  // namespace

Rule stale_type_comment_rule() {
  return {
      .name = "stale-type-comment",
      .group = RuleGroup::Bugs,
      .summary = "A `ty=` comment no longer gives the inferred type.",
      .why =
          "After a shape is edited, the comments downstream mislead their readers. A run of them is one "
          "finding.",
      .fix = "writes the inferred types into the comments (safe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x) /* ty=Tensor[(4, 8), float32] */
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x) /* ty=Tensor[(1, 8), float32] */
})",
      .check = check,
  };
}

}  // namespace baton::rules
