#include "core/text/reader.h"

#include <algorithm>

#include "core/syntax/lexical.h"
#include "core/text/read/expr_reader.h"
#include "core/text/read/kernel_reader.h"
#include "core/text/read/source_map.h"

namespace baton {
namespace {

bool definesGlobal(SyntaxNode node) {
  return node.kind() >= SyntaxKind::FunctionDefinition && node.kind() <= SyntaxKind::TirDefinition;
}

/// Reads a file's definitions in three rounds, since each may use those that come later.
class ModuleReader {
 public:
  ModuleReader(const SyntaxTree& tree, std::shared_ptr<const Metadata> metadata, const ReadOptions& options)
      : tree_(tree), metadata_(std::move(metadata)), context_(module_, metadata_.get(), options) {
    module_.library = options.library;
  }

  ReadResult read(std::shared_ptr<const SourceFile> file, std::shared_ptr<const SyntaxTree> syntax) {
    context_.diagnostics = tree_.diagnostics();
    for (const SyntaxNode node : tree_.root()) {
      if (!node.isStatement() && !node.isExpression()) items_.push_back(node);
    }
    context_.isOldDialect =
        tree_.root().child(0).is(SyntaxKind::Header) && tree_.root().child(0).text().starts_with('v');
    declareNames();
    readDataTypes();
    const auto comments = std::make_shared<CommentTypes>(module_, metadata_);
    ExprReader reader(context_, names_, *comments);
    for (const SyntaxNode item : items_) readItem(item, reader);
    if (items_.size() != tree_.root().childCount()) readTopLevel(reader);
    checkMetadata();
    module_.source = makeSourceMap(std::move(file), syntax, comments, std::move(unused_));
    sortResults();
    return {std::move(module_), std::move(context_.diagnostics), std::move(syntax),
            std::move(context_.names)};
  }

 private:
  uint32_t index(NameKind kind, SyntaxNode name, SyntaxNode declaration) {
    return context_.define({kind, name.range(), declaration.range(), tree_.root().range()});
  }

  Symbol globalName(SyntaxNode definition) const {
    const SyntaxNode name = definition.child(0);
    return name.is(SyntaxKind::Global) ? context_.qualify(nameIn(name.text())) : module_.freshName("primfn");
  }

  void declareNames() {
    for (const SyntaxNode item : items_) {
      const SyntaxNode name = item.child(0);
      if (item.is(SyntaxKind::TypeDefinition) && !name.broken()) {
        declareDataType(item);
      } else if (definesGlobal(item) && name.is(SyntaxKind::Global) && !name.broken() &&
                 !names_.globals
                      .insert_or_assign(globalName(item),
                                        indexes_[item.record()] = index(NameKind::Global, name, item))
                      .second) {
        context_.diagnostics.push_back(
            {.severity = Severity::Warning,
             .code = "duplicate-definition",
             .message =
                 strFormat("`{}` is defined again, which replaces the earlier definition", name.text()),
             .range = name.range()});
      }
    }
  }

  void declareDataType(SyntaxNode item) {
    const SyntaxNode name = item.child(0);
    const Symbol qualified = context_.qualify(name.text());
    if (context_.dataTypeNames.contains(qualified)) {
      context_.error("duplicate-definition", strFormat("there are two types named `{}`", name.text()),
                     name.range());
      return;
    }
    context_.dataTypeNames[qualified] = index(NameKind::DataType, name, item);
    module_.define(
        {.name = qualified, .isExtern = item.text().starts_with("extern"), .range = context_.place(item)});
    dataTypes_.push_back(item);
  }

  void readDataTypes() {
    TypeReader types(context_);
    for (size_t i = 0; i < dataTypes_.size(); ++i) {
      const SyntaxNode item = dataTypes_[i], constructors = item.find(SyntaxKind::Constructors);
      const ReadContext::Silence silence(context_, item.broken());
      DataTypeDef type = module_.dataTypes()[i];
      type.typeParams = types.pushParameters(item.find(SyntaxKind::Generics), item.range());
      const std::vector<uint32_t> indexed =
          constructors ? readConstructors(constructors, types, type) : std::vector<uint32_t>();
      types.popParameters(type.typeParams.size());
      module_.define(std::move(type));
      for (size_t k = 0; k < indexed.size(); ++k)
        names_.constructors[&module_.dataTypes()[i].constructors[k]] = indexed[k];
    }
  }

  /// Gives each one's position in the name index.
  std::vector<uint32_t> readConstructors(SyntaxNode list, TypeReader& types, DataTypeDef& type) {
    std::vector<uint32_t> indexed;
    std::unordered_set<std::string_view> seen;
    for (const SyntaxNode node : list) {
      const SyntaxNode name = node.child(0), fields = node.child(1);
      if (!seen.insert(name.text()).second) {
        context_.error("duplicate-definition",
                       strFormat("`{}` has two constructors named `{}`", type.name, name.text()),
                       name.range());
        continue;
      }
      ConstructorDef constructor{.name = name.text(), .range = context_.place(node)};
      if (fields) {
        for (const SyntaxNode field : fields) constructor.fields.push_back(types.read(field));
      }
      type.constructors.push_back(std::move(constructor));
      indexed.push_back(index(NameKind::Constructor, name, node));
    }
    return indexed;
  }

  void readItem(SyntaxNode item, ExprReader& reader) {
    if (item.is(SyntaxKind::Header)) checkHeader(item);
    if (item.is(SyntaxKind::ModuleAttributes)) module_.attrs = reader.attrs().read(item.begin(), item.end());
    if (!definesGlobal(item)) return;
    const Symbol name = globalName(item);
    const Expr function = readGlobal(item, name, reader);
    define(name, function, reader);
    const uint32_t* indexed = indexes_.find(item.record());
    if (indexed && *indexed != NameIndex::kNoDefinition) context_.names.definitions[*indexed].node = function;
  }

  Expr readGlobal(SyntaxNode item, Symbol name, ExprReader& reader) {
    // The extents of a PrimFunc are among its variables.
    reader.types().beginDefinition(item.is(SyntaxKind::PrimDefinition) ? SourceRange() : item.range());
    if (item.is(SyntaxKind::FunctionDefinition)) return reader.readDefinition(item);
    const ReadContext::Silence silence(context_, item.broken());
    if (item.is(SyntaxKind::PrimDefinition))
      return readPrimFunc(item, context_, reader.types(), reader.attrs());
    if (item.is(SyntaxKind::ExternDefinition)) return readExtern(item, name, reader);
    std::string text(item.lastChild().text());
    std::erase(text, '\r');
    return makeOpaqueFunc(std::move(text), context_.place(item));
  }

  Expr readExtern(SyntaxNode item, Symbol name, ExprReader& reader) {
    const SyntaxNode signature = item.child(1), parameters = signature.find(SyntaxKind::Parameters);
    const auto readRequired = [&](SyntaxNode holder, SyntaxNode place) {
      const Type type = reader.types().readAnnotation(holder.annotation());
      const std::vector<Type> leaves = flattenTuple(type);
      if (std::all_of(leaves.begin(), leaves.end(), [](Type leaf) { return leaf.isTensor(); })) return type;
      if (!type || !type.contains(TypeKind::Unknown)) {
        context_.error("invalid-type", "an extern function needs tensor types for its parameters and result",
                       place.range());
      }
      return Type::unknown();
    };
    std::vector<std::string> paramNames;
    std::vector<Type> paramTypes;
    for (const SyntaxNode binder : parameters) {
      if (!binder.is(SyntaxKind::Binder)) continue;
      paramNames.push_back(nameIn(binder.child(0).text()));
      paramTypes.push_back(readRequired(binder, binder));
    }
    const Type type = Type::function(std::move(paramTypes), readRequired(signature, item.child(0)));
    const Attrs attrs = reader.attrs().read(parameters.begin(), parameters.end());
    const AttrValue* written = attrs.find("symbol");
    const std::string symbol = written ? written->text() : name.str();
    if (!isIdentifier(symbol) || symbol.find('.') != std::string::npos) {
      context_.error("invalid-extern", strFormat("{} is not the name of a C function", quote(symbol)),
                     item.child(0).range(),
                     "name the function after the parameters: `symbol=\"my_function\"`");
    }
    return makeExternFunc(symbol, std::move(paramNames), type, attrs.without("symbol"), context_.place(item));
  }

  void define(Symbol name, const Expr& function, ExprReader& reader) {
    module_.define(name, function);
    Exprs unused = reader.scopes().endDefinition();
    if (!unused.empty() || unused_.contains(name)) unused_[name] = std::move(unused);
  }

  void readTopLevel(ExprReader& reader) {
    SyntaxNode first;
    for (const SyntaxNode node : tree_.root()) {
      if (!first && (node.isStatement() || node.isExpression())) first = node;
    }
    // Text between definitions in a broken file is what is left of a body that was closed too early.
    if (tree_.hasErrors() && !names_.globals.empty()) return;
    if (names_.globals.contains("main")) {
      context_.error("syntax-error", "expected a definition, found an expression", first.range(),
                     "only a file without `@main` can hold an expression outside a function");
      return;
    }
    if (!tree_.hasErrors() && !tree_.root().lastChild().isExpression()) {
      const uint32_t end = tree_.root().lastChild().range().end;
      context_.error("syntax-error", "expected an expression: the bindings of a file end with its result",
                     {end - 1, end});
    }
    reader.types().beginDefinition(tree_.root().range());
    define("main", reader.readTopLevel(tree_.root()), reader);
  }

  void checkHeader(SyntaxNode header) {
    std::string text(header.text());
    std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
    if (text == "#[version=\"0.0.5\"]" || text.starts_with("v0.0.")) return;
    const bool isVersion = text.starts_with("#[version=") && text.ends_with(']');
    context_.error(isVersion ? "unsupported-version" : "syntax-error",
                   strFormat("expected `#[version = \"0.0.5\"]`, found `{}`", header.text().substr(0, 40)),
                   header.range());
  }

  void checkMetadata() {
    if (!metadata_ || metadata_->fault().empty()) return;
    const auto marker = static_cast<uint32_t>(tree_.text().size());
    context_.error("invalid-metadata", "the metadata cannot be read: " + metadata_->fault(),
                   {marker, marker + 1});
  }

  void sortResults() {
    const auto byPlace = [](const auto& a, const auto& b) { return a.range < b.range; };
    std::vector<NameIndex::Use>& uses = context_.names.uses;
    if (!std::is_sorted(uses.begin(), uses.end(), byPlace)) std::sort(uses.begin(), uses.end(), byPlace);
    std::sort(context_.diagnostics.begin(), context_.diagnostics.end(), byPlace);
  }

  const SyntaxTree& tree_;
  std::shared_ptr<const Metadata> metadata_;
  Module module_;
  ReadContext context_;
  FileNames names_;
  /// The header and the definitions.
  std::vector<SyntaxNode> items_;
  /// The text of each of the module's data types.
  std::vector<SyntaxNode> dataTypes_;
  /// The position in the name index of each definition of a global.
  PointerMap<uint32_t> indexes_;
  std::unordered_map<Symbol, Exprs> unused_;
};

}  // namespace

ReadResult readModule(std::shared_ptr<const SourceFile> file, const ReadOptions& options) {
  const std::string_view text = file->text();
  const size_t cut = programLength(text);
  auto syntax = std::make_shared<SyntaxTree>(std::string(text.substr(0, cut)));
  std::shared_ptr<const Metadata> metadata = readMetadata(text.substr(cut), file);
  return readModule(std::move(file), std::move(syntax), std::move(metadata), options);
}

ReadResult readModule(std::shared_ptr<const SourceFile> file, std::shared_ptr<const SyntaxTree> syntax,
                      std::shared_ptr<const Metadata> metadata, const ReadOptions& options) {
  return ModuleReader(*syntax, std::move(metadata), options).read(std::move(file), syntax);
}

}  // namespace baton
