#include "core/text/expr_printer.h"

#include <algorithm>

#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/text/literals.h"
#include "core/text/needed_comments.h"

namespace baton {
namespace {

bool isAtom(const ExprNode& node) { return node.kind() <= ExprKind::Constructor; }

/// The children that are evaluated in the node's own scope.
std::span<const Expr> operandsOf(const ExprNode& node) {
  if (node.is<Let>() || node.is<BaseFunction>()) return {};
  return node.is<If>() || node.is<Match>() ? node.children().first(1) : node.children();
}

bool isWritable(Type type) { return type && !type.is(TypeKind::Unknown) && !type.is(TypeKind::Hole); }

}  // namespace

void ExprPrinter::start(std::span<const ExprNode* const> nodes) {
  uses_ = countUses(nodes);
  commented_ = nodesNeedingTypes(nodes, out_.module, out_.options.metadata);
  numbers_ = {};
  names_ = {};
}

void ExprPrinter::printDefinition(const Function& function, std::span<const ExprNode* const> nodes) {
  start(nodes);
  PointerSet bound;
  for (const ExprNode* node : nodes) {
    for (size_t i = 0; !node->is<Call>() && i < node->children().size(); ++i) {
      if (isBinder(*node, i)) bound.insert(node->children()[i].get());
    }
  }
  for (const ExprNode* node : nodes) {
    if (node->is<Var>() && !bound.contains(node)) free_.push_back(&node->as<Var>());
  }
  this->function(function);
}

void ExprPrinter::printLoose(const ExprNode& root, std::span<const ExprNode* const> nodes) {
  start(nodes);
  statements(root);
}

/// Whether a scope's result or a `let`'s value is written out there, rather than on a line of its own.
bool ExprPrinter::isInPlace(const ExprNode& node) const { return isAtom(node) || uses_.get(&node) <= 1; }

void ExprPrinter::bindOperands(const ExprNode& root) {
  std::vector<std::pair<const ExprNode*, size_t>> stack{{&root, 0}};
  while (true) {
    auto& [node, next] = stack.back();
    const std::span<const Expr> operands = operandsOf(*node);
    if (next < operands.size()) {
      const ExprNode& child = *operands[next++];
      if (!isAtom(child) && !numbers_.contains(&child)) stack.emplace_back(&child, 0);
      continue;
    }
    if (node == &root) return;
    bind(*node);
    stack.pop_back();
  }
}

void ExprPrinter::bind(const ExprNode& node) {
  const uint32_t number = nextNumber_++;
  out_.line();
  out_.text.append("%").append(std::to_string(number)).append(" = ");
  boundValue(node);
  out_.text += ';';
  numbers_[&node] = number + 1;
}

/// Prints the lines that must come before the node is written as a result or as a `let`'s value.
void ExprPrinter::prepare(const ExprNode& node) {
  if (isAtom(node) || numbers_.contains(&node)) return;
  bindOperands(node);
  if (!isInPlace(node)) bind(node);
}

void ExprPrinter::statements(const ExprNode& root) {
  const size_t depth = names_.depth();
  const ExprNode* node = &root;
  for (; node->is<Let>() && isInPlace(*node); node = node->as<Let>().body().get()) {
    const Let& let = node->as<Let>();
    prepare(*let.value());
    out_.line();
    if (!let.var().name.empty() || let.var().annotation || uses_.get(&let.var()) > 0) {
      out_.text += "let ";
      binder(let.var(), let.var().annotation);
      out_.text += " = ";
    }
    isInPlace(*let.value()) ? boundValue(*let.value()) : operand(*let.value());
    out_.text += ';';
  }
  prepare(*node);
  out_.line();
  isInPlace(*node) ? form(*node) : operand(*node);
  names_.leave(depth);
}

void ExprPrinter::declareFreeVariables() {
  for (const Var* var : std::exchange(free_, {})) {
    out_.line();
    out_.text += "free_var ";
    binder(*var, var->annotation ? var->annotation : var->type());
    out_.text += ';';
  }
}

void ExprPrinter::block(const ExprNode& root) {
  out_.open();
  declareFreeVariables();
  statements(root);
  out_.close();
}

void ExprPrinter::operand(const ExprNode& node) {
  if (isAtom(node)) return form(node);
  out_.text.append("%").append(std::to_string(numbers_.get(&node) - 1));
}

/// TVM reads a `let` or `match` as a value only in parentheses.
void ExprPrinter::boundValue(const ExprNode& node) {
  if (node.is<Let>()) {
    const uint32_t uses = std::exchange(uses_[&node], 1);
    out_.open('(');
    statements(node);
    out_.close(')');
    uses_[&node] = uses;
    return;
  }
  if (node.is<Match>()) out_.text += '(';
  form(node);
  if (node.is<Match>()) out_.text += ')';
}

void ExprPrinter::arguments(std::span<const Expr> args, const Attrs& attrs) {
  out_.text += '(';
  out_.list(args, [&](const Expr& arg) { operand(*arg); });
  out_.attrs(attrs);
  out_.text += ')';
}

void ExprPrinter::form(const ExprNode& node) {
  std::string& text = out_.text;
  switch (node.kind()) {
    case ExprKind::Var:
      text += names_.bind(&node, node.as<Var>().name);
      return;
    case ExprKind::Global:
      return out_.global(node.as<Global>().name);
    case ExprKind::OpRef:
      text += node.as<OpRef>().op->name;
      return;
    case ExprKind::Constructor:
      text += constructors_.spell(node.as<Constructor>().dataType, node.as<Constructor>().name);
      return;
    case ExprKind::Constant:
      constant(node.as<Constant>());
      break;
    case ExprKind::Call:
      text += node.as<Call>().op->name;
      arguments(node.children(), node.as<Call>().attrs);
      break;
    case ExprKind::Apply:
      apply(node.as<Apply>());
      break;
    case ExprKind::Tuple:
      arguments(node.children(), {});
      if (node.children().size() == 1) text.insert(text.size() - 1, ",");
      break;
    case ExprKind::Projection:
      projection(node.as<Projection>());
      break;
    case ExprKind::If:
      text += "if ";
      arguments(operandsOf(node), {});
      text += ' ';
      block(*node.as<If>().thenBranch());
      text += " else ";
      return block(*node.as<If>().elseBranch());
    case ExprKind::Match:
      return match(node.as<Match>());
    case ExprKind::Function:
      text += "fn ";
      function(node.as<Function>());
      break;
    case ExprKind::RefCreate:
    case ExprKind::RefRead:
    case ExprKind::RefWrite:
      text += node.is<RefCreate>() ? "ref" : node.is<RefRead>() ? "ref_read" : "ref_write";
      return arguments(node.children(), {});
    default:
      text += "invalid";
      return arguments(operandsOf(node), {});
  }
  annotate(node);
}

void ExprPrinter::constant(const Constant& node) {
  const Type type = node.data->type();
  const bool isScalar = type.isTensor() && type.rank() == 0;
  if (const auto literal = isScalar && node.value() ? spellScalar(*node.value()) : std::nullopt) {
    out_.text += *literal;
  } else if (out_.options.metadata ? !node.value() : !node.data->metaName().empty()) {
    out_.text += node.data->metaName();
  } else {
    out_.text += out_.metadata.add(node.data.get(), [data = node.data] { return *data->value(); });
  }
}

void ExprPrinter::projection(const Projection& node) {
  const std::string suffix = "." + std::to_string(node.index);
  const Var* var = node.tuple()->tryAs<Var>();
  // The longest bound name wins, and a point would continue a number or a word.
  const bool isAmbiguous = var ? names_.isTaken(names_.bind(var, var->name) + suffix) : isAtom(*node.tuple());
  isAmbiguous ? arguments(node.children(), {}) : operand(*node.tuple());
  out_.text += suffix;
}

void ExprPrinter::apply(const Apply& node) {
  operand(*node.callee());
  if (const auto* constructor = node.callee()->tryAs<Constructor>(); constructor && node.args().empty()) {
    const DataTypeDef* type = out_.module.findDataType(constructor->dataType);
    const ConstructorDef* definition = type ? type->find(constructor->name) : nullptr;
    if (node.attrs.empty() && (!definition || definition->fields.empty())) return;
  }
  arguments(node.args(), node.attrs);
}

void ExprPrinter::binder(const Var& var, Type type) {
  out_.text += names_.bind(&var, var.name);
  if (!var.attrs.empty()) {
    out_.text += " {";
    out_.attrs(var.attrs);
    out_.text += '}';
  }
  if (isWritable(type)) {
    out_.text += ": ";
    out_.type(type);
  }
  annotate(var);
}

void ExprPrinter::function(const Function& node) {
  const size_t depth = names_.depth();
  out_.typeParams(node.typeParams);
  out_.text += '(';
  out_.list(node.params(), [&](const Expr& param) {
    const Var& var = param->as<Var>();
    binder(var, var.annotation ? var.annotation : var.type());
  });
  out_.attrs(node.attrs);
  out_.text += ") ";
  const Type result = node.type().is(TypeKind::Function) && !node.resultAnnotation ? node.type().result()
                                                                                   : node.resultAnnotation;
  if (isWritable(result)) {
    out_.text += "-> ";
    out_.type(result);
    out_.text += ' ';
  }
  block(*node.body());
  names_.leave(depth);
}

void ExprPrinter::match(const Match& node) {
  out_.text += node.complete ? "match " : "match? ";
  arguments(operandsOf(node), {});
  out_.text += ' ';
  out_.open();
  for (const Match::Arm& arm : node.arms) {
    const size_t depth = names_.depth();
    out_.line();
    pattern(arm.pattern, node.vars(arm));
    out_.text += " => ";
    block(*node.body(arm));
    out_.text += ',';
    names_.leave(depth);
  }
  out_.close();
}

void ExprPrinter::pattern(const Pattern& node, std::span<const Expr> vars) {
  if (node.kind == Pattern::Kind::Var)
    return binder(vars[node.var]->as<Var>(), vars[node.var]->as<Var>().annotation);
  if (node.kind == Pattern::Kind::Wildcard) out_.text += '_';
  if (node.kind == Pattern::Kind::Constructor)
    out_.text += constructors_.spell(node.dataType, node.constructor);
  if (node.kind != Pattern::Kind::Tuple && node.fields.empty()) return;
  out_.text += '(';
  out_.list(node.fields, [&](const Pattern& field) { pattern(field, vars); });
  out_.text += ')';
}

void ExprPrinter::annotate(const ExprNode& node) {
  const SourceInfo* source = out_.module.source.get();
  Type type;
  if (out_.options.types || commented_.contains(&node)) {
    type = !isWritable(node.type()) && node.is<Constant>() ? node.as<Constant>().data->type() : node.type();
    if (!isWritable(type) && source) type = source->commentedType(node);
  }
  std::string origin = source && out_.options.origins ? source->origin(node) : "";
  // Only a name that cannot end or prolong the comment can stay as it is.
  std::replace_if(
      origin.begin(), origin.end(), [](char c) { return c == '*' || c == '\n' || c == '\r'; }, '_');
  if (!isWritable(type) && origin.empty()) return;
  out_.text += " /*";
  if (isWritable(type)) {
    out_.text += " ty=";
    out_.type(type);
  }
  if (!origin.empty()) out_.text += " span=" + origin + ":0:0";
  out_.text += " */";
}

}  // namespace baton
