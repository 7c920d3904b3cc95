// Moves the selected statements, or the selected expression, into a new global function.
#include <algorithm>
#include <map>
#include <set>

#include "core/analysis/purity.h"
#include "core/support/edits.h"
#include "core/syntax/lexical.h"
#include "linter/source_editor.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/refactor/refactor.h"

namespace baton::lsp {
namespace {

struct Selection {
  SourceRange range;
  /// Bindings, then perhaps the expression that gives their block its value; or just one expression.
  std::vector<SyntaxNode> parts;
  /// The definition that it lies in.
  SyntaxNode function;

  bool endsInValue() const { return parts.back().isExpression(); }
};

SourceRange trimmed(std::string_view text, SourceRange range) {
  while (range.begin < range.end && std::isspace(static_cast<unsigned char>(text[range.begin])))
    ++range.begin;
  while (range.begin < range.end && std::isspace(static_cast<unsigned char>(text[range.end - 1])))
    --range.end;
  return range;
}

/// An expression that is selected exactly, else every statement that the selection touches.
std::optional<Selection> select(Document& document, SourceRange range) {
  range = trimmed(document.text(), range);
  if (range.begin == range.end) return std::nullopt;
  const std::vector<SyntaxNode> path = document.syntax().pathTo(range.begin + 1);
  Selection selection{.function = innermost(path, SyntaxKind::FunctionDefinition)};
  const SyntaxNode exact = document.syntax().nodeWithRange(range);
  if (exact && exact.isExpression() && exact.childCount() > 0 && !exact.is(SyntaxKind::Block) &&
      document.checked().nodeAt(exact)) {
    selection.parts = {exact};
  }
  for (auto block = path.rbegin(); block != path.rend() && selection.parts.empty(); ++block) {
    if (!block->is(SyntaxKind::Block) || !encloses(block->range(), range)) continue;
    for (const SyntaxNode part : *block) {
      if (part.range().begin < range.end && range.begin < part.range().end) selection.parts.push_back(part);
    }
  }
  if (!selection.function || selection.parts.empty()) return std::nullopt;
  selection.range = {selection.parts.front().range().begin, withAnnotation(selection.parts.back()).end};
  return selection;
}

bool isMovable(const Checked& checked, const Selection& selection) {
  Purity purity(checked.module);
  if (usesSharedEffect(checked.names, selection.range, purity)) return false;
  return std::all_of(selection.parts.begin(), selection.parts.end(), [&](SyntaxNode part) {
    const ExprNode* value = checked.nodeAt(isBinding(part) ? part.child(1) : part);
    return !part.broken() && value && purity.isPure(value);
  });
}

class Extractor {
 public:
  Extractor(Document& document, Selection selection)
      : document_(document),
        checked_(document.checked()),
        editor_(checked_),
        selection_(std::move(selection)),
        name_(spellName('@', checked_.module.freshName("extracted").str())),
        newline_(editor_.lineEnding()) {
    const uint32_t lineStart = document.lines().lineStart(document.lines().lineOf(selection_.range.begin));
    indent_ =
        document.text().substr(lineStart, document.text().find_first_not_of(" \t", lineStart) - lineStart);
  }

  std::vector<TextEdit> extract() {
    findInputsAndOutputs();
    if (selection_.endsInValue() != outputs_.empty()) {
      throw Error("{}", outputs_.empty() ? "nothing uses the selected bindings"
                                         : "a selected `%N` is used outside its block");
    }
    chooseInnerNames();
    const uint32_t after = selection_.function.range().end;
    return verified(
        document_, {{selection_.range, replacement()}, {{after, after}, newline_ + newline_ + definition()}});
  }

 private:
  std::string nameOf(const Definition* variable) const {
    return std::string(document_.text(variable->range));
  }

  void findInputsAndOutputs() {
    std::set<const Definition*> seen;
    for (const NameIndex::Use& use : checked_.names.uses) {
      const Definition* used = &checked_.names.definitions[use.definition];
      const bool definedInside = selection_.range.contains(used->range.begin);
      if (!isLocal(*used) || definedInside == selection_.range.contains(use.range.begin) ||
          !seen.insert(used).second)
        continue;
      (definedInside ? outputs_ : inputs_).push_back(used);
    }
    std::sort(outputs_.begin(), outputs_.end(),
              [](const Definition* a, const Definition* b) { return a->range < b->range; });
  }

  /// A parameter cannot be a `%N`, and a `%N` may be defined only once in the whole file.
  void chooseInnerNames() {
    for (const Definition* input : inputs_) {
      if (input->kind == NameKind::Graph)
        renamed_[input] = editor_.freshToken("%v" + nameOf(input).substr(1));
    }
    for (const Definition* output : outputs_) {
      if (output->kind == NameKind::Graph) renamed_[output] = editor_.freshGraphToken();
    }
  }

  std::string innerName(const Definition* variable) const {
    return renamed_.contains(variable) ? renamed_.at(variable) : nameOf(variable);
  }

  std::string spell(Type type) const {
    if (!isWritable(type)) throw Error("the types of the selection are not all known");
    return checked_.spell(type);
  }

  /// The selected text with its new names, indented as a function's body.
  std::string body() const {
    const uint32_t base = selection_.range.begin;
    std::vector<TextEdit> edits;
    const auto rename = [&](SourceRange range, const Definition* variable) {
      if (renamed_.contains(variable))
        edits.push_back({{range.begin - base, range.end - base}, innerName(variable)});
    };
    for (const Definition* output : outputs_) rename(output->range, output);
    for (const NameIndex::Use& use : checked_.usesIn(selection_.range))
      rename(use.range, &checked_.names.definitions[use.definition]);
    const std::string_view text = document_.text(selection_.range);
    for (size_t at = text.find('\n' + indent_); at != std::string_view::npos;
         at = text.find('\n' + indent_, at + 1)) {
      const auto begin = static_cast<uint32_t>(at + 1);
      const bool isBlank = text[begin] == '\n' || text[begin] == '\r';
      if (!isBlank && indent_ != "  ")
        edits.push_back({{begin, static_cast<uint32_t>(begin + indent_.size())}, "  "});
    }
    return "  " + applyEdits(text, std::move(edits));
  }

  std::string definition() const {
    std::vector<std::string> parameters, results;
    std::vector<Type> types;
    bool isGeneric = false;
    for (const Definition* input : inputs_) {
      parameters.push_back(strFormat("{}: {}", innerName(input), spell(checked_.typeOf(*input))));
      isGeneric |= checked_.typeOf(*input).contains(TypeKind::Variable);
    }
    for (const Definition* output : outputs_) {
      results.push_back(innerName(output));
      types.push_back(checked_.typeOf(*output));
    }
    if (selection_.endsInValue()) types = {checked_.typeAt(selection_.parts.back())};
    const SyntaxNode generics = selection_.function.find(SyntaxKind::Signature).find(SyntaxKind::Generics);
    const std::string result = results.size() > 1 ? '(' + join(results) + ')' : join(results);
    return strFormat("def {}{}({}) -> {} {{{}{}{}{}}}", name_, isGeneric && generics ? generics.text() : "",
                     join(parameters), spell(types.size() == 1 ? types[0] : Type::tuple(types)), newline_,
                     body(), result.empty() ? "" : newline_ + "  " + result, newline_);
  }

  std::string replacement() {
    std::vector<std::string> arguments;
    for (const Definition* input : inputs_) arguments.push_back(nameOf(input));
    const std::string call = strFormat("{}({})", name_, join(arguments));
    const auto bind = [&](const Definition* output, const std::string& value) {
      return strFormat("{}{} = {};", output->kind == NameKind::Graph ? "" : "let ", nameOf(output), value);
    };
    if (outputs_.size() <= 1) return outputs_.empty() ? call : bind(outputs_[0], call);
    const std::string tuple = editor_.freshGraphToken();
    std::vector<std::string> lines{strFormat("{} = {};", tuple, call)};
    for (const Definition* output : outputs_)
      lines.push_back(bind(output, strFormat("{}.{}", tuple, lines.size() - 1)));
    return join(lines, newline_ + indent_);
  }

  Document& document_;
  const Checked& checked_;
  SourceEditor editor_;
  Selection selection_;
  std::string name_;
  std::string newline_;
  std::string indent_;
  std::vector<const Definition*> inputs_;
  std::vector<const Definition*> outputs_;
  std::map<const Definition*, std::string> renamed_;
};

}  // namespace

void offerExtraction(Document& document, SourceRange range, CodeActions& actions) {
  std::optional<Selection> selection = select(document, range);
  if (!selection || !isMovable(document.checked(), *selection)) return;
  actions.push_back({"Extract to a function", kExtract,
                     [&document, selection] { return Extractor(document, *selection).extract(); }});
}

}  // namespace baton::lsp
