#include "lsp/features/hover.h"

#include <algorithm>

#include "core/analysis/cost.h"
#include "core/ir/source_info.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/features/describe.h"

namespace baton::lsp {
namespace {

constexpr int64_t kValuesShown = 8;
constexpr size_t kMaxHeadingBytes = 2000;

std::string firstValues(const Tensor& tensor) {
  std::vector<std::string> values;
  for (int64_t at = 0; at < std::min(tensor.size(), kValuesShown); ++at) {
    values.push_back(tensor.dtype().isInteger() && tensor.dtype() != kUInt64
                         ? strFormat("{}", tensor.integer(at))
                         : strFormat("{:.6g}", tensor.real(at)));
  }
  if (tensor.size() > kValuesShown) values.emplace_back("…");
  return join(values);
}

class HoverWriter {
 public:
  explicit HoverWriter(Document& document) : document_(document), checked_(document.checked()) {}

  std::optional<Hover> hover(uint32_t offset) {
    const std::vector<SyntaxNode> path = document_.syntax().pathTo(offset);
    if (path.size() < 2) return std::nullopt;
    SourceRange range = path.back().range();
    const Definition* named = checked_.definitionAt(offset);
    if (named) {
      range = checked_.nameRangeAt(offset);
      addName(*named);
    } else if (path.back().is(SyntaxKind::AttributeName)) {
      addAttribute(path.end()[-3], path.back().text());
    } else {
      range = addExpression(path);
    }
    if (paragraphs_.empty()) return std::nullopt;
    return Hover{range, join(paragraphs_, "\n\n")};
  }

 private:
  void add(std::string_view paragraph) {
    if (!paragraph.empty()) paragraphs_.emplace_back(paragraph);
  }

  void addCode(std::string code) {
    if (code.size() > kMaxHeadingBytes)
      code = code.substr(0, std::min(code.rfind(' ', kMaxHeadingBytes), kMaxHeadingBytes)) + " …";
    if (!code.empty()) add(codeBlock(code));
  }

  void addName(const Definition& name) {
    const std::string type = checked_.spell(checked_.typeOf(name));
    addCode(type.empty() ? std::string(document_.text(name.declaration))
                         : strFormat("{}: {}", document_.text(name.range), type));
    const SyntaxNode declaration = document_.syntax().nodeWithRange(name.declaration);
    const ExprNode* value =
        declaration.is(SyntaxKind::LetBinding) ? checked_.nodeAt(declaration.child(1)) : name.node.get();
    if (value && name.kind != NameKind::Global) addFacts(*value);
  }

  const OpDef* operatorOf(SyntaxNode call) const {
    return call.is(SyntaxKind::Call) ? checked_.operators().find(call.child(0).text()) : nullptr;
  }

  void addAttribute(SyntaxNode call, std::string_view name) {
    const OpDef* op = operatorOf(call);
    const AttrSpec* attribute = op ? op->findAttr(name) : nullptr;
    if (!attribute) return;
    addCode(describeAttribute(*attribute));
    add(attribute->doc);
    if (!attribute->choices.empty()) add(strFormat("One of {}.", codeSpan(join(attribute->choices))));
  }

  /// Describes the innermost expression of the path, and gives the range that the words are about.
  SourceRange addExpression(std::span<const SyntaxNode> path) {
    const SyntaxNode word = path.back();
    const SyntaxNode parent = path.end()[-2];
    const bool isHead =
        word.is(SyntaxKind::Identifier) && parent.is(SyntaxKind::Call) && parent.child(0) == word;
    const SyntaxNode expression = isHead || word.is(SyntaxKind::Index) ? parent : word;
    const bool isLayout = word.is(SyntaxKind::Block) || word.is(SyntaxKind::Chain) || !word.isExpression();
    const ExprNode* node = isLayout ? nullptr : checked_.nodeAt(expression);
    const OpDef* op = isHead ? operatorOf(parent) : nullptr;
    const std::string type = node ? checked_.spell(node->type()) : "";
    if (op) {
      addCode(describeOperator(*op) + (type.empty() ? "" : "\n  -> " + type));
      add(op->doc);
    } else {
      addCode(type);
    }
    if (node) addFacts(*node);
    if (op) addArguments(*op);
    return word.range();
  }

  void addArguments(const OpDef& op) {
    std::vector<std::string> items;
    for (const ArgSpec& argument : op.args) {
      if (!argument.doc.empty())
        items.push_back(strFormat("- {}: {}", codeSpan(argument.name), argument.doc));
    }
    add(join(items, "\n"));
  }

  void addFacts(const ExprNode& node) {
    if (node.is<Constant>()) addConstant(node.as<Constant>());
    if (node.is<Call>()) addCost(node.as<Call>());
    addMeasurements(node);
    if (const std::string origin = checked_.module.source->origin(node); !origin.empty())
      add("From layer " + codeSpan(origin));
  }

  void addCost(const Call& call) {
    const std::optional<Cost> cost = costOf(call);
    if (!cost) return;
    if (cost->bytesWritten == 0) return add("Computes and copies nothing.");
    const std::string products =
        cost->multiplyAdds > 0 ? strFormat(" ({} multiply-adds)", quantityText(cost->multiplyAdds)) : "";
    add(strFormat("{} operations{}; reads {}, writes {}{}", quantityText(cost->operations), products,
                  quantityText(cost->bytesRead, "B"), quantityText(cost->bytesWritten, "B"),
                  cost->isExact ? "" : ", taking what is unknown as 1"));
  }

  void addConstant(const Constant& constant) {
    try {
      const Tensor* tensor = constant.value();
      if (!tensor) return add("The value is not in this file.");
      if (tensor->size() == 0 || !tensor->dtype().isComputable()) return;
      if (tensor->size() > 1) add("Range: " + describeValues(*tensor));
      add((tensor->size() > 1 ? "Values: " : "Value: ") + codeSpan(firstValues(*tensor)));
    } catch (const ProgramError& error) {
      add("The value cannot be read: " + codeSpan(error.what()));
    }
  }

  void addMeasurements(const ExprNode& node) {
    const Measurements& measured = document_.measurements;
    if (const auto found = measured.values.find(node.range().begin); found != measured.values.end()) {
      const bool isClean = found->second.size() == 1 && found->second[0].nanCount == 0;
      add(strFormat("Last run{}: {}{}", measured.valuesAreFromRandomInputs ? ", on random inputs" : "",
                    describeValues(found->second), isClean ? ", no NaN" : ""));
    }
    const auto [first, last] = measured.kernels.equal_range(document_.lines().lineOf(node.range().begin));
    for (auto entry = first; entry != last; ++entry) {
      add(strFormat("Last benchmark: {} in kernel {}",
                    describeTime(entry->second.milliseconds, entry->second.share),
                    codeSpan(entry->second.name)));
    }
  }

  Document& document_;
  const Checked& checked_;
  std::vector<std::string> paragraphs_;
};

}  // namespace

std::optional<Hover> hoverAt(Document& document, uint32_t offset) {
  return HoverWriter(document).hover(offset);
}

}  // namespace baton::lsp
