#include "core/text/read/expr_reader.h"

#include <algorithm>
#include <charconv>

#include "core/ops/nn/older_forms.h"
#include "core/ops/registry.h"
#include "core/syntax/lexical.h"

namespace baton {
namespace {

constexpr std::pair<std::string_view, std::string_view> kInfixOperators[] = {
    {"+", "add"},         {"-", "subtract"}, {"*", "multiply"},       {"/", "divide"}, {"<", "less"},
    {"<=", "less_equal"}, {">", "greater"},  {">=", "greater_equal"}, {"==", "equal"}, {"!=", "not_equal"}};

/// Whether an argument is an attributes object, as in `cumsum(%x, meta[relay.attrs.ScanopAttrs][0])`.
bool isStoredAttrs(SyntaxNode node) {
  return node.is(SyntaxKind::Meta) && MetaName::parse(node.text())->key.ends_with("Attrs");
}

bool takesString(const AttrSpec& spec) {
  return spec.kind == AttrKind::String || spec.kind == AttrKind::DType;
}

bool isPositionalString(SyntaxNode node) {
  return node.is(SyntaxKind::Identifier) && node.text().find_first_of("\"'") == 0;
}

bool isTypeArgument(SyntaxNode node) {
  if (node.is(SyntaxKind::Identifier)) return node.text().starts_with("Tensor[") || DType::parse(node.text());
  bool holdsTypes = node.is(SyntaxKind::Tuple) && node.childCount() > 0;
  for (SyntaxNode::Iterator at = node.begin(); holdsTypes && at != node.end(); ++at)
    holdsTypes = isTypeArgument(*at);
  return holdsTypes;
}

/// Gives TVM 0.6's strings without names, as in `cast(%x, "int16")`, to the operator's attributes that take
/// one.
Attrs withPositionalStrings(Attrs attrs, SyntaxNode call, const OpDef& op) {
  auto spec = op.attrs.begin();
  for (const SyntaxNode item : call) {
    if (!isPositionalString(item)) continue;
    spec = std::find_if(spec, op.attrs.end(), takesString);
    attrs = attrs.with(spec++->name, unquote(item.text()));
  }
  return attrs;
}

bool isReferenceForm(std::string_view name) {
  return name == "ref" || name == "ref_read" || name == "ref_write";
}

}  // namespace

ExprReader::ExprReader(ReadContext& context, const FileNames& names, const CommentTypes& comments)
    : context_(context),
      names_(names),
      operators_(context.options.operators ? *context.options.operators : OperatorSet::builtin()),
      constructors_(context.module),
      scopes_(context),
      types_(context),
      attrs_(context),
      constants_(context, comments) {}

Expr ExprReader::read(SyntaxNode node) {
  const SourceRange range = context_.place(node);
  if (node.range().begin == node.range().end) return makeInvalid({}, range);
  switch (node.kind()) {
    case SyntaxKind::Graph:
      return scopes_.findGraph(node);
    case SyntaxKind::Local:
      return readLocal(node);
    case SyntaxKind::Call:
      return readCall(node);
    case SyntaxKind::Global:
      return readGlobal(node);
    case SyntaxKind::Identifier:
      return readIdentifier(node);
    case SyntaxKind::Number:
      return constants_.readNumber(node);
    case SyntaxKind::Meta:
      return constants_.readMeta(node);
    case SyntaxKind::Array:
      return constants_.readArray(node);
    case SyntaxKind::Block:
    case SyntaxKind::Chain:
      return readStatements(node);
    case SyntaxKind::Parenthesized:
      return node.broken() ? makeInvalid(readAll(node), range) : read(node.child(0));
    case SyntaxKind::Tuple:
      return node.broken() ? makeInvalid(readAll(node), range) : makeTuple(readAll(node), range);
    case SyntaxKind::Projection: {
      const std::string_view digits = node.child(1).text();
      int64_t index = std::numeric_limits<int64_t>::max();
      std::from_chars(digits.data(), digits.data() + digits.size(), index);
      Expr tuple = read(node.child(0));
      return digits.empty() ? makeInvalid({tuple}, range) : makeProjection(std::move(tuple), index, range);
    }
    case SyntaxKind::Dereference:
      return makeRefRead(read(node.child(0)), range);
    case SyntaxKind::Unary:
    case SyntaxKind::Binary:
      return readOperator(node);
    case SyntaxKind::Function:
      return readFunction(node);
    case SyntaxKind::If:
      return readIf(node);
    case SyntaxKind::Match:
      return readMatch(node);
    default:
      return makeInvalid({}, range);
  }
}

Exprs ExprReader::readAll(SyntaxNode parent) {
  Exprs parts;
  parts.reserve(parent.childCount());
  for (const SyntaxNode child : parent) parts.push_back(read(child));
  return parts;
}

Expr ExprReader::readIf(SyntaxNode node) {
  Exprs parts = readAll(node);
  if (node.broken()) return makeInvalid(std::move(parts), context_.place(node));
  return makeIf(parts[0], parts[1], parts[2], context_.place(node));
}

Expr ExprReader::readOperator(SyntaxNode node) {
  Exprs args = readAll(node);
  const SourceRange range = context_.place(node);
  if (node.broken()) return makeInvalid(std::move(args), range);
  if (node.symbol() == ":=") return makeRefWrite(args[0], args[1], range);
  const auto* infix = std::find_if(std::begin(kInfixOperators), std::end(kInfixOperators),
                                   [&](const auto& row) { return row.first == node.symbol(); });
  return makeCall(operators_.findOrUnknown(node.is(SyntaxKind::Unary) ? "negative" : infix->second),
                  std::move(args), {}, range);
}

Expr ExprReader::readGlobal(SyntaxNode node) {
  const std::string written = nameIn(node.text());
  Symbol name = context_.qualify(written);
  if (const auto own = names_.globals.find(name); own != names_.globals.end()) {
    context_.use(own->second, node.range());
  } else if (const Module* library = context_.module.library) {
    const Symbol standard = strFormat("{}{}", kLibraryPrefix, written);
    if (library->find(standard)) name = standard;
  }
  return makeGlobal(name, context_.place(node));
}

/// TVM prints constructors of the same name alike, so the fields, and then the signature, tell them apart.
const ConstructorTable::Entry& ExprReader::chooseConstructor(std::span<const ConstructorTable::Entry> entries,
                                                             std::optional<size_t> fieldCount) const {
  if (entries.size() == 1) return entries.front();
  const auto fits = [&](const ConstructorTable::Entry& entry) {
    return entry.constructor->fields.size() == fieldCount.value_or(0);
  };
  const ConstructorTable::Entry* mentioned = nullptr;
  for (const DataTypeDef* type : signatureTypes_) {
    const ConstructorTable::Entry* entry = constructors_.find(type->name, entries.front().constructor->name);
    if (entry && (!fieldCount || fits(*entry))) return *entry;
    if (!mentioned) mentioned = entry;
  }
  const auto fitting = std::find_if(entries.begin(), entries.end(), fits);
  return fitting != entries.end() ? *fitting : mentioned ? *mentioned : entries.front();
}

const ConstructorTable::Entry* ExprReader::findConstructor(SyntaxNode name,
                                                           std::optional<size_t> fieldCount) {
  const std::span<const ConstructorTable::Entry> entries = constructors_.find(name.text());
  if (entries.empty()) return nullptr;
  const ConstructorTable::Entry* best = &chooseConstructor(entries, fieldCount);
  if (const auto indexed = names_.constructors.find(best->constructor);
      indexed != names_.constructors.end()) {
    const auto length = static_cast<uint32_t>(best->constructor->name.str().size());
    context_.use(indexed->second, {name.range().end - length, name.range().end});
  }
  return best;
}

Expr ExprReader::readIdentifier(SyntaxNode node) {
  const std::string_view name = node.text();
  const SourceRange range = context_.place(node);
  if (name == "True" || name == "False") return constants_.readBool(node);
  if (isPositionalString(node) || name.starts_with("Tensor[")) {
    context_.error("syntax-error",
                   strFormat("expected an expression, found a {}", name.front() == 'T' ? "type" : "string"),
                   node.range(),
                   name.front() == 'T' ? "" : "an attribute is given by name, as in `dtype=\"int8\"`");
    return makeInvalid({}, range);
  }
  if (const ConstructorTable::Entry* entry = findConstructor(node, std::nullopt)) {
    const Expr constructor = makeConstructor(entry->type->name, entry->constructor->name, range);
    return entry->constructor->fields.empty() ? makeApply(constructor, {}, range) : constructor;
  }
  if (const OpDef* op = operators_.find(name)) return makeOpRef(*op, range);
  if (context_.isSilent()) return makeInvalid({}, range);
  if (!scopes_.isVisible(name)) return makeOpRef(operators_.findOrUnknown(name), range);
  context_.unknownName("unknown-variable", strFormat("the variable `%{}` is written without its `%`", name),
                       node.range(), name, [&] { return std::vector<std::string>{strFormat("%{}", name)}; });
  return makeInvalid({}, range);
}

Expr ExprReader::readCall(SyntaxNode node) {
  const SyntaxNode callee = node.child(0);
  const bool isNamed = callee.is(SyntaxKind::Identifier);
  const Expr function = isNamed ? Expr() : read(callee);
  SyntaxNode::Iterator attributes = ++node.begin();
  size_t count = 0;
  for (; attributes != node.end() && !(*attributes).is(SyntaxKind::Attribute) && !isStoredAttrs(*attributes);
       ++attributes)
    ++count;
  Exprs args;
  args.reserve(count);
  size_t strings = 0;
  for (SyntaxNode::Iterator at = ++node.begin(); at != attributes; ++at) {
    if ((*at).is(SyntaxKind::Identifier) || (*at).is(SyntaxKind::Tuple)) {
      // Inference finds the types that a debugging build printed after the arguments.
      if (count % 2 == 0 && args.size() == count / 2 && isTypeArgument(*at)) continue;
      const OpDef* op = isNamed && isPositionalString(*at) ? operators_.find(callee.text()) : nullptr;
      if (op && args.size() == op->args.size() && std::ranges::count_if(op->attrs, takesString) >= ++strings)
        continue;
    }
    args.push_back(read(*at));
  }
  count = args.size();

  bool sound = !node.broken();
  // An unknown name with a blank in it may be two arguments.
  for (size_t i = 0; i < count; ++i)
    sound &=
        !args[i]->is<Invalid>() || node.tree().text(args[i]->range()).find(' ') == std::string_view::npos;
  for (SyntaxNode::Iterator at = attributes; at != node.end(); ++at) {
    if ((*at).is(SyntaxKind::Attribute) || at == attributes) continue;
    if (sound) context_.error("syntax-error", "arguments come before attributes", (*at).range());
    sound = false;
    args.push_back(read(*at));
  }
  if (!sound) {
    if (function) args.push_back(function);
    return makeInvalid(std::move(args), context_.place(node));
  }
  if (strings > 0) {
    const OpDef& op = *operators_.find(callee.text());
    return makeCall(op, std::move(args),
                    withPositionalStrings(readCallAttrs(node, attributes, &op), node, op),
                    context_.place(node));
  }
  if (isNamed) return readNamedCall(node, std::move(args), attributes);
  // `%0 = nn.relu; %0(%x)` calls the operator, since `%0` is no variable.
  if (const OpRef* op = function->tryAs<OpRef>())
    return makeCall(*op->op, std::move(args), readCallAttrs(node, attributes, op->op), context_.place(node));
  return makeApply(function, std::move(args), context_.place(node), readCallAttrs(node, attributes, nullptr));
}

Attrs ExprReader::readCallAttrs(SyntaxNode call, SyntaxNode::Iterator from, const OpDef* op) {
  if (from == call.end()) return {};
  if (!(*from).is(SyntaxKind::Meta)) return attrs_.read(from, call.end());
  const Attrs stored = attrs_.readStored(*from, op), written = attrs_.read(from, call.end());
  std::vector<Attr> entries;
  std::copy_if(stored.begin(), stored.end(), std::back_inserter(entries),
               [&](const Attr& attr) { return !written.find(attr.name.str()); });
  entries.insert(entries.end(), written.begin(), written.end());
  return Attrs(std::move(entries));
}

Expr ExprReader::readNamedCall(SyntaxNode node, Exprs args, SyntaxNode::Iterator attributes) {
  const SyntaxNode name = node.child(0);
  const SourceRange range = context_.place(node);
  const OpDef* op = operators_.find(name.text());
  if (!op && isReferenceForm(name.text())) return readReferenceForm(node, std::move(args));
  const size_t errorsBefore = context_.errorCount;
  Attrs attrs = readCallAttrs(node, attributes, op);
  if (context_.errorCount != errorsBefore) return makeInvalid(std::move(args), range);
  const bool mayBeConstructor = !op || !context_.module.dataTypes().empty();
  const ConstructorTable::Entry* entry = mayBeConstructor ? findConstructor(name, args.size()) : nullptr;
  if (entry && !(op && entry->isStandard)) {
    return makeApply(makeConstructor(entry->type->name, entry->constructor->name, context_.place(name)),
                     std::move(args), range, std::move(attrs));
  }
  if (!op && context_.isSilent()) return makeInvalid(std::move(args), range);
  // It had no attributes then, and always transposed its second argument.
  if (context_.isOldDialect && name.text() == "nn.batch_matmul" && attrs.empty())
    attrs = {{"transpose_b", true}};
  // TVM's parser must be told the class of some operators' attributes. Another class is left to the checker.
  if (const AttrValue* named = op ? attrs.find("attrs_type_key") : nullptr;
      named && named->text() == op->attrsClass)
    attrs = attrs.without("attrs_type_key");
  const std::string_view current = op && op->args.size() == args.size() && attrs.empty()
                                       ? op->name
                                       : upgradeCall(name.text(), args, attrs, range);
  return makeCall(op && op->name == current ? *op : operators_.findOrUnknown(current), std::move(args),
                  std::move(attrs), range);
}

Expr ExprReader::readReferenceForm(SyntaxNode node, Exprs args) {
  const std::string_view name = node.child(0).text();
  const SourceRange range = context_.place(node);
  const size_t wanted = name == "ref_write" ? 2 : 1;
  if (args.size() != wanted || node.childCount() != wanted + 1) {
    context_.error("syntax-error",
                   strFormat("`{}` takes {} and no attributes", name, counted(wanted, "argument")),
                   node.range());
    return makeInvalid(std::move(args), range);
  }
  if (name == "ref") return makeRefCreate(args[0], range);
  return wanted == 1 ? makeRefRead(args[0], range) : makeRefWrite(args[0], args[1], range);
}

}  // namespace baton
