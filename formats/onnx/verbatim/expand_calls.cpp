#include "formats/onnx/verbatim/expand_calls.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"
#include "formats/onnx/expand/graph.h"
#include "formats/onnx/verbatim/graph_reader.h"
#include "formats/onnx/verbatim/operators.h"
#include "formats/onnx/verbatim/stand_ins.h"
#include "project/results.h"

namespace baton::onnx {
namespace {

bool isLocalFunction(const GlobalDef& global) {
  return global.function->attrs.find(kFunctionDomain) != nullptr;
}

bool isOnnxCall(const ExprNode& node, const Module& module) {
  return (node.is<Call>() && isExpanded(*node.as<Call>().op)) || localFunctionOf(node, module);
}

/// Whether the body is a graph: it has no effects, closures or control flow but ONNX's own.
bool isGraph(std::span<const ExprNode* const> nodes, const Module& module) {
  const auto isFunction = [](const Expr& child) { return child->is<BaseFunction>() || child->is<Global>(); };
  return std::ranges::all_of(nodes, [&](const ExprNode* node) {
    if (isOnnxCall(*node, module) || node->is<Function>() || node->is<Global>() || node->is<Constant>())
      return true;
    if (node->is<Var>()) return true;
    const bool isPure = node->is<Call>() ? !node->as<Call>().op->stateful || isDialectCall(*node)
                                         : node->is<Let>() || node->is<Tuple>() || node->is<Projection>();
    const bool isChecked =
        node->is<Let>() && node->as<Let>().var().annotation && !node->as<Let>().var().annotation.isTensor();
    return isPure && !isChecked && std::ranges::none_of(node->children(), isFunction);
  });
}

/// An expansion reads sizes from its own inputs, so it can use only the names that are a whole extent there.
class ReadableExtents {
 public:
  explicit ReadableExtents(const Graph& graph) {
    for (const Port& input : graph.inputs) {
      forEachOpenExtent(input.source->type(), [&](Extent extent) {
        if (extent.isName()) names_.insert(extent);
      });
    }
  }

  /// A formula in other names gets a name of its own, by which equal ones are still seen to be equal.
  Type readable(Type type) {
    return mapOpenExtents(type, [&](Extent extent) {
      if (extent.isUnknown() || isReadable(extent)) return extent;
      const auto [entry, isNew] = aliases_.try_emplace(extent.dim());
      for (bool isTaken = isNew; isTaken; isTaken = names_.contains(entry->second))
        entry->second = Extent::named(strFormat("size_{}", ++aliasCount_));
      return entry->second;
    });
  }

  /// The elements of a shape that is made of readable extents; else null.
  const FollowedValue* readableValueOf(const Expr& value) const {
    const bool isShape = isSmallTensor(value->type()) && value->type().dtype() == kInt64;
    const std::optional<std::vector<Extent>> elements = isShape ? followedExtents(value) : std::nullopt;
    const auto isKnown = [&](Extent element) {
      return !element.isUnknown() && !element.hasFreshName() && isReadable(element);
    };
    return elements && std::ranges::all_of(*elements, isKnown) ? followedValue(value) : nullptr;
  }

 private:
  bool isReadable(Extent extent) const {
    bool knowsAll = true;
    forEachName(extent, [&](Extent name) { knowsAll = knowsAll && names_.contains(name); });
    return knowsAll;
  }

  ExtentSet names_;
  std::map<int64_t, Extent> aliases_;
  int aliasCount_ = 0;
};

class Expander {
 public:
  explicit Expander(Module& module, Bindings bindings = Bindings::Computed)
      : module_(module),
        bindings_(bindings),
        opsets_(opsetsOf(module)),
        functions_(localFunctionsOf(module, Purpose::Expanding)) {}

  Expr expandBody(const Expr& body) {
    const std::vector<const ExprNode*> nodes = postOrder(body);
    if (std::ranges::none_of(nodes, [&](const ExprNode* node) { return isOnnxCall(*node, module_); }))
      return body;
    // Converters that see each other's results do better, as with products of dequantised values.
    if (isGraph(nodes, module_)) return convert(graphToExpand(body, module_), body->range());
    PointerSet graphs;
    for (const ExprNode* node : nodes) {
      for (const Expr& child : isOnnxCall(*node, module_) ? node->children() : std::span<const Expr>()) {
        if (child->is<Function>()) graphs.insert(child.get());
      }
    }
    const auto step = [&](const Expr& before, const Expr& rebuilt) {
      if (!isOnnxCall(*before, module_)) return rebuilt;
      PointerMap<Expr> arguments;
      for (size_t i = 0; i < before->children().size(); ++i)
        arguments[before->children()[i].get()] = rebuilt->children()[i];
      return convert(graphOfCall(*before, module_), before->range(), arguments);
    };
    return rewrite(body, step, [&](const ExprNode& node) { return !graphs.contains(&node); });
  }

  /// `replaced` has what the sources of the graph's inputs have become, if they have changed.
  Expr convert(const Graph& graph, SourceRange range, const PointerMap<Expr>& replaced = {}) {
    ProgramBuilder builder(&module_);
    PointerMap<Expr> sources;
    try {
      Values bound;
      const Values outputs = convertGraph(builder, graph, {opsets_, functions_},
                                          declareInputs(builder, graph, replaced, sources),
                                          {.bindings = bindings_ == Bindings::All ? &bound : nullptr});
      Value result = outputs.size() == 1 ? outputs[0] : builder.tuple(outputs);
      if (!bound.empty())
        result = builder.adopt(builder.expr(builder.tuple({result, builder.tuple(bound)}))).field(0);
      const Expr body = builder.finishWithin(module_, result);
      return substitute(body, sources);
    } catch (const Obstructed& obstructed) {
      Diagnostics diagnostics;
      for (const Obstacle& obstacle : obstructed.obstacles)
        diagnostics.push_back(diagnosticOf(obstacle, range));
      refuse(std::move(diagnostics));
    } catch (const Refusal& refusal) {
      refuse({{.code = "cannot-compile", .message = refusal.what(), .range = range}});
    }
  }

 private:
  static std::map<std::string, Value> declareInputs(ProgramBuilder& builder, const Graph& graph,
                                                    const PointerMap<Expr>& replaced,
                                                    PointerMap<Expr>& sources) {
    ReadableExtents extents(graph);
    std::map<std::string, Value> inputs;
    for (const Port& input : graph.inputs) {
      const Expr& source = input.source;
      const std::optional<Tensor> known =
          constantValue(source) ? std::optional(*constantValue(source)) : followedConstant(source);
      if (known) {
        inputs[input.name] = builder.constant(*known);
        continue;
      }
      if (source->type().contains(TypeKind::Unknown))
        throw ProgramError("cannot-compile", strFormat("`{}` has no type, which running needs", input.name),
                           source->range());
      const FollowedValue* followed = extents.readableValueOf(source);
      const Value value = inputs[input.name] =
          standInFor(builder, input.name, extents.readable(source->type()), followed);
      if (value.data().elements) continue;
      sources[builder.expr(value).get()] =
          replaced.contains(source.get()) ? replaced.get(source.get()) : source;
    }
    return inputs;
  }

  Diagnostic diagnosticOf(const Obstacle& obstacle, SourceRange otherwise) const {
    const Expr& call = obstacle.node->source;
    const std::string name =
        obstacle.node->op.empty() ? "" : strFormat("`{}{}`: ", kDialectPrefix, obstacle.node->op);
    return {.code = std::string(obstacle.isUnsupported ? "cannot-compile" : faultCode(obstacle.error.fault)),
            .message = name + obstacle.error.message,
            .range = call && module_.source ? module_.source->headRange(*call) : otherwise};
  }

  [[noreturn]] void refuse(Diagnostics diagnostics) const {
    nameNodes(module_, diagnostics);
    throw ProgramError(std::move(diagnostics), module_.source ? module_.source->file() : nullptr);
  }

  Module& module_;
  Bindings bindings_;
  Opsets opsets_;
  Model::Functions functions_;
};

/// The attributes of the expanded function: the names of a model's outputs, and nothing else of the file.
Attrs attrsAfterExpanding(const Function& function) {
  if (!function.attrs.find(kOpsets)) return function.attrs;
  std::vector<AttrValue> names;
  for (std::string& name : resultNamesOf(function)) names.emplace_back(std::move(name));
  return {{kResultNames, AttrValue::list(std::move(names))}};
}

}  // namespace

bool hasOnnxCalls(const Module& module) {
  return std::ranges::any_of(module.globals(), [&](const GlobalDef& global) {
    return global.function->attrs.find(kOpsets) ||
           std::ranges::any_of(postOrder(global.function),
                               [&](const ExprNode* node) { return isOnnxCall(*node, module); });
  });
}

Module expandOnnx(const Module& module, Bindings bindings) {
  if (!hasOnnxCalls(module)) return module;
  Module expanded = module;
  Expander expander(expanded, bindings);
  std::vector<GlobalDef> changed;
  for (const GlobalDef& global : module.globals()) {
    const Function* function = global.function->tryAs<Function>();
    if (!function || isLocalFunction(global)) continue;
    const Expr body = expander.expandBody(function->body());
    const Attrs attrs = attrsAfterExpanding(*function);
    if (body == function->body() && attrs == function->attrs) continue;
    changed.push_back({global.name, makeFunction({function->params().begin(), function->params().end()}, body,
                                                 function->resultAnnotation, function->typeParams, attrs,
                                                 function->range())});
  }
  for (const GlobalDef& global : changed) expanded.define(global.name, global.function);
  expanded.removeGlobalsIf(isLocalFunction);
  return typed(expanded);
}

Pass expandOnnxPass() {
  return modulePass({"ExpandOnnx", 0, {}, "Replaces `onnx.` calls by Relay's operators."},
                    [](const Module& module, PassContext&) { return expandOnnx(module); });
}

Expr expandCall(const ExprNode& call, Module& module) {
  return Expander(module).convert(graphOfCall(call, module), call.range());
}

}  // namespace baton::onnx
