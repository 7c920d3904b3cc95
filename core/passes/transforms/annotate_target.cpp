// MergeComposite and AnnotateTarget: saying which parts of a graph a vendor's compiler takes.
#include <algorithm>

#include "core/passes/manager/remarks.h"
#include "core/passes/rewrite/near_misses.h"
#include "core/passes/rewrite/outline.h"
#include "core/passes/rewrite/through_lets.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/compiler_regions.h"
#include "core/passes/transforms/rules.h"
#include "core/support/split.h"
#include "core/types/infer.h"

namespace baton::passes {
namespace {

/// A call of the operator that reads `previous`, if there is one, as its data or as either operand of a sum
/// or a product.
DFPattern linkOfChain(const std::string& name, const std::optional<DFPattern>& previous) {
  const OpDef* op = OperatorSet::builtin().find(name);
  if (!op) throw Error("MergeComposite: there is no operator named `{}`", name);
  std::vector<DFPattern> args;
  for (size_t i = 0; i < op->args.size(); ++i)
    args.push_back(i == 0 && previous ? *previous : pattern::wildcard());
  return pattern::isOp(name).withArgs(std::move(args));
}

std::vector<CompositePattern> parsePatterns(const std::string& text) {
  std::vector<CompositePattern> patterns;
  for (const std::string& entry : splitText(text, ',')) {
    const std::vector<std::string> sides = splitText(entry, '=');
    std::optional<DFPattern> chain;
    for (const std::string& link : splitText(sides.size() == 2 ? sides[1] : "", '+')) {
      const bool isOptional = chain && link.ends_with('?');
      const DFPattern longer = linkOfChain(link.substr(0, link.size() - isOptional), chain);
      chain = isOptional ? longer | *chain : longer;
    }
    if (!chain)
      throw Error("`{}` is not a pattern; write one such as `vendor.conv=nn.conv2d+nn.relu`", entry);
    patterns.push_back({sides[0], *chain});
  }
  return patterns;
}

OffloadTarget targetFromOptions(const PassContext& context) {
  const std::vector<std::string> names =
      splitText(context.option("relay.AnnotateTarget.operators").text(), ',');
  return {context.option("relay.AnnotateTarget.target").text(), [names](const Call& call) {
            return std::find(names.begin(), names.end(), call.op->name) != names.end();
          }};
}

class Annotator {
 public:
  Annotator(const std::vector<OffloadTarget>& targets, PassRemarks* remarks)
      : targets_(targets), remarks_(remarks) {}

  Expr run(const Function& function, const Module& module) {
    const CompilerRegions existing(function);
    GraphRewriter rewriter(&module);
    return rewriter.run(&function, [&](const Expr& node) {
      if (existing.isAnnotated(*rewriter.original())) return Expr();
      const std::string target = targetOf(node);
      if (target.empty()) {
        if (remarks_) remarkOnHost(module, *node);
        return Expr();
      }
      Exprs children(node->children().begin(), node->children().end());
      for (size_t i = node->is<Apply>() ? 1 : 0; i < children.size(); ++i)
        children[i] = entering(children[i], target);
      return annotation(kCompilerEnd, node->untypedCopy(std::move(children), node->range()), target);
    });
  }

 private:
  std::string targetOf(const Expr& node) const {
    if (const auto* projection = node->tryAs<Projection>()) {
      const Call* end = asCallOf(projection->tuple(), kCompilerEnd);
      return end ? end->read().text("compiler") : "";
    }
    const AttrValue* composite = compositeCalledBy(*node);
    const bool isCall = node->is<Call>() && !node->as<Call>().op->identity && isPureDataflow(*node);
    for (const OffloadTarget& target : targets_) {
      if (composite ? composite->text().starts_with(target.name + ".")
                    : isCall && target.supports && target.supports(node->as<Call>()))
        return target.name;
    }
    return "";
  }

  void remarkOnHost(const Module& module, const ExprNode& node) const {
    const AttrValue* composite = compositeCalledBy(node);
    if (composite) {
      remarks_->add(
          module, node,
          strFormat("`{}` stays on the host: its name must start with a target's and a dot, as in `{}.`",
                    composite->text(), targets_.front().name));
    } else if (node.is<Call>() && !node.as<Call>().op->identity) {
      remarks_->add(module, node,
                    strFormat("`{}` stays on the host: no target supports it", node.as<Call>().op->name));
    }
  }

  static const AttrValue* compositeCalledBy(const ExprNode& node) {
    const auto* callee = node.is<Apply>() ? node.as<Apply>().callee()->tryAs<Function>() : nullptr;
    return callee ? callee->attrs.find("Composite") : nullptr;
  }

  static Expr entering(const Expr& value, const std::string& target) {
    if (!value->is<Tuple>()) return annotation(kCompilerBegin, value, target);
    Exprs fields;
    for (const Expr& field : value->children()) fields.push_back(entering(field, target));
    return makeTuple(std::move(fields));
  }

  static Expr annotation(std::string_view name, const Expr& value, const std::string& target) {
    return makeCall(name, {value}, {{"compiler", target}});
  }

  const std::vector<OffloadTarget>& targets_;
  PassRemarks* remarks_;
};

Expr graphOf(const Expr& function, const Module& module, PassContext& context) {
  return typed(inGraphForm(function->as<Function>(), module, context.analyses), &module);
}

Expr mergeAll(const std::vector<CompositePattern>& patterns, const Function& function, const Module& module,
              PassContext& context) {
  Expr result = &function;
  for (const CompositePattern& entry : patterns)
    result = partitionByPattern(entry.pattern, result, {{"Composite", entry.name}}, entry.check);
  if (PassRemarks* remarks = PassRemarks::of(context)) {
    const Expr left = graphOf(typed(result, &module), module, context);
    for (const CompositePattern& entry : patterns) {
      for (const auto& [call, reason] : nearMisses(entry.pattern, left))
        remarks->add(module, *call,
                     strFormat("`{}` does not take this `{}`: {}", entry.name, call->op->name, reason));
    }
  }
  return result;
}

}  // namespace

Pass mergeComposite(std::vector<CompositePattern> patterns) {
  return graphPass(
      {"MergeComposite", 0, {}, "Wraps each match of a named pattern in a `Composite` function."},
      [given = std::move(patterns)](const Function& function, const Module& module, PassContext& context) {
        return mergeAll(
            given.empty() ? parsePatterns(context.option("relay.MergeComposite.patterns").text()) : given,
            function, module, context);
      });
}

Pass annotateTarget(std::vector<OffloadTarget> targets) {
  return graphPass(
      {"AnnotateTarget",
       0,
       {},
       "Puts `compiler_begin` and `compiler_end` round each call that a target supports."},
      [given = std::move(targets)](const Function& function, const Module& module, PassContext& context) {
        // A region ends at each `let`, and an imported model has one for each layer.
        const Expr graph = graphOf(&function, module, context);
        const Expr annotated = Annotator(given.empty() ? std::vector{targetFromOptions(context)} : given,
                                         PassRemarks::of(context))
                                   .run(graph->as<Function>(), module);
        return annotated == graph ? Expr(&function) : annotated;
      });
}

}  // namespace baton::passes
