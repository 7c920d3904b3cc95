#include "lsp/features/completion.h"

#include <algorithm>
#include <unordered_set>

#include "core/support/characters.h"
#include "core/support/function_ref.h"
#include "core/syntax/lexical.h"
#include "core/text/printer.h"
#include "formats/onnx/verbatim/operators.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/features/cursor_context.h"
#include "lsp/features/describe.h"
#include "lsp/features/fuzzy.h"

namespace baton::lsp {
namespace {

/// A function may have a million names in scope; the nearest are offered until the word narrows them.
constexpr size_t kMaxNames = 200;

constexpr std::string_view kDTypes[] = {"float32", "float16", "float64", "bfloat16", "int8",
                                        "int16",   "int32",   "int64",   "uint8",    "uint16",
                                        "uint32",  "uint64",  "bool"};

std::string operatorSnippet(const OpDef& op) {
  std::vector<std::string> parts;
  for (const ArgSpec& argument : op.args) {
    if (!onnx::isOptional(argument) || parts.empty())
      parts.push_back(strFormat("${{{}:{}}}", parts.size() + 1, argument.name));
  }
  for (const AttrSpec& attribute : op.attrs) {
    if (!attribute.fallback) parts.push_back(strFormat("{}=${}", attribute.name, parts.size() + 1));
  }
  return strFormat("{}({})", op.name, join(parts));
}

/// `conv2d` for `nn.conv2d`.
std::string_view withoutNamespace(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// Lower is better: the whole name, its start, some part of it, or scattered letters.
int closenessOf(std::string_view word, std::string_view name) {
  if (name == word || withoutNamespace(name) == word) return 0;
  if (name.starts_with(word) || withoutNamespace(name).starts_with(word)) return 1;
  return name.find(word) != std::string_view::npos ? 2 : 3;
}

class Completer {
 public:
  Completer(Document& document, uint32_t offset)
      : document_(document),
        offset_(offset),
        context_(contextAt(document.syntax(), offset)),
        word_(document.text(context_.word)) {
    result_.range = context_.word;
  }

  Completions complete() {
    if (context_.inComment || context_.previous == "let" || context_.previous == "def" ||
        context_.previous == "type")
      return {};
    const OpenBracket* call = attributeHolder();
    const bool isNumber = !word_.empty() && isDigit(word_[0]);
    if (call) {
      addAttributeValues(*call);
    } else if (word_.starts_with('"') || isNumber) {
      return {};
    } else if (expectsType()) {
      addTypes();
    } else if (!context_.atTopLevel) {
      addExpressions();
    } else if (context_.brackets.empty()) {
      addKeywords({"def", "type", "extern"});
    }
    return std::move(result_);
  }

 private:
  void add(Completion item) {
    if (fuzzyMatches(word_, item.label)) result_.items.push_back(std::move(item));
  }

  void addKeywords(std::initializer_list<const char*> keywords) {
    for (const char* keyword : keywords) add({keyword, CompletionKind::Keyword});
  }

  const OpDef* operatorOf(const OpenBracket& bracket) const {
    return bracket.bracket == '(' ? document_.operators().find(document_.text(bracket.head)) : nullptr;
  }

  /// The call whose attribute value the cursor is in.
  const OpenBracket* attributeHolder() const {
    const auto holder = std::find_if(context_.brackets.begin(), context_.brackets.end(),
                                     [](const OpenBracket& bracket) { return !bracket.attribute.empty(); });
    return holder == context_.brackets.end() ? nullptr : &*holder;
  }

  void addAttributeValues(const OpenBracket& call) {
    const OpDef* op = operatorOf(call);
    const AttrSpec* attribute = op ? op->findAttr(call.attribute) : nullptr;
    if (!attribute || context_.previous != "=") return;
    // The editor may have closed the string already.
    if (word_.starts_with('"') && document_.text().substr(offset_).starts_with('"')) ++result_.range.end;
    std::vector<std::string> values;
    if (attribute->fallback) values.push_back(printAttrValue(*attribute->fallback));
    for (const std::string_view choice : attribute->choices) values.push_back(quote(choice));
    if (attribute->kind == AttrKind::Bool) values.insert(values.end(), {"True", "False"});
    if (attribute->kind == AttrKind::DType)
      std::transform(std::begin(kDTypes), std::end(kDTypes), std::back_inserter(values), quote);
    if (attribute->name.ends_with("layout")) addLayouts(*attribute, values);
    std::unordered_set<std::string> seen;
    for (const std::string& value : values) {
      const bool isDefault = attribute->fallback && value == values.front();
      if (seen.insert(value).second)
        add({value, CompletionKind::Value, isDefault ? "default" : "", std::string(attribute->doc)});
    }
  }

  /// Layouts are open-ended, so only the usual counterpart of the default is offered.
  static void addLayouts(const AttrSpec& attribute, std::vector<std::string>& values) {
    const std::string usual = attribute.fallback ? attribute.fallback->text() : "";
    if (usual.starts_with("NC")) values.push_back(quote("N" + usual.substr(2) + "C"));
    if (usual.starts_with("OI"))
      values.insert(values.end(), {quote(usual.substr(2) + "IO"), quote("O" + usual.substr(2) + "I")});
  }

  bool expectsType() const {
    if (context_.previous == ":" || context_.previous == "->") return true;
    const auto isTypeArguments = [](const OpenBracket& open) {
      return open.bracket == '[' && open.head.known();
    };
    const std::vector<SyntaxNode> path = document_.syntax().pathTo(offset_);
    return std::any_of(context_.brackets.begin(), context_.brackets.end(), isTypeArguments) ||
           innermost(path, SyntaxKind::TupleType);
  }

  void addTypes() {
    const auto tensor =
        std::find_if(context_.brackets.begin(), context_.brackets.end(),
                     [&](const OpenBracket& open) { return document_.text(open.head) == "Tensor"; });
    const bool inTensor = tensor != context_.brackets.end();
    if (inTensor && tensor->commas == 0)
      return addNames(CompletionKind::Type,
                      [](const Definition& name) { return name.kind == NameKind::Extent; });
    if (!inTensor)
      add({.label = "Tensor", .kind = CompletionKind::Type, .snippet = "Tensor[($1), ${2:float32}]"});
    for (const std::string_view dtype : kDTypes) add({std::string(dtype), CompletionKind::Type});
    if (inTensor) return;
    addNames(CompletionKind::Type, [](const Definition& name) {
      return name.kind == NameKind::DataType || name.kind == NameKind::TypeParameter;
    });
    for (const DataTypeDef& type : library().dataTypes())
      addFromLibrary("", type.name, CompletionKind::Type, {});
  }

  void addExpressions() {
    const OpDef* op = context_.brackets.empty() ? nullptr : operatorOf(context_.brackets.back());
    if (op && context_.brackets.back().commas >= op->args.size() && !op->variadic &&
        !word_.starts_with('%')) {
      return addAttributeNames(*op, context_.brackets.back());
    }
    // Without a `%` or an `@`, a word more likely starts an operator than a name that holds its letters.
    const bool isBareWord = !word_.empty() && !word_.starts_with('%') && !word_.starts_with('@');
    if (isBareWord) addWords();
    addNames(CompletionKind::Variable,
             [](const Definition& name) { return isLocal(name) || name.kind == NameKind::Loop; });
    if (word_.starts_with('%')) return;
    addNames(CompletionKind::Function, [](const Definition& name) { return name.kind == NameKind::Global; });
    if (word_.empty()) addWords();
    for (const GlobalDef& global : library().globals())
      addFromLibrary("@", global.name, CompletionKind::Function, global.function->type());
  }

  void addAttributeNames(const OpDef& op, const OpenBracket& call) {
    for (const AttrSpec& attribute : op.attrs) {
      if (std::count(call.otherAttributes.begin(), call.otherAttributes.end(), attribute.name) > 0) continue;
      add({std::string(attribute.name), CompletionKind::Attribute, describeAttribute(attribute),
           std::string(attribute.doc), isFollowedBy('=') ? "" : strFormat("{}=$0", attribute.name)});
    }
  }

  void addWords() {
    addNames(CompletionKind::Constructor,
             [](const Definition& name) { return name.kind == NameKind::Constructor; });
    addOperators();
    addKeywords({"let", "fn", "if", "match", "ref", "ref_read", "ref_write", "True", "False"});
    for (const DataTypeDef& type : library().dataTypes()) {
      for (const ConstructorDef& constructor : type.constructors)
        addFromLibrary("", constructor.name, CompletionKind::Constructor, {});
    }
  }

  /// The closest match first; among equals, those that the text nearby uses, and then the shortest.
  void addOperators() {
    constexpr uint32_t kNearbyBytes = 20'000;
    std::unordered_set<std::string_view> nearby;
    const SourceRange around{offset_ - std::min(offset_, kNearbyBytes), offset_ + kNearbyBytes};
    for (const SyntaxRecord& record : recordsIn(document_.syntax(), around)) {
      if (record.kind == SyntaxKind::Identifier) nearby.insert(document_.text(record.range));
    }
    const bool inModel = isModel(document_.checked()), offersOnnx = inModel || word_.starts_with("onnx");
    std::vector<const OpDef*> matches;
    for (const OpDef* op :
         offersOnnx ? withDialectOperators(document_.operators()) : document_.operators().all()) {
      if (fuzzyMatches(word_, op->name)) matches.push_back(op);
    }
    const auto rank = [&](const OpDef* op) {
      return std::tuple(inModel && !op->name.starts_with(kDialectPrefix), closenessOf(word_, op->name),
                        !nearby.contains(op->name), op->name.size(), op->name);
    };
    std::sort(matches.begin(), matches.end(),
              [&](const OpDef* a, const OpDef* b) { return rank(a) < rank(b); });
    for (const OpDef* op : matches) {
      // Editors sort again by their own score, which favours a match at the very start.
      const std::string_view bare = withoutNamespace(op->name);
      const bool skipsNamespace = bare.starts_with(word_) && !op->name.starts_with(word_);
      add({std::string(op->name), CompletionKind::Function, describeOperator(*op), std::string(op->doc),
           isFollowedBy('(') ? "" : operatorSnippet(*op),
           skipsNamespace ? strFormat("{} {}", bare, op->name) : ""});
    }
  }

  bool isFollowedBy(char letter) const { return document_.text().substr(offset_).starts_with(letter); }

  /// The matching names that are in scope: a full match first, then the nearest.
  void addNames(CompletionKind kind, FunctionRef<bool(const Definition&)> wanted) {
    const Checked& checked = document_.checked();
    // A block that is not closed yet ends at its last token.
    const uint32_t anchor = document_.text().substr(0, offset_).find_last_not_of(" \t\r\n") + 1;
    std::vector<std::pair<uint32_t, const Definition*>> ranked;
    for (const Definition& name : checked.names.definitions) {
      const std::string_view text = document_.text(name.range);
      if (!wanted(name) || !overlaps(name.scope, {anchor, offset_}) ||
          name.range.begin == context_.word.begin)
        continue;
      const bool isUnfinished =
          name.declaration.end > anchor || (name.declaration.end == anchor && context_.previous != ";");
      if (name.kind == NameKind::Graph && isUnfinished) continue;
      if (!text.empty() && fuzzyMatches(word_, text))
        ranked.emplace_back(text == word_ ? 0 : offset_ - name.range.begin, &name);
    }
    const size_t count = std::min(ranked.size(), kMaxNames);
    result_.incomplete |= count < ranked.size();
    std::nth_element(ranked.begin(), ranked.begin() + count, ranked.end());
    std::sort(ranked.begin(), ranked.begin() + count);
    for (const auto& [distance, name] : std::span(ranked).first(count)) {
      addOnce({std::string(document_.text(name->range)), kind, checked.spell(checked.typeOf(*name))});
    }
  }

  const Module& library() const { return *document_.checked().module.library; }

  void addFromLibrary(std::string_view sigil, Symbol name, CompletionKind kind, Type type) {
    const std::string_view bare = std::string_view(name.str()).substr(name.str().find('.') + 1);
    addOnce({strFormat("{}{}", sigil, bare), kind, document_.checked().spell(type),
             "From the standard library."});
  }

  /// A name that is offered already hides later ones of the same spelling.
  void addOnce(Completion item) {
    if (offered_.insert(item.label).second) add(std::move(item));
  }

  Document& document_;
  uint32_t offset_;
  CursorContext context_;
  std::string_view word_;
  Completions result_;
  std::unordered_set<std::string> offered_;
};

}  // namespace

Completions completionsAt(Document& document, uint32_t offset) {
  return Completer(document, offset).complete();
}

}  // namespace baton::lsp
