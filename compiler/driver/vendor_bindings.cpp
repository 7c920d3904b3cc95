#include "compiler/driver/vendor_bindings.h"

#include "core/ir/traverse.h"
#include "core/loop/kernel.h"
#include "core/ops/registry.h"
#include "core/types/infer.h"
#include "project/load.h"

namespace baton {
namespace {

const AttrValue* compilerOf(const ExprNode& node) {
  return node.is<Function>() ? node.as<Function>().attrs.find("Compiler") : nullptr;
}

/// Its `global_symbol`, or else the global's name, which is empty for an inner function.
std::string vendorName(const Function& function, const std::string& global) {
  const AttrValue* symbol = function.attrs.find("global_symbol");
  return symbol ? symbol->text() : global;
}

Expr withBodyAndAttrs(const Function& function, Expr body, Attrs attrs) {
  return makeFunction({function.params().begin(), function.params().end()}, std::move(body),
                      function.resultAnnotation, function.typeParams, std::move(attrs), function.range());
}

/// Gives a bound function's result the static shape that the program expects, where its own is `?`.
Expr withShapeOf(const Expr& value, Type given, Type wanted) {
  if (given.isStatic() || !wanted.isStatic()) return value;
  if (given.isTensor() && wanted.isTensor())
    return makeCall("reshape", {value}, {{"newshape", wanted.shape()}, {"allowzero", true}}, value->range());
  if (!given.isTuple() || !wanted.isTuple() || given.parts().size() != wanted.parts().size()) return value;
  Exprs fields;
  for (size_t i = 0; i < given.parts().size(); ++i)
    fields.push_back(withShapeOf(makeProjection(value, static_cast<int64_t>(i), value->range()),
                                 given.parts()[i], wanted.parts()[i]));
  return makeTuple(std::move(fields), value->range());
}

/// Numbers take the dtype and rank of the parameter; text is a vector of its bytes; `None` is empty.
Tensor attributeTensor(const AttrValue& value, Type param) {
  const std::vector<int64_t> integers = value.kind() == AttrValue::Kind::String
                                            ? std::vector<int64_t>(value.text().begin(), value.text().end())
                                            : value.integers();
  const DType dtype = param.isTensor() && param.dtype().isComputable() ? param.dtype() : kInt64;
  const auto count = static_cast<int64_t>(integers.size());
  const Shape shape = count == 1 && param.isTensor() && param.rank() == 0 ? Shape() : Shape{count};
  return dtype.isFloat() && value.text().empty() ? Tensor::ofReals(dtype, shape, value.reals())
                                                 : Tensor::ofIntegers(dtype, shape, integers);
}

class Binder {
 public:
  Binder(Module& module, const Config& config) : module_(module), config_(config) {}

  Expr bindNode(const Expr& before, const Expr& node, const GlobalDef& global) {
    if (const auto* call = node->tryAs<Call>()) {
      const auto found = config_.operatorBindings.find(std::string(call->op->name));
      return found == config_.operatorBindings.end() ? node : bindCall(*call, found->second, before->type());
    }
    const AttrValue* compiler = compilerOf(*node);
    if (!compiler) return node;
    const Function& function = node->as<Function>();
    const std::string name = before == global.function ? global.name.str() : "";
    for (const std::string& key : {vendorName(function, name), name, compiler->text()}) {
      const auto found = config_.compilerBindings.find(key);
      if (found == config_.compilerBindings.end()) continue;
      const Exprs args(function.params().begin(), function.params().end());
      return withBodyAndAttrs(function,
                              call(resolve(found->second), args, before->type().result(), node->range()), {});
    }
    return node;
  }

 private:
  /// A function with more parameters than the operator has arguments also gets its attributes, in their
  /// order.
  Expr bindCall(const Call& use, const Binding& binding, Type result) {
    const Symbol name = resolve(binding);
    const std::span<const Type> params = module_.find(name)->type().params();
    Exprs args(use.args().begin(), use.args().end());
    for (const AttrSpec& spec : use.op->attrs) {
      if (args.size() < params.size())
        args.push_back(
            makeConstant(attributeTensor(use.read().attr(spec.name), params[args.size()]), use.range()));
    }
    return call(name, std::move(args), result, use.range());
  }

  Expr call(Symbol name, Exprs args, Type result, SourceRange range) {
    return withShapeOf(makeApply(makeGlobal(name, range), std::move(args), range),
                       module_.find(name)->type().result(), result);
  }

  Symbol resolve(const Binding& binding) {
    Symbol name = binding.function;
    if (!binding.file.empty()) {
      if (!imported_.contains(binding.file)) import(binding.file);
      name = imported_[binding.file][name];
    }
    if (name.empty() || !module_.find(name)) {
      throw Error("baton.toml binds `@{}`, which {} does not define", binding.function,
                  binding.file.empty() ? "the program" : strFormat("`{}`", binding.file));
    }
    return name;
  }

  /// The other file's ranges mean nothing here, so its nodes lose them.
  void import(const std::string& path) {
    const Module other = loadProgram(readSource(path)).module;
    std::map<Symbol, Symbol>& names = imported_[path];
    for (const GlobalDef& global : other.globals())
      module_.define(names[global.name] = module_.freshName(global.name.str()), global.function);
    for (const DataTypeDef& dataType : other.dataTypes()) {
      if (!module_.findDataType(dataType.name)) module_.define(dataType);
    }
    if (!module_.library) module_.library = other.library;
    const auto detach = [&](const Expr& before, const Expr& node) {
      if (node->is<Global>() && names.contains(node->as<Global>().name))
        return makeGlobal(names[node->as<Global>().name]);
      Expr copy = node->untypedCopy({node->children().begin(), node->children().end()}, {});
      copy->setType(before->type());
      return copy;
    };
    for (const GlobalDef& global : other.globals())
      module_.define(names[global.name], rewrite(global.function, detach));
    module_ = typed(module_);
  }

  Module& module_;
  const Config& config_;
  std::map<std::string, std::map<Symbol, Symbol>> imported_;
};

std::string whyMeaningless(const Call& call) {
  if (call.op->unknown) return strFormat("it uses the unknown operator `{}`", call.op->name);
  for (size_t i = 0;
       call.op->name.starts_with("qnn.") && i < std::min(call.op->args.size(), call.args().size()); ++i) {
    const std::string_view name = call.op->args[i].name;
    if (!name.ends_with("scale") && !name.ends_with("scales")) continue;
    const Expr& arg = call.arg(i);
    for (const Expr& scale : arg->is<Tuple>() ? arg->children() : std::span(&arg, 1)) {
      for (const double value :
           constantValue(scale) ? constantValue(scale)->reals() : std::vector<double>()) {
        if (!(value > 0)) return strFormat("the `{}` of `{}` is {}", name, call.op->name, value);
      }
    }
  }
  return "";
}

void requireMeaning(const Function& function, const std::string& global) {
  for (const ExprNode* node : postOrder(function.body())) {
    const std::string reason = node->is<Call>() ? whyMeaningless(node->as<Call>()) : "";
    if (reason.empty()) continue;
    const std::string name = vendorName(function, global);
    throw ProgramError(
        {Diagnostic{.code = "cannot-compile",
                    .message = strFormat("{} has a meaning only to the compiler `{}`: {}",
                                         name.empty() ? "this function" : strFormat("`@{}`", name),
                                         compilerOf(function)->text(), reason),
                    .range = node->range(),
                    .help = "bind the function in baton.toml to one that computes it"}});
  }
}

}  // namespace

Module applyBindings(Module module, const Config& config) {
  if (config.operatorBindings.empty() && config.compilerBindings.empty()) return module;
  Binder binder(module, config);
  std::vector<std::pair<Symbol, Expr>> bound;
  for (const GlobalDef& global : std::vector(module.globals())) {
    const auto step = [&](const Expr& before, const Expr& node) {
      return binder.bindNode(before, node, global);
    };
    bound.emplace_back(global.name, rewrite(global.function, step));
  }
  for (const auto& [name, function] : bound) module.define(name, function);
  return typed(module);
}

Module openVendorFunctions(Module module) {
  bool changed = false;
  for (const GlobalDef& global : std::vector(module.globals())) {
    module.define(global.name, rewrite(global.function, [&](const Expr& before, const Expr& node) {
                    if (!compilerOf(*node)) return node;
                    const Function& function = node->as<Function>();
                    requireMeaning(function, before == global.function ? global.name.str() : "");
                    changed = true;
                    return withBodyAndAttrs(function, function.body(),
                                            function.attrs.without("Compiler").without("Extern"));
                  }));
  }
  return changed ? typed(module) : module;
}

}  // namespace baton
