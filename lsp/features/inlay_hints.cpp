#include "lsp/features/inlay_hints.h"

#include <algorithm>

#include "core/syntax/lexical.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/features/describe.h"

namespace baton::lsp {
namespace {

class HintCollector {
 public:
  explicit HintCollector(Document& document) : document_(document), checked_(document.checked()) {}

  std::vector<InlayHint> collect(SourceRange range) {
    const SyntaxTree& tree = document_.syntax();
    // The hints of a statement that starts above the range may lie within it.
    for (const SyntaxNode node : tree.pathTo(range.begin)) {
      if (node.range().begin < range.begin) visit(node);
    }
    for (const SyntaxRecord& record : recordsIn(tree, range)) visit({&tree, &record});
    addKernelTimes(range);
    std::erase_if(hints_,
                  [&](const InlayHint& hint) { return !overlaps(range, {hint.offset, hint.offset}); });
    std::stable_sort(hints_.begin(), hints_.end(),
                     [](const InlayHint& a, const InlayHint& b) { return a.offset < b.offset; });
    return std::move(hints_);
  }

 private:
  void visit(SyntaxNode node) {
    if (isBinding(node)) addBinding(node);
    if (node.is(SyntaxKind::Binder) && node.range() != letBinder_) addBinder(node, {});
    if (node.is(SyntaxKind::FunctionDefinition) || node.is(SyntaxKind::Function)) addResultType(node);
    if (node.is(SyntaxKind::Block) && !document_.measurements.values.empty())
      addResultValues(node.lastChild());
  }

  void addBinding(SyntaxNode binding) {
    const SyntaxNode name = binding.child(0);
    const SyntaxNode value = binding.child(1);
    if (name.is(SyntaxKind::Binder)) {
      letBinder_ = name.range();
      addBinder(name, value);
    } else {
      addType(name.range().end, ": ", checked_.typeAt(value), {value});
    }
    addValues(value, binding.range().end);
  }

  void addBinder(SyntaxNode binder, SyntaxNode value) {
    if (!binder.annotation()) addType(binder.range().end, ": ", checked_.typeAt(binder), {binder, value});
  }

  void addResultType(SyntaxNode function) {
    const SyntaxNode signature = function.find(SyntaxKind::Signature);
    const Type type = checked_.typeAt(function);
    if (signature.annotation() || !type.is(TypeKind::Function)) return;
    addType(signature.range().end, "-> ", type.result(), {});
  }

  /// Adds nothing if one of the nodes has a comment with that type.
  void addType(uint32_t offset, std::string_view prefix, Type type,
               std::initializer_list<SyntaxNode> commented) {
    if (!type || type.is(TypeKind::Unknown) || type.is(TypeKind::Hole)) return;
    for (const SyntaxNode node : commented) {
      const SourceRange comment =
          node ? annotationAfter(document_.text(), node.range().end).type : SourceRange();
      if (comment.known() && checked_.typeIn(comment) == type) return;
    }
    hints_.push_back({offset, std::string(prefix) + checked_.spell(type)});
  }

  void addValues(SyntaxNode value, uint32_t offset) {
    const Measurements& measured = document_.measurements;
    const auto found = measured.values.find(withoutParentheses(value).range().begin);
    if (found == measured.values.end()) return;
    const char* note = measured.valuesAreFromRandomInputs ? " (random inputs)" : "";
    hints_.push_back({offset, describeValues(found->second) + note, false});
  }

  void addResultValues(SyntaxNode last) {
    if (last && last.isExpression()) addValues(last, withAnnotation(last).end);
  }

  void addKernelTimes(SourceRange range) {
    const LineIndex& lines = document_.lines();
    const auto& kernels = document_.measurements.kernels;
    const auto end = kernels.upper_bound(lines.lineOf(range.end));
    for (auto entry = kernels.lower_bound(lines.lineOf(range.begin)); entry != end; ++entry) {
      const auto& [line, kernel] = *entry;
      const std::string fused =
          line == kernel.firstLine ? "" : strFormat(" with line {}", kernel.firstLine + 1);
      hints_.push_back({lines.lineEnd(line), describeTime(kernel) + fused, false});
    }
  }

  Document& document_;
  const Checked& checked_;
  /// The binder that the last `let` has dealt with.
  SourceRange letBinder_;
  std::vector<InlayHint> hints_;
};

}  // namespace

std::vector<InlayHint> inlayHintsIn(Document& document, SourceRange range) {
  return HintCollector(document).collect(range);
}

}  // namespace baton::lsp
