#include "linter/context.h"

#include <algorithm>

namespace baton {
namespace {

constexpr auto kEveryCall = [](const Call&) { return true; };

/// The reader shares the attributes of calls that spell them alike, so their address stands for their value.
size_t signatureOf(const Call& call) {
  size_t hash = hashCombine(std::hash<const void*>()(call.op), std::hash<const void*>()(call.attrs.begin()));
  for (const Expr& arg : call.args()) hash = hashCombine(hash, std::hash<Type>()(arg->type()));
  return hash;
}

}  // namespace

Finding& Finding::help(std::string text) {
  if (diagnostic_) diagnostic_->help = std::move(text);
  return *this;
}

Finding& Finding::label(SourceRange range, std::string text) {
  if (diagnostic_) diagnostic_->labels.push_back({range, std::move(text)});
  return *this;
}

Finding& Finding::fix(std::string title, TextEdits edits, Safety safety) {
  if (!diagnostic_ || edits.empty()) return *this;
  const bool keepsComments = std::none_of(edits.begin(), edits.end(),
                                          [&](const TextEdit& edit) { return editor_.losesComment(edit); });
  diagnostic_->fixes.push_back({std::move(title), std::move(edits), safety == Safety::Safe && keepsComments});
  return *this;
}

LintContext::LintContext(const Program& checked, AnalysisCache& analyses, Suppressions& suppressions,
                         const Selection& selection)
    : program(checked),
      graph(analyses.of<GraphIndex>(checked.module)),
      editor(checked),
      suppressions(suppressions),
      selection(selection),
      analyses_(analyses) {
  for (const Diagnostic& diagnostic : program.diagnostics) {
    faults_.push_back(diagnostic.range.begin);
    for (const Label& label : diagnostic.labels) faults_.push_back(label.range.begin);
  }
  std::sort(faults_.begin(), faults_.end());
}

bool LintContext::isSound(const Call& call) const {
  const auto fault = std::lower_bound(faults_.begin(), faults_.end(), call.range().begin);
  return (fault == faults_.end() || *fault >= call.range().end) && asPlainCall(&call);
}

std::vector<const Call*> LintContext::callsWhere(FunctionRef<bool(const OpDef&)> wanted,
                                                 CallFilter filter) const {
  enum Verdict : uint8_t { kNotAsked, kKept, kDropped };
  PointerMap<Verdict> verdicts;
  std::vector<const Call*> found;
  const auto consider = [&](const Call* call) {
    // The table's keys are pointers, which must not be null.
    Verdict& verdict = verdicts[reinterpret_cast<const void*>(signatureOf(*call) | 1)];
    if (verdict == kDropped || ((verdict == kNotAsked || !faults_.empty()) && !isSound(*call))) return;
    if (verdict == kNotAsked) verdict = filter(*call) ? kKept : kDropped;
    if (verdict == kKept) found.push_back(call);
  };
  for (const GraphIndex::CallsOf& entry : graph.byOperator()) {
    if (!wanted(*entry.op)) continue;
    std::for_each(entry.own.begin(), entry.own.end(), consider);
    if (rule_->rule->group != RuleGroup::Numerics)
      std::for_each(entry.foreign.begin(), entry.foreign.end(), consider);
  }
  return found;
}

std::vector<const Call*> LintContext::calls(OperatorNames operators, CallFilter filter) const {
  return callsWhere([&](const OpDef& op) { return isOneOf(op.name, operators); }, filter);
}

std::vector<const Call*> LintContext::calls(OperatorNames operators) const {
  return calls(operators, kEveryCall);
}

std::vector<const Call*> LintContext::callsWhere(FunctionRef<bool(const OpDef&)> wanted) const {
  return callsWhere(wanted, kEveryCall);
}

const Call* LintContext::producer(const Expr& value, OperatorNames operators) const {
  const Call* call = graph.valueOf(*value).tryAs<Call>();
  return call && isOneOf(call->op->name, operators) && isSound(*call) ? call : nullptr;
}

Expr LintContext::withoutLets(const ExprNode& node, int depth) const {
  if (depth == 0 || !isDataflow(node) || graph.ofKind(ExprKind::Let).empty()) return &node;
  Exprs children;
  for (const Expr& child : node.children()) children.push_back(withoutLets(graph.valueOf(*child), depth - 1));
  const Expr copy = node.withChildren(std::move(children));
  if (!copy->type()) copy->setType(node.type());
  return copy;
}

std::vector<PatternMatch> LintContext::matches(const DFPattern& pattern) const {
  const std::vector<std::string>& roots = pattern.node().operators;
  const auto isRoot = [&](const OpDef& op) {
    return std::find(roots.begin(), roots.end(), op.name) != roots.end();
  };
  std::vector<PatternMatch> found;
  for (const Call* call : callsWhere(isRoot)) {
    std::optional<PatternMatch> match = pattern.match(withoutLets(*call, 2));
    if (!match) continue;
    const Exprs parts = match->interior();
    const auto isTrusted = [&](const Expr& part) { return !part->is<Call>() || isSound(part->as<Call>()); };
    if (std::all_of(parts.begin(), parts.end(), isTrusted)) found.push_back(std::move(*match));
  }
  return found;
}

std::vector<QuantizedPort> LintContext::quantizedPorts() const {
  std::vector<QuantizedPort> ports;
  for (const Call* call : callsWhere(isQuantizedOperator)) {
    for (QuantizedPort& port : portsOf(*call, graph)) ports.push_back(std::move(port));
  }
  return ports;
}

EncodingTracer LintContext::traceEncodings() const {
  return {program.module, graph, [this](const Call& call) { return isSound(call); }};
}

SourceRange LintContext::placeOf(const QuantizedPort& port, const Expr& parameter) const {
  const bool isLiteral = parameter->is<Constant>() && port.call->range().contains(parameter->range().begin);
  return isLiteral ? parameter->range() : head(*port.call);
}

const Tensor* LintContext::constant(const Expr& value) const {
  const Constant* constant = graph.valueOf(*value).tryAs<Constant>();
  const Tensor* tensor = constant ? constant->value() : nullptr;
  return tensor && tensor->dtype().isComputable() ? tensor : nullptr;
}

std::vector<uint32_t> LintContext::definitions(NameKind kind) const {
  std::vector<uint32_t> found;
  for (uint32_t position = 0; position < program.names.definitions.size(); ++position) {
    if (definition(position).kind == kind) found.push_back(position);
  }
  return found;
}

std::vector<SyntaxNode> LintContext::syntaxNodes(SyntaxKind kind) const {
  std::vector<SyntaxNode> found;
  const std::span<const SyntaxRecord> records = program.syntax->records();
  // A PrimFunc's body is another language.
  for (size_t i = 0; i < records.size();
       i += records[i].kind == SyntaxKind::LoopBlock ? records[i].size : 1) {
    if (records[i].kind == kind) found.emplace_back(program.syntax.get(), &records[i]);
  }
  return found;
}

Finding LintContext::add(SourceRange range, std::string message) {
  if (isSuppressed(range)) return {nullptr, editor};
  findings_.push_back({rule_->severity, std::string(rule_->rule->name), std::move(message), range});
  return {&findings_.back(), editor};
}

Diagnostics LintContext::run(const SelectedRule& rule) {
  rule_ = &rule;
  findings_.clear();
  rule.rule->check(*this);
  sortByPlace(findings_);
  return std::move(findings_);
}

}  // namespace baton
