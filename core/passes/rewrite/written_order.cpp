#include "core/passes/rewrite/written_order.h"

#include <algorithm>
#include <optional>

#include "core/analysis/purity.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/syntax/syntax_tree.h"

namespace baton {
namespace {

/// The statement `%N = ...;`, and what became of it in one function.
struct Line {
  SourceRange range;
  /// The line within whose text this one is written.
  Line* outer = nullptr;
  /// Null if the function does not use the line.
  const ExprNode* value = nullptr;
  /// Positions among the function's steps.
  size_t valueStep = 0;
  std::optional<size_t> firstEffect;
  /// The line with effects, in the same scope, that ends last before this one begins.
  const Line* previous = nullptr;
};

/// The lines of a file, in the order in which they begin.
class Lines {
 public:
  explicit Lines(const SyntaxTree& syntax) {
    for (const SyntaxRecord& record : syntax.records()) {
      if (record.kind != SyntaxKind::GraphBinding) continue;
      Line* outer = around(record.range);
      lines_.push_back({.range = record.range, .outer = outer});
    }
  }

  /// The innermost line whose text holds the range, or null.
  Line* around(SourceRange range) {
    const auto next = std::ranges::partition_point(
        lines_, [&](const Line& line) { return line.range.begin <= range.begin; });
    Line* line = next == lines_.begin() ? nullptr : &*std::prev(next);
    while (line && line->range.end < range.end) line = line->outer;
    return line;
  }

 private:
  std::deque<Line> lines_;
};

/// In the order in which they end. The effects of a line that another merely uses are not the other's.
std::vector<Line*> linesWithEffects(const Scopes& scopes, Lines& lines, Purity& purity) {
  const std::vector<EvalStep>& steps = scopes.steps();
  for (size_t i = 0; i < steps.size(); ++i) {
    // Of the steps that are written on a line, the last gives its value. TVM's dumps share lines between
    // functions, so this also forgets what an earlier function made of the line.
    if (Line* line = lines.around(steps[i].node->range()))
      *line = {.range = line->range, .outer = line->outer, .value = steps[i].node, .valueStep = i};
  }
  std::vector<Line*> found;
  for (size_t i = 0; i < steps.size(); ++i) {
    const ExprNode& node = *steps[i].node;
    if (!hasOrderedEffect(node, purity)) continue;
    for (Line* line = lines.around(node.range()); line; line = line->outer) {
      if (!line->value || line->firstEffect || &scopes.scopeOf(*line->value) != &scopes.scopeOf(node))
        continue;
      line->firstEffect = i;
      found.push_back(line);
    }
  }
  std::ranges::sort(found, {}, [](const Line* line) { return line->range.end; });
  return found;
}

void linkToPrevious(std::span<Line* const> lines, const Scopes& scopes) {
  PointerMap<std::vector<const Line*>> endedIn;
  for (Line* line : lines) {
    std::vector<const Line*>& ended = endedIn[&scopes.scopeOf(*line->value)];
    // Lines that are written within this one run as a part of it.
    while (!ended.empty() && ended.back()->range.end > line->range.begin) ended.pop_back();
    if (!ended.empty()) line->previous = ended.back();
    ended.push_back(line);
  }
}

bool runsTooEarly(const Line* line) {
  return line->previous && line->firstEffect < line->previous->valueStep;
}

/// Makes the value of each line need that of the previous one, and binds the effects in the order that
/// follows.
Expr inWrittenOrder(const Expr& function, std::span<Line* const> lines, Purity& purity) {
  Exprs roots;
  PointerMap<const Line*> previousOf;
  for (const Line* line : lines) {
    roots.emplace_back(line->value);
    previousOf[line->value] = line->previous;
  }
  roots.push_back(function);
  PointerMap<Expr> rebuilt;
  PointerSet links;
  for (const ExprNode* node : postOrder(roots, [](const ExprNode&) { return true; })) {
    Exprs children;
    for (const Expr& child : node->children()) children.push_back(rebuilt.get(child.get()));
    Expr value = node->withChildren(std::move(children));
    if (const Line* previous = previousOf.get(node)) {
      const Expr link = typedVar("step", previous->value->type());
      links.insert(link.get());
      value = typedLet(link, rebuilt.get(previous->value), value);
    }
    rebuilt[node] = std::move(value);
  }
  const Expr linked = rebuilt.get(function.get());
  purity.effects(linked);
  const auto needsLet = [&](const ExprNode& node, bool isLast) {
    return !isLast && hasOrderedEffect(node, purity);
  };
  const auto keepsLet = [&](const Let& let, const Expr&) { return !links.contains(&let.var()); };
  return rebind(Scopes(linked), {needsLet, keepsLet});
}

}  // namespace

Module withWrittenOrder(Module module, const SyntaxTree& syntax) {
  Purity purity(module);
  if (purity.moduleIsPure()) return module;
  Lines lines(syntax);
  for (size_t i = 0; i < module.globals().size(); ++i) {
    const GlobalDef global = module.globals()[i];
    purity.effects(global.function);
    const Scopes scopes(global.function);
    const std::vector<Line*> ordered = linesWithEffects(scopes, lines, purity);
    linkToPrevious(ordered, scopes);
    if (std::ranges::any_of(ordered, runsTooEarly))
      module.define(global.name, inWrittenOrder(global.function, ordered, purity));
  }
  return module;
}

}  // namespace baton
