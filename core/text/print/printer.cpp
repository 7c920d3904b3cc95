#include "core/text/printer.h"

#include "core/ir/traverse.h"
#include "core/syntax/lexical.h"
#include "core/text/print/expr_printer.h"
#include "core/text/print/kernel_printer.h"

namespace baton {
namespace {

using Nodes = std::vector<const ExprNode*>;

/// Tells the metadata which `meta[...]` names stand for nothing in it.
void reserveNames(PrintContext& out, const Nodes& nodes) {
  for (const ExprNode* node : nodes) {
    if (const auto* call = node->tryAs<Call>()) out.metadata.reserve(call->attrs);
    if (const auto* apply = node->tryAs<Apply>()) out.metadata.reserve(apply->attrs);
    if (const auto* var = node->tryAs<Var>()) out.metadata.reserve(var->attrs);
    if (const auto* function = node->tryAs<BaseFunction>()) out.metadata.reserve(function->attrs);
    const auto* constant = node->tryAs<Constant>();
    if (constant && (!out.options.metadata || !constant->data->hasValue()))
      out.metadata.reserve(std::string_view(constant->data->metaName()));
  }
}

void printDataType(PrintContext& out, const DataTypeDef& type) {
  out.notePlace(type.range);
  out.text += (type.isExtern ? "extern type " : "type ") + type.name.str();
  out.typeParams(type.typeParams);
  if (type.isExtern && type.constructors.empty()) return;
  out.text += ' ';
  out.open();
  for (const ConstructorDef& constructor : type.constructors) {
    out.line();
    out.notePlace(constructor.range);
    out.text += constructor.name.str();
    if (!constructor.fields.empty()) {
      out.text += '(';
      out.list(constructor.fields, [&](Type field) { out.type(field); });
      out.text += ')';
    }
    out.text += ',';
  }
  out.close();
}

void printExtern(PrintContext& out, Symbol name, const ExternFunc& function) {
  LocalNames names;
  out.text += '(';
  size_t position = 0;
  out.list(function.type().params(), [&](const Type& param) {
    out.text +=
        names.bind(&param, position < function.paramNames.size() ? function.paramNames[position++] : "x") +
        ": ";
    out.type(param);
  });
  out.attrs(function.symbol == name.str() ? function.attrs : function.attrs.with("symbol", function.symbol));
  out.text += ") -> ";
  out.type(function.type().result());
  out.text += ';';
}

void printGlobal(PrintContext& out, ExprPrinter& printer, const GlobalDef& global, const Nodes& nodes) {
  const std::string name = spellName('@', global.name.str());
  out.notePlace(global.function->range());
  if (const auto* function = global.function->tryAs<Function>()) {
    out.text += "def " + name;
    printer.printDefinition(*function, nodes);
  } else if (const auto* prim = global.function->tryAs<PrimFunc>()) {
    out.text += "prim def " + name;
    printKernel(out, *prim->kernel, prim->attrs);
  } else if (const auto* external = global.function->tryAs<ExternFunc>()) {
    out.text += "extern def " + name;
    printExtern(out, global.name, *external);
  } else {
    out.text += name + " = " + global.function->as<OpaqueFunc>().text;
  }
}

void printModuleAttrs(PrintContext& out, const Attrs& attrs) {
  out.text += "attributes ";
  out.open();
  for (const Attr& attr : attrs) {
    out.line();
    out.notePlace({});
    out.text += quote(attr.name.str()) + " = ";
    out.value(attr.value);
  }
  out.close();
}

/// Prints all that comes before the metadata.
void printDefinitions(PrintContext& out) {
  const Module& module = out.module;
  std::vector<Nodes> nodes;
  for (const GlobalDef& global : module.globals())
    reserveNames(out, nodes.emplace_back(postOrder(Expr(global.function))));
  out.metadata.reserve(module.attrs);

  out.text = "#[version = \"0.0.5\"]\n";
  const auto item = [&, header = out.text.size()](const auto& print) {
    if (out.text.size() != header) out.text += '\n';
    print();
    out.text += '\n';
  };
  for (const DataTypeDef& type : module.dataTypes()) item([&] { printDataType(out, type); });
  ExprPrinter printer(out);
  for (size_t i = 0; i < nodes.size(); ++i)
    item([&] { printGlobal(out, printer, module.globals()[i], nodes[i]); });
  if (!module.attrs.empty()) item([&] { printModuleAttrs(out, module.attrs); });
}

}  // namespace

std::string printModule(const Module& module, const PrintOptions& options) {
  PrintContext out(module, options);
  printDefinitions(out);
  if (options.metadata) out.metadata.appendSection(out.text, [] {});
  return std::move(out.text);
}

void printModule(const Module& module, const PrintOptions& options,
                 FunctionRef<void(std::string_view)> write) {
  constexpr size_t kPieceBytes = 1 << 20;
  PrintContext out(module, options);
  printDefinitions(out);
  const auto drain = [&] {
    if (out.text.size() < kPieceBytes) return;
    write(out.text);
    out.text.clear();
  };
  if (options.metadata) out.metadata.appendSection(out.text, drain);
  write(out.text);
}

std::string printExpr(const Expr& expr, const PrintOptions& options) {
  const Module empty;
  PrintContext out(empty, {.types = options.types, .metadata = false});
  if (const auto* prim = expr->tryAs<PrimFunc>()) return printKernel(*prim->kernel);
  const Nodes nodes = postOrder(expr);
  reserveNames(out, nodes);
  ExprPrinter(out).printLoose(*expr, nodes);
  return out.text.substr(1);
}

}  // namespace baton
