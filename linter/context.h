// What a rule can ask about the program, and how it reports.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "core/analysis/calls.h"
#include "core/analysis/graph_index.h"
#include "core/analysis/quantization.h"
#include "core/ir/source_info.h"
#include "core/passes/manager/analysis_cache.h"
#include "core/passes/rewrite/pattern.h"
#include "linter/selection.h"
#include "linter/source_editor.h"
#include "linter/suppressions.h"

namespace baton {

/// A finding that has just been reported. It is valid until the next one.
class Finding {
 public:
  Finding(Diagnostic* diagnostic, const SourceEditor& editor) : diagnostic_(diagnostic), editor_(editor) {}

  Finding& help(std::string text);
  Finding& label(SourceRange range, std::string text);
  /// Without edits there is no fix. One that loses a comment is unsafe, whatever `safety` says.
  Finding& fix(std::string title, TextEdits edits, Safety safety);

 private:
  /// Null if a comment suppresses the finding.
  Diagnostic* diagnostic_;
  const SourceEditor& editor_;
};

class LintContext {
 public:
  using OperatorNames = std::initializer_list<std::string_view>;
  /// It may look at a call's operator, attributes and types only, since its answer is reused for calls alike.
  using CallFilter = FunctionRef<bool(const Call&)>;

  LintContext(const Program& checked, AnalysisCache& analyses, Suppressions& suppressions,
              const Selection& selection);

  const Program& program;
  const GraphIndex& graph;
  SourceEditor editor;
  Suppressions& suppressions;
  const Selection& selection;

  /// `Purity`, `CallGraph` and the like, made once.
  template <class Analysis>
  Analysis& analysis() {
    return analyses_.of<Analysis>(program.module);
  }
  template <class Analysis>
  Analysis& analysisOf(const Expr& function) {
    return analyses_.of<Analysis>(function);
  }

  // These give only calls that have checked without a fault, so their attributes and types can be trusted.
  // Rules on numerics see no calls inside `Compiler=` functions, where vendors give fields other meanings.
  std::vector<const Call*> calls(OperatorNames operators) const;
  std::vector<const Call*> calls(OperatorNames operators, CallFilter filter) const;
  std::vector<const Call*> callsWhere(FunctionRef<bool(const OpDef&)> wanted) const;
  std::vector<const Call*> callsWhere(FunctionRef<bool(const OpDef&)> wanted, CallFilter filter) const;
  /// The call of one of these operators that computes the value, seen through `let`s; or null.
  const Call* producer(const Expr& value, OperatorNames operators) const;
  /// Matches of a pattern of calls, two levels deep at most. Patterns see through `let`s.
  std::vector<PatternMatch> matches(const DFPattern& pattern) const;
  bool isSound(const Call& call) const;

  /// The tensors that the program's `qnn` calls take and give.
  std::vector<QuantizedPort> quantizedPorts() const;
  EncodingTracer traceEncodings() const;

  /// The value of a constant, seen through `let`s; null if it is none, or is not of a computable dtype.
  const Tensor* constant(const Expr& value) const;
  /// The positions in `program.names` of the definitions of a kind.
  std::vector<uint32_t> definitions(NameKind kind) const;
  const NameIndex::Definition& definition(uint32_t position) const {
    return program.names.definitions[position];
  }
  /// The syntax nodes of a kind, in the order of the text.
  std::vector<SyntaxNode> syntaxNodes(SyntaxKind kind) const;

  std::string_view text(SourceRange range) const { return program.syntax->text(range); }
  SourceRange head(const ExprNode& node) const { return program.module.source->headRange(node); }
  SourceRange argument(const ExprNode& node, size_t child) const {
    return program.module.source->childRange(node, child);
  }

  /// Where to report on a port's scale or zero point: at the literal, or else at the call.
  SourceRange placeOf(const QuantizedPort& port, const Expr& parameter) const;

  template <class... Args>
  Finding report(SourceRange range, std::string_view pattern, const Args&... arguments) {
    return add(range, strFormat(pattern, arguments...));
  }

  /// Whether a comment would hide this rule's finding there.
  bool isSuppressed(SourceRange range) { return suppressions.suppress(*rule_->rule, range.begin); }

  const SelectedRule& rule() const { return *rule_; }
  /// Runs a rule, and gives what it found.
  Diagnostics run(const SelectedRule& rule);

 private:
  Finding add(SourceRange range, std::string message);
  Expr withoutLets(const ExprNode& node, int depth) const;

  AnalysisCache& analyses_;
  /// Where the type checker's diagnostics start, in order.
  std::vector<uint32_t> faults_;
  const SelectedRule* rule_ = nullptr;
  Diagnostics findings_;
};

/// A name that starts with `_` says that it is meant to go unused.
inline bool isMarkedUnused(std::string_view token) { return token.substr(1).starts_with('_'); }

}  // namespace baton
