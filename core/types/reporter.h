// Wording the type checker's diagnostics, and finding their places in the text.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/module.h"
#include "core/ir/source_info.h"
#include "core/types/call_form.h"
#include "core/types/origins.h"
#include "core/types/relation.h"

namespace baton {

class OperatorSet;

/// A type in backticks, cut short if it is very long.
std::string quotedType(Type type);

/// Where an expression is mentioned: a child of a node.
struct Mention {
  const ExprNode* parent;
  size_t child;

  const ExprNode& node() const { return *parent->children()[child]; }
  /// The same, past any `let`s, at the expression that gives the value.
  Mention result() const;
};

class Reporter {
 public:
  Reporter(const Module& module, const OperatorSet* operators)
      : module_(module), operators_(operators), origins_(module) {}

  Diagnostics take() { return std::move(diagnostics_); }
  bool hasErrors() const { return errorCount_ > 0; }
  /// Whether so many errors are reported that more would only cost time.
  bool isFull() const { return diagnostics_.size() >= kMostDiagnostics; }
  size_t errorCount() const { return errorCount_; }
  /// While this is on, errors are warnings.
  void soften(bool isOn = true) { softened_ = isOn; }
  bool isSoftened() const { return softened_; }

  /// The reference is valid until the next report.
  Diagnostic& error(std::string_view code, SourceRange range, std::string message,
                    Severity severity = Severity::Error);
  /// "`subject` is X, but `demand` Y", with a code and help that fit the difference.
  Diagnostic& mismatch(SourceRange range, std::string_view subject, Type found, std::string_view demand,
                       Type wanted);
  /// Labels the place that a value's shape, or its dtype, goes back to.
  void addOrigin(Diagnostic& diagnostic, const ExprNode& value, bool ofDtype = false);

  /// With `tolerated`, which says that the call has a `ty=` comment, these four are warnings.
  void unknownOperator(const ExprNode& call, const OpDef& op, bool tolerated);
  void unknownGlobal(const Global& global, bool tolerated);
  void formFault(const ExprNode& call, const FormFault& fault, bool tolerated);
  void relationError(const ExprNode& call, const RelationQuery& query, const RelationOutcome& outcome,
                     bool tolerated);

  SourceRange rangeOf(Mention mention) const;
  SourceRange headOf(const ExprNode& node) const;
  SourceRange annotationOf(const ExprNode& node) const;
  Type commentedType(const ExprNode& node) const;
  /// `%x`, `@f` or a constructor in backticks; else `otherwise`.
  std::string nameOf(const ExprNode& node, std::string_view otherwise) const;

 private:
  static constexpr size_t kMostDiagnostics = 1000;
  static constexpr size_t kMostSearches = 20;

  /// Looking for a suggestion takes time in proportion to the known names, so only the first few get one.
  bool maySuggest() { return searches_++ < kMostSearches; }
  std::optional<std::string> replacementFor(const OpDef& unknown) const;
  /// Whether the error only repeats, or follows from, one that is reported.
  bool isEcho(const ExprNode& call, const RelationQuery& query, const RelationError& error);
  void addLiteralFix(Diagnostic& diagnostic, const ExprNode& literal, DType wanted) const;
  void addDtypeFix(Diagnostic& diagnostic, const ExprNode& call, const RelationQuery& query,
                   const Blame& blame) const;

  const Module& module_;
  const OperatorSet* operators_;
  Origins origins_;
  Diagnostics diagnostics_;
  Diagnostic discarded_;
  std::unordered_set<std::string> warned_;
  /// The calls whose dtypes were guessed, and each blamed argument with what was said of it.
  PointerSet doubted_;
  std::set<std::pair<const ExprNode*, std::string>> blamed_;
  std::unordered_map<const OpDef*, std::optional<std::string>> replacements_;
  size_t searches_ = 0;
  size_t errorCount_ = 0;
  bool softened_ = false;
};

}  // namespace baton
