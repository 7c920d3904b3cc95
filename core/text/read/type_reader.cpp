#include "core/text/read/type_reader.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/extent_text.h"
#include "core/types/call_form.h"

namespace baton {
namespace {

constexpr char kWhatAnExtentIs[] =
    "an extent is a whole number from 0 up, a name, a formula such as `(n + 1) / 2`, or `?` if it is unknown";

Type readTypeIn(std::string_view text, const Module& module, const Metadata* metadata) {
  const SyntaxTree tree(strFormat("free_var %x: {};", text));
  if (tree.hasErrors() || tree.root().childCount() != 1) return {};
  ReadContext context(module, metadata, {});
  const Type type =
      TypeReader(context, /*lenient=*/true).readAnnotation(tree.root().child(0).child(0).lastChild());
  return context.errorCount == 0 ? type : Type();
}

}  // namespace

Type TypeReader::readAnnotation(SyntaxNode node) {
  if (!node || node.text() == "_" || node.is(SyntaxKind::Meta)) return {};
  return read(node);
}

Type TypeReader::read(SyntaxNode node) {
  if (node.broken()) return Type::unknown();
  switch (node.kind()) {
    case SyntaxKind::Identifier:
      return readNamed(node, {}, /*applied=*/false);
    case SyntaxKind::TypeApplication:
      return isTensor(node) ? readTensor(node)
                            : readNamed(node.child(0), readAll(++node.begin(), node.end()), /*applied=*/true);
    case SyntaxKind::TupleType:
      if (context_.isOldDialect && isGrouping(node)) return read(node.child(0));
      return Type::tuple(readAll(node.begin(), node.end()));
    case SyntaxKind::FunctionType:
      return readFunction(node);
    case SyntaxKind::ReferenceType:
      return Type::reference(read(node.child(0)));
    case SyntaxKind::Meta:
      return Type::unknown();
    default:
      context_.error("invalid-type", strFormat("expected a type, found `{}`", node.text()), node.range(),
                     "a tensor type is written `Tensor[(2, 3), float32]`");
      return Type::unknown();
  }
}

std::vector<Type> TypeReader::readAll(SyntaxNode::Iterator from, SyntaxNode::Iterator to) {
  std::vector<Type> types;
  for (; from != to; ++from) types.push_back(read(*from));
  return types;
}

Symbol TypeReader::unusedName(Symbol written) const {
  Symbol name = written;
  const auto hasName = [&](const Parameter& parameter) { return parameter.name == name; };
  for (int suffix = 1; std::any_of(parameters_.begin(), parameters_.end(), hasName); ++suffix)
    name = strFormat("{}_{}", written, suffix);
  return name;
}

std::vector<Symbol> TypeReader::pushParameters(SyntaxNode generics, SourceRange scope) {
  std::vector<Symbol> names;
  if (!generics) return names;
  std::unordered_set<Symbol> seen;
  for (const SyntaxNode parameter : generics) {
    const SyntaxNode name = parameter.child(0);
    const Symbol written = name.text();
    const bool isRepeated = !seen.insert(written).second;
    if (isRepeated && !name.broken()) {
      context_.error("duplicate-definition", strFormat("there are two type parameters named `{}`", written),
                     name.range());
    }
    names.push_back(isRepeated ? written : unusedName(written));
    parameters_.push_back(
        {written, names.back(),
         context_.define({NameKind::TypeParameter, name.range(), parameter.range(), scope})});
  }
  return names;
}

Type TypeReader::readFunction(SyntaxNode node) {
  const std::vector<Symbol> typeParams = pushParameters(node.find(SyntaxKind::Generics), node.range());
  const SyntaxNode params = node.find(SyntaxKind::TupleType);
  std::vector<Type> paramTypes = readAll(params.begin(), params.end());
  const Type result = read(node.lastChild());
  popParameters(typeParams.size());
  return Type::function(std::move(paramTypes), result, typeParams);
}

Type TypeReader::readNamed(SyntaxNode name, std::vector<Type> arguments, bool applied) {
  const std::string_view text = name.text();
  if (text == "_" && !applied) return Type::unknown();
  const Symbol symbol = text;
  const auto parameter = std::find_if(parameters_.rbegin(), parameters_.rend(),
                                      [&](const auto& entry) { return entry.written == symbol; });
  if (parameter != parameters_.rend() && arguments.empty()) {
    context_.use(parameter->definition, name.range());
    return Type::variable(parameter->name);
  }
  const std::optional<DType> dtype = applied ? std::nullopt : DType::parse(text);
  if (const DataTypeDef* own = context_.module.findDataType(symbol); own && !dtype) {
    const auto indexed = context_.dataTypeNames.find(symbol);
    if (indexed != context_.dataTypeNames.end()) context_.use(indexed->second, name.range());
    return Type::data(own->name, std::move(arguments));
  }
  if (dtype) return Type::scalar(*dtype);
  if (const DataTypeDef* standard = context_.module.findDataType(strFormat("{}{}", kLibraryPrefix, text))) {
    return Type::data(standard->name, std::move(arguments));
  }
  if (lenient_ && !applied) return Type::variable(symbol);
  if (parameter != parameters_.rend() || DType::parse(text)) {
    context_.error("invalid-type", strFormat("`{}` takes no type arguments", text), name.range());
  } else if (text == "Tensor") {
    context_.error("invalid-type", "`Tensor` needs a shape and a dtype", name.range(),
                   "write `Tensor[(2, 3), float32]`");
  } else {
    context_.unknownName("unknown-type", strFormat("there is no type named `{}`", text), name.range(), text,
                         [&] { return visibleNames(); });
  }
  return Type::unknown();
}

std::vector<std::string> TypeReader::visibleNames() const {
  std::vector<std::string> names = commonDTypes();
  names.emplace_back("Tensor");
  for (const auto& parameter : parameters_) names.push_back(parameter.written.str());
  for (const DataTypeDef& type : context_.module.dataTypes()) names.push_back(type.name.str());
  if (!context_.module.library) return names;
  for (const DataTypeDef& type : context_.module.library->dataTypes())
    names.push_back(type.name.str().substr(kLibraryPrefix.size()));
  return names;
}

bool TypeReader::isTensor(SyntaxNode node) const {
  if (!node.is(SyntaxKind::TypeApplication) || node.child(0).text() != "Tensor") return false;
  const DataTypeDef* own =
      context_.module.dataTypes().empty() ? nullptr : context_.module.findDataType("Tensor");
  return !own || (node.child(1).is(SyntaxKind::TupleType) && node.childCount() == 3 &&
                  DType::parse(node.child(2).text()));
}

std::optional<DType> TypeReader::readDType(SyntaxNode node) {
  const std::optional<DType> dtype = DType::parse(node.text());
  if (!dtype) {
    context_.unknownName("unknown-type", strFormat("`{}` is not a dtype", node.text()), node.range(),
                         node.text(), commonDTypes);
  }
  return dtype;
}

Type TypeReader::readTensor(SyntaxNode node) {
  if (const auto known = tensors_.find(node.text()); known != tensors_.end()) return known->second;
  const SyntaxNode dims = node.child(1), element = node.child(2);
  // TVM prints `void` as nothing, which leaves a trailing comma.
  const bool isVoid = dims.is(SyntaxKind::TupleType) && !element && hasTrailingComma(node);
  if ((!element && !isVoid) || node.child(3)) {
    context_.error("invalid-type", "a tensor type has a shape and a dtype", node.range(),
                   "write `Tensor[(2, 3), float32]`");
    return Type::unknown();
  }
  const size_t errorsBefore = context_.errorCount, usesBefore = extentUseCount_;
  Shape shape;
  if (dims.is(SyntaxKind::TupleType)) {
    for (const SyntaxNode dim : dims) shape.push_back(readDim(dim).value_or(kAnyDim));
  } else {
    shape.push_back(readDim(dims).value_or(kAnyDim));
  }
  const std::optional<DType> dtype = isVoid ? kVoid : readDType(element);
  if (context_.errorCount != errorsBefore) return Type::unknown();
  const Type type = Type::tensor(std::move(shape), *dtype);
  // Each use of a name has to be seen.
  if (extentUseCount_ == usesBefore) tensors_[node.text()] = type;
  return type;
}

std::optional<int64_t> TypeReader::readDim(SyntaxNode node) {
  if (node.is(SyntaxKind::Any) || node.text() == "_") return kAnyDim;
  if (node.is(SyntaxKind::Identifier) || node.is(SyntaxKind::ExtentOperation) ||
      node.is(SyntaxKind::ExtentCall) || (node.is(SyntaxKind::TupleType) && isGrouping(node))) {
    return readFormula(node);
  }
  if (node.is(SyntaxKind::Meta)) {
    if (const std::optional<int64_t> stored = context_.lookUp(node, &Metadata::dim)) return stored;
    const MetaName name = *MetaName::parse(node.text());
    const bool isVariable = name.key.ends_with("Var") || name.key == "Variable";
    return isVariable
               ? Extent::named(strFormat("{}_{}", name.key == "tir.SizeVar" ? "size" : "dim", name.index))
                     .dim()
               : kAnyDim;
  }
  const std::optional<Literal> extent =
      node.is(SyntaxKind::Number) ? context_.literal(node, true) : Literal{.isFloat = true};
  if (!extent) return std::nullopt;
  if (!extent->isFloat && extent->integer >= 0) return extent->integer;
  context_.error("invalid-type", strFormat("`{}` is not an extent", node.text().substr(0, 40)), node.range(),
                 kWhatAnExtentIs);
  return std::nullopt;
}

std::optional<int64_t> TypeReader::readFormula(SyntaxNode node) {
  const auto rangeOf = [&](std::string_view part) {
    const auto begin = static_cast<uint32_t>(node.range().begin + (part.data() - node.text().data()));
    return SourceRange{begin, static_cast<uint32_t>(begin + part.size())};
  };
  try {
    const auto readWord = [&](std::string_view word) { return readExtentWord(word, rangeOf(word)); };
    const Extent extent = parseExtent(node.text(), readWord);
    if (extent.isUnknown() && node.text().find('?') == std::string_view::npos) {
      context_.error(
          "limit-exceeded",
          strFormat("this extent is past the limit of {} names and numbers, or of 2^56", Extent::kMaxLeaves),
          node.range());
      return std::nullopt;
    }
    if (extent.range().high >= 0) return extent.dim();
    context_.error("invalid-type", strFormat("the extent `{}` is negative", extent), node.range(),
                   kWhatAnExtentIs);
  } catch (const ExtentSyntaxError& error) {
    context_.error("invalid-type", error.message, rangeOf(error.place), kWhatAnExtentIs);
  }
  return std::nullopt;
}

/// A word such as `batch-size` is one name, unless each of its parts is a name already.
Extent TypeReader::readExtentWord(std::string_view word, SourceRange range) {
  ++extentUseCount_;
  if (word.find_first_of("-/") != std::string_view::npos && !extents_.contains(word)) {
    bool joinsNames = true;
    for (size_t begin = 0, end = 0; begin < word.size(); begin = end + 1) {
      end = std::min(word.find_first_of("-/", begin), word.size());
      joinsNames &= extents_.contains(word.substr(begin, end - begin));
    }
    if (joinsNames) return Extent::unknown();
  }
  const auto [entry, isNew] = extents_.try_emplace(word);
  if (!isNew) {
    context_.use(entry->second, range);
  } else {
    entry->second = extentScope_.known() ? context_.define({NameKind::Extent, range, range, extentScope_})
                                         : NameIndex::kNoDefinition;
  }
  return Extent::named(word);
}

void TypeReader::beginDefinition(SourceRange range) {
  extents_.clear();
  extentScope_ = range;
}

Type CommentTypes::read(std::string_view text) const {
  if (text.empty()) return {};
  const std::lock_guard lock(mutex_);
  if (const auto known = types_.find(text); known != types_.end()) return known->second;
  return types_[spellings_.emplace_back(text)] = readTypeIn(text, dataTypes_, metadata_.get());
}

Type readType(std::string_view text, const Module* module) {
  const Module empty;
  return readTypeIn(text, module ? *module : empty, nullptr);
}

}  // namespace baton
