#include "lsp/features/signature_help.h"

#include "lsp/features/cursor_context.h"
#include "lsp/features/describe.h"

namespace baton::lsp {
namespace {

Signature operatorSignature(const OpDef& op, const OpenBracket& call) {
  Signature signature{describeOperator(op), std::string(op.doc)};
  for (const ArgSpec& argument : op.args)
    signature.parameters.push_back({std::string(argument.name), std::string(argument.doc)});
  for (const AttrSpec& attribute : op.attrs)
    signature.parameters.push_back({describeAttribute(attribute), std::string(attribute.doc)});
  signature.active =
      call.attribute.empty() && call.commas < op.args.size() ? call.commas : signature.parameters.size();
  if (const AttrSpec* attribute = op.findAttr(call.attribute))
    signature.active = op.args.size() + (attribute - op.attrs.data());
  return signature;
}

/// The callee's parameters, if it is a function that the module or its library defines.
std::span<const Expr> parametersOf(const Checked& checked, const Definition* named, SyntaxNode callee) {
  const ExprNode* node = named ? named->node.get() : checked.nodeAt(callee);
  if (node && node->is<Global>()) node = checked.module.find(node->as<Global>().name);
  return node && node->is<Function>() ? node->as<Function>().params() : std::span<const Expr>();
}

std::optional<Signature> functionSignature(Document& document, const OpenBracket& call) {
  const Checked& checked = document.checked();
  const Definition* named = checked.definitionAt(call.head.begin);
  const SyntaxNode callee = document.syntax().nodeWithRange(call.head);
  const Type type = named ? checked.typeOf(*named) : checked.typeAt(callee);
  if (!type.is(TypeKind::Function) || (named && named->range == call.head)) return std::nullopt;

  const std::span<const Expr> parameters = parametersOf(checked, named, callee);
  Signature signature{.active = call.commas};
  std::vector<std::string> labels;
  for (const Type parameter : type.params()) {
    const size_t index = labels.size();
    const std::string name =
        index < parameters.size() ? strFormat("%{}: ", parameters[index]->as<Var>().name) : "";
    labels.push_back(name + checked.spell(parameter));
    signature.parameters.push_back({labels.back()});
  }
  signature.label =
      strFormat("{}({}) -> {}", document.text(call.head), join(labels), checked.spell(type.result()));
  return signature;
}

}  // namespace

std::optional<Signature> signatureAt(Document& document, uint32_t offset) {
  const CursorContext context = contextAt(document.syntax(), offset);
  for (auto open = context.brackets.rbegin(); open != context.brackets.rend(); ++open) {
    if (open->bracket != '(' || !open->head.known()) continue;
    const OpDef* op = document.operators().find(document.text(open->head));
    return op ? operatorSignature(*op, *open) : functionSignature(document, *open);
  }
  return std::nullopt;
}

}  // namespace baton::lsp
