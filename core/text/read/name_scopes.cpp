#include "core/text/read/name_scopes.h"

#include <algorithm>
#include <charconv>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/syntax/lexical.h"

namespace baton {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
/// TVM's mark on the binder of a variable that it has printed before.
constexpr std::string_view kRebound = "-malformed-ir";

}  // namespace

std::string NameScopes::declaredName(SyntaxNode local) {
  std::string_view token = local.text();
  if (token.size() > 1 && token.find_first_not_of(kDigits, 1) == npos) {
    context_.error("syntax-error", strFormat("`{}` cannot name a variable", token), local.range(),
                   strFormat("start the name with a letter, or bind it without `let`: `{} = ...;`", token));
    reported_.insert(token);
  }
  if (!token.ends_with(kRebound)) return nameIn(token);
  return *rebound_.insert(nameIn(token.substr(0, token.size() - kRebound.size()))).first;
}

void NameScopes::bind(const Ref<Var>& var, SyntaxNode local, NameKind kind, SourceRange declaration,
                      SourceRange scope) {
  uint32_t& depth = depths_.entry(var->name).value;
  const uint32_t previous = depth == 0 ? kNone : variables_[depth - 1].definition;
  const uint32_t definition =
      context_.options.indexNames
          ? context_.define({kind, local.range(), declaration, scope, var, 0, previous})
          : kNone;
  variables_.push_back({var, definition, depth, &depth});
  depth = variables_.size();
}

void NameScopes::leave(size_t depth) {
  for (; variables_.size() > depth; variables_.pop_back())
    *variables_.back().depth = variables_.back().shadowed;
}

bool NameScopes::isBoundSince(size_t depth, std::string_view name) const {
  return depths_.get(name) > depth && !rebound_.contains(std::string(name));
}

void NameScopes::bindFree(const Ref<Var>& var, SyntaxNode local, SourceRange declaration, SourceRange scope) {
  free_.push_back(var);
  mentionedFree_.insert(var.get());
  freeByName_.erase(var->name);
  freeByName_[var->name] = {var,
                            context_.define({NameKind::Parameter, local.range(), declaration, scope, var})};
}

void NameScopes::noteUse(uint32_t position) {
  for (auto graph = open_.rbegin(); graph != open_.rend() && graph->base > position; ++graph) {
    if (graph->innermost == kNone || graph->innermost < position) graph->innermost = position;
  }
}

Expr NameScopes::useVariable(std::string_view name, SourceRange range) {
  const Variable* variable = nullptr;
  if (const uint32_t position = innermost(name); position != kNone) {
    noteUse(position);
    variable = &variables_[position];
  } else if (const auto free = freeByName_.find(name); free != freeByName_.end()) {
    variable = &free->second;
    if (mentionedFree_.insert(variable->var.get())) free_.push_back(variable->var);
  } else {
    return {};
  }
  context_.use(variable->definition, range);
  return variable->var;
}

Expr NameScopes::findLocal(SyntaxNode local) {
  const std::string_view token = local.text();
  const uint32_t begin = local.range().begin;
  if (token.size() < 2 || token[1] == '"') return useVariable(nameIn(token), local.range());
  // The longest bound name wins, and each `.N` after it is a projection.
  uint32_t length = token.size();
  Expr found;
  for (uint32_t depth = 0; !(found = useVariable(token.substr(1, length - 1), {begin, begin + length}));
       ++depth) {
    const size_t dot = token.find_last_not_of(kDigits, length - 1);
    if (token[dot] != '.' || dot + 1 == length || depth == kMaxSyntaxDepth) return {};
    length = dot;
  }
  while (length < token.size()) {
    int64_t index = std::numeric_limits<int64_t>::max();
    length =
        std::from_chars(token.data() + length + 1, token.data() + token.size(), index).ptr - token.data();
    found = makeProjection(std::move(found), index, context_.place({begin, begin + length}));
  }
  return found;
}

Expr NameScopes::reportUnknown(SyntaxNode name) {
  const std::string_view token = name.text();
  const Expr invalid = makeInvalid({}, context_.place(name));
  if (forgiving_ || context_.isFull() || !reported_.insert(token).second) return invalid;
  const std::string message = strFormat("`{}` is not defined here", token);
  const size_t joint = token.find_first_of("-+ ");
  if (name.is(SyntaxKind::Graph)) {
    context_.error("unknown-variable", message, name.range(), "a `%N` binding must come before its uses");
  } else if (joint != npos && isVisible(token.substr(1, joint - 1))) {
    context_.error(
        "unknown-variable", message, name.range(),
        token[joint] == ' '
            ? strFormat("a `,` may be missing after `{}`", token.substr(0, joint))
            : strFormat("names can hold `{0}`; for arithmetic, put blanks around the `{0}`", token[joint]));
  } else {
    context_.unknownName("unknown-variable", message, name.range(), token, [&] {
      std::vector<std::string> names;
      for (const Variable& variable : variables_) names.push_back(spellName('%', variable.var->name));
      for (const Expr& var : free_) names.push_back(spellName('%', var->as<Var>().name));
      return names;
    });
  }
  return invalid;
}

uint32_t& NameScopes::graphSlot(SyntaxNode name) {
  const std::string_view digits = name.text().substr(1);
  size_t number = npos;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (number >= name.tree().records().size())
    return graphsByName_[digits.substr(digits.find_first_not_of('0'))];
  if (number >= graphsByNumber_.size()) graphsByNumber_.resize(2 * number + 16);
  return graphsByNumber_[number];
}

void NameScopes::endGraph(SyntaxNode binding, Expr value, uint32_t definitionEnd) {
  const SyntaxNode name = binding.child(0);
  Graph graph{.value = std::move(value), .position = open_.back().innermost};
  open_.pop_back();
  if (graph.position != kNone) graph.needs = variables_[graph.position].var.get();
  uint32_t& slot = graphSlot(name);
  // Within a definition the first binding of a number stays in force, as in TVM.
  const bool repeated = slot > firstGraph_;
  if (context_.options.indexNames) {
    graph.definition = context_.define({NameKind::Graph,
                                        name.range(),
                                        binding.range(),
                                        {binding.range().end, definitionEnd},
                                        graph.value,
                                        0,
                                        repeated ? graphs_[slot - 1].definition : kNone});
  }
  graphs_.push_back(std::move(graph));
  if (!repeated) slot = graphs_.size();
}

Expr NameScopes::findGraph(SyntaxNode name) {
  const uint32_t slot = graphSlot(name);
  if (slot == 0) return reportUnknown(name);
  Graph& graph = graphs_[slot - 1];
  if (graph.needs &&
      (graph.position >= variables_.size() || variables_[graph.position].var.get() != graph.needs)) {
    return findOutOfScope(name, graph);
  }
  if (graph.needs) noteUse(graph.position);
  graph.used = true;
  context_.use(graph.definition, name.range());
  return graph.value;
}

/// Where TVM bound one variable twice, a `%N` from under the first binder is used under the second too.
Expr NameScopes::findOutOfScope(SyntaxNode name, Graph& graph) {
  const std::vector<const ExprNode*> nodes =
      rebound_.empty() ? std::vector<const ExprNode*>() : postOrder(graph.value);
  PointerMap<Expr> replacements;
  for (const ExprNode* node : nodes) {
    const Var* var = node->tryAs<Var>();
    const uint32_t now = var && rebound_.contains(var->name) ? innermost(var->name) : kNone;
    if (now != kNone) replacements[var] = variables_[now].var;
  }
  if (const Expr* needed = replacements.find(graph.needs)) {
    graph.value = substitute(graph.value, replacements);
    graph.needs = &(*needed)->as<Var>();
    graph.position = innermost(graph.needs->name);
    return findGraph(name);
  }
  if (&graph < graphs_.data() + firstGraph_) return reportUnknown(name);
  graph.used = true;
  context_.use(graph.definition, name.range());
  context_.error("unknown-variable", strFormat("`{}` uses a variable that is not in scope here", name.text()),
                 name.range(),
                 "a `%N` stands for its expression, so the variables in that must be visible at each use");
  return makeInvalid({}, context_.place(name));
}

Exprs NameScopes::endDefinition() {
  Exprs unused;
  for (; firstGraph_ < graphs_.size(); ++firstGraph_) {
    Graph& graph = graphs_[firstGraph_];
    if (!graph.used) unused.push_back(graph.value);
  }
  leave(0);
  mentionedFree_ = {};
  free_.clear();
  reported_.clear();
  forgiving_ = false;
  return unused;
}

}  // namespace baton
