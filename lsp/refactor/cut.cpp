// Makes a value of `@main` one more output, its only output, or an input. These work on the text, so comments
// stay, and so a part can be cut out of a model that has errors elsewhere.
#include <algorithm>
#include <queue>
#include <set>

#include "core/analysis/purity.h"
#include "core/ir/extent.h"
#include "core/ir/type_extents.h"
#include "core/support/strings.h"
#include "core/syntax/lexical.h"
#include "linter/source_editor.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/refactor/refactor.h"
#include "project/results.h"

namespace baton::lsp {
namespace {

using enum SyntaxKind;

/// One binding directly in the body of `@main`, and the parts of that function.
class Site {
 public:
  Site(Document& document, SyntaxNode binding)
      : document_(document),
        checked_(document.checked()),
        binding_(binding),
        body_(binding.parent()),
        signature_(body_.parent().find(Signature)),
        parameters_(signature_.find(Parameters)),
        result_(body_.lastChild()),
        name_(boundName(binding).text()) {}

  TextEdits addOutput() const {
    TextEdits edits;
    if (result_.is(Tuple) && result_.childCount() > 0) {
      const SourceRange closing{withAnnotation(result_.lastChild()).end, withAnnotation(result_).end};
      edits.push_back({closing, strFormat(", {})", name_)});
    } else {
      edits = wrapping(withAnnotation(result_), "(", strFormat(", {})", name_));
    }
    std::vector<std::string> names = resultNamesOf(*checked_.module.findFunction("main"));
    names.push_back(nameIn(name_));
    redeclareResults(names, edits);
    return verified(document_, std::move(edits));
  }

  TextEdits cutTo() const {
    TextEdits edits{{withAnnotation(result_), name_}};
    redeclareResults({nameIn(name_)}, edits);
    const Remainder kept = keepOnly({boundName(binding_).range().begin}, SyntaxNode(), edits);
    keepParameters(kept.parameters, "", edits);
    return verified(document_, std::move(edits));
  }

  TextEdits cutFrom(Type type) const {
    TextEdits edits;
    const Remainder kept = keepOnly(definitionsUsedIn(result_), binding_, edits);
    if (!kept.reachesInput) throw Error("no output depends on `{}`", name_);
    SourceEditor editor(checked_);
    // A parameter cannot be called `%N`.
    const std::string input = binding_.is(LetBinding) ? name_ : editor.freshToken("input");
    edits.push_back(binding_.is(LetBinding) ? editor.erase(binding_.range())
                                            : TextEdit{withAnnotation(binding_.child(1)), input});
    const Type declared = hideNames(type, [](Extent name) { return name.hasFreshName(); });
    keepParameters(kept.parameters, strFormat("{}: {}", input, checked_.spell(declared)), edits);
    return verified(document_, std::move(edits));
  }

 private:
  struct Remainder {
    /// Where the names of the parameters that are still used start.
    std::set<uint32_t> parameters;
    bool reachesInput = false;
  };

  /// Where the variables that the text uses are defined.
  std::vector<uint32_t> definitionsUsedIn(SyntaxNode written) const {
    std::vector<uint32_t> places;
    for (const NameIndex::Use& use : checked_.usesIn(written.range())) {
      const Definition& definition = checked_.names.definitions[use.definition];
      if (isLocal(definition) && definition.range.begin < written.range().begin)
        places.push_back(definition.range.begin);
    }
    return places;
  }

  /// Erases the statements that the definitions at these places do not need. The statement `input` needs
  /// nothing, and is left to the caller.
  Remainder keepOnly(const std::vector<uint32_t>& wanted, SyntaxNode input, TextEdits& edits) const {
    if (Purity(checked_.module).effects(checked_.module.findFunction("main")->body()).reads)
      throw Error("`@main` reads references, so use `baton export --from` and `--to`, which follow them");
    std::vector<SyntaxNode> statements;
    for (const SyntaxNode node : body_) {
      if (node.isStatement()) statements.push_back(node);
    }
    const SourceEditor editor(checked_);
    std::priority_queue<uint32_t> needed(wanted.begin(), wanted.end());
    Remainder kept;
    uint32_t erasedFrom = body_.range().end;
    for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
      const auto definesNext = [&] { return !needed.empty() && needed.top() >= statement->range().begin; };
      if (!definesNext()) {
        TextEdit& erasure = edits.emplace_back(editor.erase(statement->range()));
        // Two statements on one line would both take the blank between them.
        erasure.range.end = std::min(erasure.range.end, erasedFrom);
        erasedFrom = erasure.range.begin;
        continue;
      }
      while (definesNext()) needed.pop();
      kept.reachesInput |= *statement == input;
      if (*statement == input) continue;
      for (const uint32_t place : definitionsUsedIn(*statement)) needed.push(place);
    }
    for (; !needed.empty(); needed.pop()) kept.parameters.insert(needed.top());
    return kept;
  }

  /// Erases the other parameters, and puts `added`, unless that is empty, before all.
  void keepParameters(const std::set<uint32_t>& used, const std::string& added, TextEdits& edits) const {
    const auto isKept = [&](SyntaxNode item) {
      return !item.is(Binder) || used.contains(item.range().begin);
    };
    std::vector<SyntaxNode> items;
    for (const SyntaxNode item : parameters_) items.push_back(item);
    const auto lastKept = std::find_if(items.rbegin(), items.rend(), isKept);
    if (lastKept == items.rend()) return edits.push_back({parameters_.range(), '(' + added + ')'});

    const uint32_t start = items.front().range().begin;
    const std::string_view indent = document_.text({parameters_.range().begin + 1, start});
    const bool isOnOwnLine = indent.starts_with('\n') || indent.starts_with("\r\n");
    const std::string_view gap = isOnOwnLine ? indent.substr(0, indent.find('/')) : " ";
    if (!added.empty()) edits.push_back(insertion(start, strFormat("{},{}", added, gap)));
    for (auto item = items.begin(); *item != *lastKept; ++item) {
      if (!isKept(*item)) edits.push_back({{item->range().begin, item[1].range().begin}, ""});
    }
    if (*lastKept != items.back())
      edits.push_back({{withAnnotation(*lastKept).end, withAnnotation(items.back()).end}, ""});
  }

  /// The written result type goes, and a list of the outputs' names gets these.
  void redeclareResults(const std::vector<std::string>& names, TextEdits& edits) const {
    if (const SyntaxNode type = signature_.annotation())
      edits.push_back({{parameters_.range().end, type.range().end}, ""});
    for (const SyntaxNode item : parameters_) {
      if (!item.is(Attribute) || item.child(0).text() != kResultNames) continue;
      std::vector<std::string> quoted;
      for (const std::string& name : names) quoted.push_back(quote(name));
      edits.push_back({item.lastChild().range(), '[' + join(quoted) + ']'});
    }
  }

  Document& document_;
  const Checked& checked_;
  SyntaxNode binding_, body_, signature_, parameters_, result_;
  std::string name_;
};

/// The statement of `@main` that the offset lies in, if it is a binding and the function has a result.
SyntaxNode bindingOfMainAt(const Document& document, uint32_t offset) {
  const std::vector<SyntaxNode> path = document.syntax().pathTo(offset);
  const bool isInMain = path.size() > 3 && path[1].is(FunctionDefinition) &&
                        nameIn(path[1].child(0).text()) == "main" && path[2].is(Block);
  return isInMain && isBinding(path[3]) && path[2].lastChild().isExpression() ? path[3] : SyntaxNode();
}

}  // namespace

void offerCuts(Document& document, SourceRange range, CodeActions& actions) {
  const SyntaxNode binding =
      document.syntax().hasErrors() ? SyntaxNode() : bindingOfMainAt(document, range.begin);
  const Checked& checked = document.checked();
  const Definition* defined = binding ? checked.definitionAt(boundName(binding).range().begin) : nullptr;
  const Type type = defined ? checked.typeOf(*defined) : Type();
  if (!type.isTensor() || !checked.module.findFunction("main")) return;
  const std::string_view name = document.text(defined->range);
  const Site site(document, binding);
  const bool isOutput =
      std::ranges::count(resultsOf(*checked.module.findFunction("main")->body()), defined->node.get()) > 0;
  if (!isOutput)
    actions.push_back(
        {strFormat("Make `{}` an output", name), kRewrite, [site] { return site.addOutput(); }});
  actions.push_back(
      {strFormat("Cut the model to end at `{}`", name), kRewrite, [site] { return site.cutTo(); }});
  actions.push_back({strFormat("Cut the model to start at `{}`", name), kRewrite,
                     [site, type] { return site.cutFrom(type); }});
}

}  // namespace baton::lsp
