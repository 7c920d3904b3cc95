#include "core/text/print/expr_printer.h"

#include <algorithm>

#include "core/ir/literals.h"
#include "core/ir/scopes.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/syntax/syntax_tree.h"
#include "core/text/print/needed_comments.h"
#include "core/text/read/source_map.h"

namespace baton {
namespace {

/// Deeper text could not be read back.
constexpr uint32_t kMaxNesting = kMaxSyntaxDepth / 2;

[[noreturn]] void refuseNesting(const ExprNode& node) {
  throw ProgramError("nesting-limit",
                     strFormat("this would be printed more than {} blocks deep", kMaxNesting), node.range());
}

bool hasBlocks(const ExprNode* node) { return node->is<If>() || node->is<Match>() || node->is<Function>(); }

/// The nodes that are evaluated before anything that the node itself binds or chooses.
std::span<const Expr> operandsOf(const ExprNode& node) {
  const ExprNode* first = node.is<Let>() ? node.as<Let>().value().get() : &node;
  if (first->is<Let>() || first->is<BaseFunction>()) return {};
  return hasBlocks(first) ? first->children().first(1) : first->children();
}

/// For each node with blocks: its operands, and then the nodes that those blocks use but that are evaluated
/// outside them. They are in the order of evaluation, which is the order that their lines must be written in.
PointerMap<Exprs> findOuterOperands(std::span<const ExprNode* const> nodes) {
  PointerMap<Exprs> outer;
  if (std::none_of(nodes.begin(), nodes.end() - 1, hasBlocks)) return outer;
  const Scopes scopes(nodes.back());
  for (const EvalScope& scope : scopes.all()) {
    if (scope.depth > kMaxNesting) refuseNesting(*scope.owner);
  }
  // What a recursive function uses may mention its variable, and so cannot come before its `let`.
  PointerSet boundByLet;
  for (const ExprNode* node : nodes) {
    if (node->is<Let>() && node->as<Let>().value()->is<Function>())
      boundByLet.insert(node->as<Let>().value().get());
  }
  PointerMap<std::vector<const ExprNode*>> ownersNeeding;
  const auto noteUse = [&](const ExprNode& used, const EvalScope* inner) {
    const ExprNode* outermost = nullptr;
    for (; !isAtom(used) && inner != &scopes.scopeOf(used); inner = inner->parent) {
      if (!boundByLet.contains(inner->owner)) outermost = inner->owner;
    }
    if (outermost) ownersNeeding[&used].push_back(outermost);
  };
  for (const EvalStep& step : scopes.steps()) {
    const ExprNode& user = *step.node;
    for (size_t i = 0; !step.binds && i < user.children().size(); ++i) {
      noteUse(*user.children()[i], opensScope(user, i) ? &scopes.inner(user, i) : &scopes.scopeOf(user));
    }
  }
  // The walk asks about each node at its first use.
  postOrder(nodes.back(), [&](const ExprNode& used) {
    for (const ExprNode* owner : ownersNeeding.get(&used)) {
      Exprs& operands = outer[owner];
      if (operands.empty()) operands.assign(operandsOf(*owner).begin(), operandsOf(*owner).end());
      operands.emplace_back(&used);
    }
    return true;
  });
  return outer;
}

bool isWritable(Type type) { return type && !type.is(TypeKind::Unknown) && !type.is(TypeKind::Hole); }

}  // namespace

void ExprPrinter::start(std::span<const ExprNode* const> nodes) {
  uses_ = countUses(nodes);
  outerOperands_ = findOuterOperands(nodes);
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
  statements(root, root.range());
}

/// Whether a scope's result or a `let`'s value is written out there, rather than on a line of its own.
bool ExprPrinter::isInPlace(const ExprNode& node) const { return isAtom(node) || uses_.get(&node) <= 1; }

void ExprPrinter::bindOperands(const ExprNode& root) {
  std::vector<std::pair<const ExprNode*, size_t>> stack{{&root, 0}};
  while (true) {
    auto& [node, next] = stack.back();
    const Exprs* outer = outerOperands_.find(node);
    const std::span<const Expr> operands = outer ? *outer : operandsOf(*node);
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
  out_.notePlace(node.range());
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

/// `result` is where the source has the last expression.
void ExprPrinter::statements(const ExprNode& root, SourceRange result, Brackets brackets) {
  if (out_.depth() > kMaxNesting) refuseNesting(root);
  const size_t depth = names_.depth();
  const ExprNode* node = &root;
  for (; node->is<Let>() && isInPlace(*node); node = node->as<Let>().body().get()) {
    const Let& let = node->as<Let>();
    prepare(*let.value());
    out_.line();
    out_.notePlace(let.range());
    // In parentheses, a bare `a;` reads back only if the `)` is near.
    if (brackets == Brackets::Parentheses || !let.var().name.empty() || let.var().annotation ||
        uses_.get(&let.var()) > 0) {
      out_.text += "let ";
      binder(let.var(), let.var().annotation);
      out_.text += " = ";
    }
    isInPlace(*let.value()) ? boundValue(*let.value()) : operand(*let.value());
    out_.text += ';';
  }
  prepare(*node);
  out_.line();
  out_.notePlace(result);
  isInPlace(*node) ? form(*node) : operand(*node);
  names_.leave(depth);
}

void ExprPrinter::declareFreeVariables() {
  for (const Var* var : std::exchange(free_, {})) {
    out_.line();
    out_.notePlace(var->range());
    out_.text += "free_var ";
    binder(*var, var->annotation ? var->annotation : var->type());
    out_.text += ';';
  }
}

SourceRange ExprPrinter::mentionOf(const ExprNode& owner, size_t position) const {
  return out_.options.places && out_.module.source ? out_.module.source->childRange(owner, position)
                                                   : SourceRange();
}

void ExprPrinter::block(const ExprNode& owner, size_t position) {
  out_.open();
  declareFreeVariables();
  statements(*owner.children()[position], mentionOf(owner, position));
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
    statements(node, mentionOf(node, 2), Brackets::Parentheses);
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
      block(node, 1);
      text += " else ";
      return block(node, 2);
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
  const auto spell = out_.options.literalOf ? out_.options.literalOf : spellScalar;
  if (const auto literal = isScalar && node.value() ? spell(*node.value()) : std::nullopt) {
    out_.text += *literal;
  } else if (out_.options.metadata ? !node.data->hasValue() : !node.data->metaName().empty()) {
    out_.text += node.data->metaName();
  } else {
    out_.text += out_.metadata.add(node.data.get(), [data = node.data] { return data->valueInPassing(); });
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
    const ConstructorTable::Entry* entry = constructors_.find(constructor->dataType, constructor->name);
    if (node.attrs.empty() && (!entry || entry->constructor->fields.empty())) return;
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
    out_.notePlace(var.range());
    binder(var, var.annotation ? var.annotation : var.type());
  });
  const uint32_t lastParam = node.params().empty() ? 0 : node.params().back()->range().begin;
  out_.notePlace({node.range().contains(lastParam) ? lastParam : node.range().begin, node.range().end});
  out_.attrs(node.attrs);
  out_.text += ") ";
  const Type result = node.type().is(TypeKind::Function) && !node.resultAnnotation ? node.type().result()
                                                                                   : node.resultAnnotation;
  if (isWritable(result)) {
    out_.text += "-> ";
    out_.type(result);
    out_.text += ' ';
  }
  block(node, node.params().size());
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
    out_.notePlace(arm.pattern.range);
    pattern(arm.pattern, node.vars(arm));
    out_.text += " => ";
    block(node, arm.firstChild + arm.varCount);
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
  std::string origin = out_.options.originOf            ? out_.options.originOf(node)
                       : source && out_.options.origins ? source->origin(node)
                                                        : "";
  // Only a name that cannot end or prolong the comment can stay as it is.
  std::replace_if(
      origin.begin(), origin.end(), [](char c) { return c == '*' || c == '\n' || c == '\r'; }, '_');
  if (!isWritable(type) && origin.empty()) return;
  out_.text += " /*";
  if (isWritable(type)) {
    out_.text += " ty=";
    out_.type(type);
  }
  if (!origin.empty()) out_.text += " span=" + origin.append(source ? originPosition(*source, node) : ":0:0");
  out_.text += " */";
}

}  // namespace baton
