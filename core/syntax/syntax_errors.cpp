// Turning the parser's repairs into one message for each mistake.
#include <algorithm>

#include "core/support/characters.h"
#include "core/support/strings.h"
#include "core/syntax/lexical.h"
#include "core/syntax/syntax_tree.h"

namespace baton {
namespace {

using Fault = SyntaxFault::Kind;
constexpr size_t npos = std::string_view::npos;
constexpr size_t kMaxErrors = 100;

uint32_t lineEnd(std::string_view text, uint32_t offset) {
  return std::min(text.find('\n', offset), text.size());
}

size_t indentationAt(std::string_view text, uint32_t offset) {
  const size_t start = text.rfind('\n', offset) + 1;
  return text.find_first_not_of(" \t", start) - start;
}

/// Some text in backticks, shortened so that the message fits a line.
std::string excerpt(std::string_view text) {
  size_t length = std::min({text.find_first_of("\r\n"), text.size(), size_t{30}});
  while (length < text.size() && isContinuation(text[length])) ++length;
  if (length == 1 && (text[0] < ' ' || text[0] == '\x7F'))
    return strFormat("the character {}", quote(text.substr(0, 1)));
  return strFormat("`{}{}`", text.substr(0, length), length < text.size() ? "..." : "");
}

/// For text that other languages or word processors leave behind.
std::string adviceOn(std::string_view stray) {
  constexpr std::pair<std::string_view, const char*> kAdvice[] = {
      {"#", "a comment starts with `//`"},
      {"&&", "call `logical_and`"},
      {"||", "call `logical_or`"},
      {"!", "call `logical_not`"},
      {"%", "a variable's name follows its `%` directly; for a remainder, call `mod`"},
      {"\u201C", "use straight quotes"},
      {"\u2018", "use straight quotes"},
      {"\u00A0", "this is a no-break space; use an ordinary one"},
      {"\u200B", "this is a space of no width; delete it"},
      {"\uFEFF", "this is a byte order mark, which may only start a file; delete it"}};
  const auto* found = std::find_if(std::begin(kAdvice), std::end(kAdvice),
                                   [&](const auto& row) { return row.first == stray; });
  return found == std::end(kAdvice) ? "" : found->second;
}

/// What follows a missing token on its line.
std::string describeNext(std::string_view text, size_t at) {
  while ((at = text.find_first_not_of(" \t\r", at)) != npos && text[at] == '/' &&
         skipCommentOrString(text, at) != at) {
    at = skipCommentOrString(text, at);
  }
  if (at == npos) return "the end of the file";
  if (text[at] == '\n') return "the end of the line";
  return excerpt(text.substr(at, std::max(text.find_first_of(" \t\r\n()[]{},;:=", at) - at, size_t{1})));
}

Diagnostic describeEncoding(std::string_view text, SourceRange range) {
  Diagnostic error{.code = "invalid-encoding", .range = range, .help = "save the file as UTF-8"};
  if (text[range.begin] == '\r') {
    error.message = "a line ends with a lone carriage return";
    error.help = "save the file with LF or CRLF line ends";
  } else if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    error.message = "the file is encoded as UTF-16 or UTF-32, not UTF-8";
  } else if (text[range.begin] == '\0') {
    error.message = "the file is not UTF-8 text: it holds a NUL byte, as UTF-16 and binary files do";
  } else {
    error.message = strFormat("the file is not valid UTF-8: it holds the byte 0x{:02X}",
                              static_cast<uint8_t>(text[range.begin]));
  }
  return error;
}

class ErrorWriter {
 public:
  explicit ErrorWriter(const SyntaxTree& tree)
      : tree_(tree), text_(tree.text()), faults_(tree.parsed().faults) {
    if (faults_.empty() || faults_.back().kind != Fault::UnclosedComment) return;
    const SyntaxNode last = tree.root().lastChild();
    hiddenFrom_ = last ? last.range().end : 0;
  }

  Diagnostics write() {
    for (const SyntaxFault& fault : faults_) {
      if (errors_.size() == kMaxErrors) break;
      if (fault.kind == Fault::UnclosedComment) errors_.push_back(describe(fault, {}));
      if (fault.range.begin < quietUntil_ || fault.range.begin >= hiddenFrom_) continue;
      // A stray `}` after another error usually belongs to a block that was closed too early.
      if (!errors_.empty() && fault.kind == Fault::Unexpected && tree_.text(fault.range) == "}") continue;
      report(fault);
    }
    return std::move(errors_);
  }

 private:
  void report(const SyntaxFault& fault) {
    const std::vector<SyntaxNode> path =
        tree_.pathTo(fault.range.begin - (fault.range.begin == fault.range.end && fault.range.begin > 0));
    // After another error, a statement between definitions is left of a body that was closed too early.
    const bool isLoose = path.size() > 1 && (path[1].isStatement() || path[1].isExpression());
    if (isLoose && !errors_.empty() && tree_.root().find(SyntaxKind::FunctionDefinition)) {
      quietUntil_ = path[1].range().end + 1;
      return;
    }
    if (const SyntaxNode unclosed = findUnclosed(fault, path)) {
      const uint32_t at = unclosed.range().begin;
      errors_.push_back({.code = "syntax-error",
                         .message = strFormat("this `{}` is never closed", text_[at]),
                         .range = {at, at + 1},
                         .help = strFormat("add `{}`", text_[at] == '(' ? ')' : '}')});
      quietUntil_ = path[1].range().end + 1;
      return;
    }
    errors_.push_back(describe(fault, path));
    uint32_t end = fault.range.end;
    for (auto node = path.rbegin(); node != path.rend() && fault.kind != Fault::MissingResult; ++node) {
      if (node->is(SyntaxKind::Block) || node->is(SyntaxKind::LoopBlock) || node->is(SyntaxKind::File)) break;
      if (node->is(SyntaxKind::FunctionDefinition) || node->is(SyntaxKind::PrimDefinition)) break;
      end = std::max(end, node->range().end);
    }
    quietUntil_ = lineEnd(text_, end) + 1;
    // A half-typed last binding takes the block's result with it.
    const auto next =
        std::find_if(&fault + 1, faults_.data() + faults_.size(),
                     [&](const SyntaxFault& later) { return later.range.begin >= quietUntil_; });
    if (next != faults_.data() + faults_.size() && next->kind == Fault::MissingResult &&
        text_.find_first_not_of(" \t\r\n", quietUntil_) >= next->range.begin) {
      quietUntil_ = next->range.end + 1;
    }
  }

  /// An unclosed bracket takes in the lines after it, so the parser stumbles far from the mistake.
  SyntaxNode findUnclosed(const SyntaxFault& fault, std::span<const SyntaxNode> path) const {
    if (path.size() < 2 || fault.kind == Fault::Unexpected) return {};
    for (const SyntaxNode node : path) {
      if (node.is(SyntaxKind::Parenthesized) && node.text().starts_with('(') &&
          node.child(0).is(SyntaxKind::Chain) && node.range().end == node.child(0).range().end &&
          node.range().end <= fault.range.end) {
        return node;
      }
    }
    const SyntaxNode item = path[1];
    const bool lacksBrace =
        std::any_of(&fault, faults_.data() + faults_.size(), [&](const SyntaxFault& later) {
          return later.kind == Fault::Missing && later.expected == "`}`" &&
                 later.range.end == item.range().end;
        });
    if (!lacksBrace || item.range().end >= hiddenFrom_) return {};
    SyntaxNode culprit;
    for (const SyntaxRecord& record : std::span(item.record(), item.record()->size)) {
      const SyntaxNode node(&tree_, &record);
      const bool isBraced =
          node.is(SyntaxKind::Block) || node.is(SyntaxKind::LoopBlock) || node.is(SyntaxKind::Arms);
      if (!isBraced || text_.substr(record.range.begin, 1) != "{") continue;
      const bool misaligned =
          indentationAt(text_, record.range.begin) > indentationAt(text_, record.range.end - 1);
      if (misaligned || (record.range.end == item.range().end && node.broken())) culprit = node;
    }
    return culprit && culprit.range().end <= fault.range.end ? culprit : SyntaxNode();
  }

  Diagnostic describe(const SyntaxFault& fault, std::span<const SyntaxNode> path) const {
    Diagnostic error{.code = "syntax-error", .range = fault.range};
    switch (fault.kind) {
      case Fault::Missing:
        error.message =
            strFormat("expected {}, found {}", fault.expected, describeNext(text_, fault.range.end));
        if (fault.range.end == 0) error.range.end = 1;
        if (fault.expected == "`;`" || fault.expected == "`,`") {
          error.fixes.push_back(
              {"insert " + fault.expected, {{fault.range, fault.expected.substr(1, 1)}}, false});
        }
        if (fault.expected == "`else`") error.help = "an `if` is an expression, so it needs both branches";
        break;
      case Fault::Unexpected:
        error.message = tree_.root().broken()
                            ? "the text is too broken to be read beyond this point"
                            : strFormat("expected {}, found {}",
                                        fault.expected.empty() ? "something else" : fault.expected,
                                        excerpt(tree_.text(fault.range)));
        error.help = adviceOn(tree_.text(fault.range));
        if (tree_.text(fault.range).starts_with("primfn("))
          error.message = "the body of this `primfn` is never closed";
        break;
      case Fault::MissingResult:
        describeMissingResult(error, path);
        break;
      case Fault::UnclosedComment:
        error.message = "this comment is never closed";
        error.help = "comments nest, so each `/*` needs its own `*/`";
        break;
      case Fault::UnclosedString:
        error.message = "this string is never closed";
        break;
      case Fault::TooDeep:
        error.code = "nesting-limit";
        error.message = strFormat("the text is nested more than {} levels deep", kMaxSyntaxDepth);
        error.help = "look for unclosed brackets, or name the inner parts with bindings";
        break;
      case Fault::Unreadable:
        return describeEncoding(text_, fault.range);
    }
    return error;
  }

  void describeMissingResult(Diagnostic& error, std::span<const SyntaxNode> path) const {
    error.message = "expected an expression: a block ends with its result";
    const auto block =
        std::find_if(path.rbegin(), path.rend(), [](SyntaxNode node) { return node.is(SyntaxKind::Block); });
    const SyntaxNode last = block == path.rend() ? SyntaxNode() : block->lastChild();
    if (!last.is(SyntaxKind::ExpressionStatement)) return;
    error.range = {last.range().end - 1, last.range().end};
    error.help = "remove this `;` to make the expression before it the result";
    error.fixes.push_back({"remove `;`", {{error.range, ""}}, false});
  }

  const SyntaxTree& tree_;
  std::string_view text_;
  std::span<const SyntaxFault> faults_;
  Diagnostics errors_;
  /// Faults before this offset follow from the last one that was reported.
  uint32_t quietUntil_ = 0;
  /// What seems missing from here on may be inside a comment that is never closed.
  uint32_t hiddenFrom_ = ~0U;
};

}  // namespace

Diagnostics SyntaxTree::diagnostics() const { return ErrorWriter(*this).write(); }

}  // namespace baton
