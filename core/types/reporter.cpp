#include "core/types/reporter.h"

#include <algorithm>
#include <cmath>

#include "core/ir/literals.h"
#include "core/ops/dialect_operators.h"
#include "core/ops/registry.h"
#include "core/syntax/lexical.h"
#include "core/types/recovery.h"

namespace baton {
namespace {

/// A guess at what was meant can change the results, so it is never a safe fix.
Fix replacement(SourceRange range, const std::string& text) {
  return {strFormat("change it to `{}`", text), {{range, text}}, false};
}

Severity severityFor(bool tolerated) { return tolerated ? Severity::Warning : Severity::Error; }

void suggest(Diagnostic& diagnostic, const std::string& text) {
  diagnostic.help = strFormat("did you mean `{}`?", text);
  diagnostic.fixes.push_back(replacement(diagnostic.range, text));
}

/// The first pair of parts in which two types of the same form differ.
std::pair<Type, Type> firstDifference(Type a, Type b) {
  if (a.kind() != b.kind() || a.name() != b.name() || a.parts().size() != b.parts().size()) return {a, b};
  for (size_t i = 0; i < a.parts().size(); ++i) {
    const Type x = a.parts()[i], y = b.parts()[i];
    const auto isOpen = [](Type type) { return type.is(TypeKind::Hole) || type.is(TypeKind::Unknown); };
    if (x != y && !isOpen(x) && !isOpen(y)) return firstDifference(x, y);
  }
  return {a, b};
}

Fault faultBetween(Type a, Type b) {
  if (!a.isTensor() || !b.isTensor()) return Fault::TypeMismatch;
  if (a.rank() != b.rank()) return Fault::RankMismatch;
  return a.dtype() != b.dtype() ? Fault::DtypeMismatch : Fault::ShapeMismatch;
}

/// An operator that a name may be a misspelling of, or may lack the namespace of.
std::optional<std::string> similarOperator(std::string_view name, const OperatorSet& operators) {
  const auto lastWord = [](std::string_view text) { return text.substr(text.rfind('.') + 1); };
  std::vector<std::string> names;
  for (const OpDef* op : name.starts_with(kDialectPrefix) ? withDialectOperators(operators) : operators.all())
    names.emplace_back(op->name);
  for (const std::string_view prefix : {std::string_view(), std::string_view("nn."), kDialectPrefix}) {
    // A vendor's operator is no misspelling of the standard one of its name.
    if (name.starts_with(kDialectPrefix)) break;
    if (std::string candidate = strFormat("{}{}", prefix, lastWord(name)); operators.find(candidate))
      return candidate;
  }
  if (auto close = closestMatch(name, names)) return close;
  const auto same = std::find_if(names.rbegin(), names.rend(),
                                 [&](const std::string& candidate) { return lastWord(candidate) == name; });
  return same == names.rend() ? std::nullopt : std::optional(*same);
}

/// The literal of another dtype with the same digits, if there is one.
std::optional<std::string> literalOf(const Tensor& scalar, DType dtype) {
  const double value = scalar.real(0);
  if (!std::isfinite(value) || std::abs(value) > 1e9) return std::nullopt;
  if (dtype.code == DType::Float) {
    if (std::isinf(roundTo(dtype, value))) return std::nullopt;
    const std::string spelling = spellReal(value, scalar.dtype().isFloat() ? scalar.dtype() : kFloat64);
    return spelling.substr(0, spelling.find_first_of("bf")) + suffixOf(dtype);
  }
  const auto integer = static_cast<int64_t>(value);
  if (!dtype.isComputable() || value != std::trunc(value) || wrapTo(dtype, integer) != integer ||
      dtype.isBool())
    return std::nullopt;
  return spellScalar(Tensor::integerScalar(dtype, integer));
}

}  // namespace

std::string quotedType(Type type) {
  constexpr size_t kLongest = 300;
  std::string text = type.str();
  if (const size_t cut = text.find(", ", kLongest); cut != std::string::npos)
    text = text.substr(0, cut) + ", ...";
  return "`" + text + "`";
}

Mention Mention::result() const {
  Mention last = *this;
  while (last.node().is<Let>()) last = {&last.node(), 2};
  return last;
}

Diagnostic& Reporter::error(std::string_view code, SourceRange range, std::string message,
                            Severity severity) {
  if (softened_) severity = Severity::Warning;
  const bool firstError = severity == Severity::Error && errorCount_++ == 0;
  if (isFull() && !firstError) return discarded_ = {};
  diagnostics_.push_back({severity, std::string(code), std::move(message), range});
  if (isFull()) diagnostics_.back().message += " (further diagnostics are left out)";
  return diagnostics_.back();
}

Diagnostic& Reporter::mismatch(SourceRange range, std::string_view subject, Type found,
                               std::string_view demand, Type wanted) {
  const auto [foundPart, wantedPart] = firstDifference(found, wanted);
  const Fault fault = faultBetween(foundPart, wantedPart);
  Diagnostic& diagnostic =
      error(faultCode(fault), range,
            strFormat("{} is {}, but {} {}", subject, quotedType(found), demand, quotedType(wanted)));
  if (foundPart != found) {
    diagnostic.help = strFormat("they differ in {} and {}", quotedType(foundPart), quotedType(wantedPart));
  } else if (fault == Fault::DtypeMismatch) {
    diagnostic.help = strFormat("nothing converts by itself; use `cast(..., dtype=\"{}\")`", wanted.dtype());
  } else if (found.is(TypeKind::Hole) || wanted.is(TypeKind::Hole)) {
    diagnostic.help = "a type cannot contain itself; a data type can";
  }
  return diagnostic;
}

void Reporter::addOrigin(Diagnostic& diagnostic, const ExprNode& value, bool ofDtype) {
  const ExprNode& origin = origins_.find(value, ofDtype);
  const Type type = origin.type();
  if (!type || !origin.range().known()) return;
  const bool declared = origin.is<Var>() && origin.as<Var>().annotation;
  const SourceRange range = declared           ? annotationOf(origin)
                            : origin.is<Var>() ? origin.range()
                                               : headOf(origin);
  const auto overlaps = [&](SourceRange other) { return other.begin < range.end && range.begin < other.end; };
  if (overlaps(diagnostic.range) || std::any_of(diagnostic.labels.begin(), diagnostic.labels.end(),
                                                [&](const Label& label) { return overlaps(label.range); }))
    return;
  const std::string what = !type.isTensor() ? "the type"
                           : ofDtype        ? "the dtype " + type.dtype().str()
                                            : "the shape " + shapeText(type.shape());
  const std::string layer = module_.source ? module_.source->origin(origin) : "";
  diagnostic.labels.push_back(
      {range, strFormat("{} of {} comes from here{}", what, nameOf(value, "the value"),
                        layer.empty() ? "" : " (layer `" + layer + "`)")});
}

std::optional<std::string> Reporter::replacementFor(const OpDef& unknown) const {
  if (module_.find(unknown.name)) return spellName('@', unknown.name);
  if (auto similar = similarOperator(unknown.name, operators_ ? *operators_ : OperatorSet::builtin()))
    return similar;
  std::vector<std::string> constructors;
  for (const DataTypeDef& dataType : module_.dataTypes()) {
    for (const ConstructorDef& constructor : dataType.constructors)
      constructors.push_back(constructor.name.str());
  }
  return closestMatch(unknown.name, constructors);
}

void Reporter::unknownOperator(const ExprNode& call, const OpDef& op, bool tolerated) {
  if (isFull() && hasErrors()) return;
  if (tolerated && !warned_.emplace(op.name).second) return;
  const char* consequence = tolerated ? "; its calls take the types in their `ty=` comments" : "";
  Diagnostic& diagnostic =
      error("unknown-operator", headOf(call), strFormat("there is no operator `{}`{}", op.name, consequence),
            severityFor(tolerated));
  const auto [similar, isNew] = replacements_.try_emplace(&op);
  if (isNew && maySuggest()) similar->second = replacementFor(op);
  if (similar->second) return suggest(diagnostic, *similar->second);
  diagnostic.help = call.is<OpRef>() ? strFormat("a variable is written `%{}`", op.name)
                                     : "a vendor's operator can be declared in `baton.toml`";
}

void Reporter::unknownGlobal(const Global& global, bool tolerated) {
  if (isFull() && hasErrors()) return;
  const std::string name = spellName('@', global.name.str());
  if (tolerated && !warned_.insert(name).second) return;
  const char* consequence = tolerated ? "; its calls take the types in their `ty=` comments" : "";
  Diagnostic& diagnostic =
      error("unknown-global", global.range(), strFormat("there is no function `{}`{}", name, consequence),
            severityFor(tolerated));
  if (!maySuggest()) return;
  std::vector<std::string> names;
  for (const GlobalDef& other : module_.globals()) names.push_back(other.name.str());
  if (const auto close = closestMatch(global.name.str(), names)) suggest(diagnostic, spellName('@', *close));
}

void Reporter::formFault(const ExprNode& call, const FormFault& fault, bool tolerated) {
  using Kind = FormFault::Kind;
  const SourceInfo* source = module_.source.get();
  std::string_view code = fault.kind == Kind::ArgumentCount ? "argument-count" : "missing-attribute";
  SourceRange range = headOf(call);
  if (fault.kind == Kind::UnknownAttribute) {
    if (tolerated && !warned_.insert(fault.message).second) return;
    code = "unknown-attribute";
    if (source) range = source->attrNameRange(call, fault.attr);
  } else if (fault.kind == Kind::InvalidAttribute) {
    code = faultCode(Fault::InvalidAttribute);
    if (source) range = source->attrValueRange(call, fault.attr);
  }
  Diagnostic& diagnostic = error(code, range, fault.message, severityFor(tolerated));
  diagnostic.help = fault.help;
  if (!fault.replacement.empty() && range != call.range())
    diagnostic.fixes.push_back(replacement(range, fault.replacement));
}

bool Reporter::isEcho(const ExprNode& call, const RelationQuery& query, const RelationError& error) {
  const auto isDoubted = [&](const Expr& arg) { return origins_.takesDtypeFrom(*arg, doubted_); };
  const bool follows =
      error.fault == Fault::DtypeMismatch && std::any_of(query.values.begin(), query.values.end(), isDoubted);
  if (follows || (isDtypeInDoubt(query, error) && !commentedType(call))) doubted_.insert(&call);
  const Blame& blame = error.blame;
  if (follows || blame.arg < 0 || blame.arg >= std::ssize(query.values)) return follows;
  const ExprNode* value = query.values[blame.arg].get();
  if (value->is<Tuple>() && blame.field >= 0 && blame.field < std::ssize(value->children()))
    value = value->children()[blame.field].get();
  return !blamed_.emplace(value, error.message).second;
}

void Reporter::relationError(const ExprNode& call, const RelationQuery& query, const RelationOutcome& outcome,
                             bool tolerated) {
  if (!tolerated && isEcho(call, query, *outcome.error)) return;
  const auto& [fault, blame, message] = *outcome.error;
  const auto isArgument = [&](int arg) { return arg >= 0 && arg < std::ssize(query.values); };
  const bool onWrittenAttr = !blame.attr.empty() && query.attrs.find(blame.attr) && module_.source;
  Diagnostic& diagnostic =
      error(outcome.pastLimit ? "limit-exceeded" : faultCode(fault),
            onWrittenAttr ? module_.source->attrValueRange(call, blame.attr) : headOf(call),
            strFormat("`{}`: {}", query.op.name, message), severityFor(tolerated));
  diagnostic.help = blame.help;

  std::vector<std::pair<Mention, Type>> parties;
  if (isArgument(blame.arg)) {
    const ExprNode& value = *query.values[blame.arg];
    const Type type = query.args[blame.arg];
    if (value.is<Tuple>() && blame.field >= 0 && blame.field < std::ssize(type.parts())) {
      parties.push_back({{&value, static_cast<size_t>(blame.field)}, type.parts()[blame.field]});
      if (blame.field > 0) parties.push_back({{&value, 0}, type.parts().front()});
    } else {
      parties.push_back({{&call, static_cast<size_t>(blame.arg)}, type});
    }
    diagnostic.range = rangeOf(parties.front().first);
  }
  for (const int arg : blame.related) {
    if (isArgument(arg) && arg != blame.arg)
      parties.push_back({{&call, static_cast<size_t>(arg)}, query.args[arg]});
  }
  for (const auto& [mention, type] : parties)
    diagnostic.labels.push_back({rangeOf(mention), "has type " + quotedType(type)});
  for (const auto& [mention, type] : parties)
    addOrigin(diagnostic, mention.node(), fault == Fault::DtypeMismatch);
  if (!parties.empty() && parties.front().first.parent != &call)
    diagnostic.labels.push_back({headOf(call), "in this call"});

  if (onWrittenAttr && !blame.replacement.empty() && diagnostic.range != call.range() &&
      !isArgument(blame.arg))
    diagnostic.fixes.push_back(replacement(diagnostic.range, blame.replacement));
  if (fault == Fault::DtypeMismatch && isArgument(blame.arg) && !blame.related.empty() &&
      isArgument(blame.related.front()))
    addDtypeFix(diagnostic, call, query, blame);
}

void Reporter::addDtypeFix(Diagnostic& diagnostic, const ExprNode& call, const RelationQuery& query,
                           const Blame& blame) const {
  const int other = blame.related.front();
  const Type given = query.args[blame.arg], reference = query.args[other];
  if (!given.isTensor() || !reference.isTensor() || given.dtype() == reference.dtype() || !module_.source)
    return;
  addLiteralFix(diagnostic, *query.values[blame.arg], reference.dtype());
  if (diagnostic.fixes.empty()) addLiteralFix(diagnostic, *query.values[other], given.dtype());
  const std::string ending = strFormat(", dtype=\"{}\")", reference.dtype());
  // The relation's own advice says whether the other argument's dtype is the one that is wanted.
  if (!diagnostic.fixes.empty() || blame.help.find(ending) == std::string::npos) return;
  const SourceRange range = rangeOf({&call, static_cast<size_t>(blame.arg)});
  diagnostic.fixes.push_back({strFormat("cast it to {}", reference.dtype()),
                              {{{range.begin, range.begin}, "cast("}, {{range.end, range.end}, ending}},
                              false});
}

void Reporter::addLiteralFix(Diagnostic& diagnostic, const ExprNode& literal, DType wanted) const {
  const Constant* constant = literal.tryAs<Constant>();
  if (!constant || !constant->data->metaName().empty() || !constant->value() ||
      constant->value()->rank() != 0)
    return;
  const auto text = literalOf(*constant->value(), wanted);
  if (!text) return;
  diagnostic.help = strFormat("a literal does not adapt to its use; write `{}`", *text);
  diagnostic.fixes.push_back(replacement(literal.range(), *text));
}

SourceRange Reporter::rangeOf(Mention mention) const {
  return module_.source ? module_.source->childRange(*mention.parent, mention.child)
                        : mention.parent->range();
}

SourceRange Reporter::headOf(const ExprNode& node) const {
  return module_.source ? module_.source->headRange(node) : node.range();
}

SourceRange Reporter::annotationOf(const ExprNode& node) const {
  return module_.source ? module_.source->annotationRange(node) : node.range();
}

Type Reporter::commentedType(const ExprNode& node) const {
  return module_.source && node.range().known() ? module_.source->commentedType(node) : Type();
}

std::string Reporter::nameOf(const ExprNode& node, std::string_view otherwise) const {
  if (node.is<Global>()) return "`" + spellName('@', node.as<Global>().name.str()) + "`";
  if (node.is<Constructor>()) return "`" + node.as<Constructor>().name.str() + "`";
  if (node.is<Var>() && !node.as<Var>().name.empty()) return "`" + spellName('%', node.as<Var>().name) + "`";
  const std::string binding = module_.source ? module_.source->bindingName(node) : "";
  return binding.empty() ? std::string(otherwise) : "`%" + binding + "`";
}

}  // namespace baton
