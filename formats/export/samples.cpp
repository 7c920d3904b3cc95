#include "formats/export/samples.h"

#include <algorithm>

#include "core/analysis/calls.h"
#include "core/ir/extent_proofs.h"
#include "core/ir/scopes.h"
#include "core/ir/traverse.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"
#include "formats/export/baked_sizes.h"
#include "formats/onnx/verbatim/expand_calls.h"

namespace baton {
namespace {

using Kind = Samples::Kind;

bool has(const SampleLayout& layout, Kind kind) {
  return std::ranges::count(layout, kind, &Samples::kind) > 0;
}

SampleLayout nowhere(Type type) { return SampleLayout(flattenTuple(type).size()); }

/// For a value that is one of two. A tensor without samples is the same for all of them.
SampleLayout joined(SampleLayout a, const SampleLayout& b) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].kind == Kind::None) a[i] = b.at(i);
    if (b.at(i).kind != Kind::None && a[i] != b[i])
      throw Mixing{"has the samples on different axes in its branches or rounds"};
  }
  return a;
}

/// A `Resize` is given the number of samples among its sizes, but leaves an axis alone that keeps its extent.
bool resizesOtherAxes(const ExprNode& node, const SampleLayout& args) {
  const Call* call = asCallOf(&node, "onnx.Resize");
  if (!call || !isResizeToSize(*call) || !args[0].isAlong()) return false;
  const AttrValue* mapping = call->attrs.find("coordinate_transformation_mode");
  return !(mapping && mapping->text().starts_with("tf_")) &&
         extentAt(call->type(), args[0].axis) == extentAt(call->arg(0)->type(), args[0].axis);
}

class Tracer {
 public:
  Tracer(Extent batch, Module module, FunctionRef<const SampleLayout*(const ExprNode&)> known)
      : batch_(batch), counts_{batch}, module_(std::move(module)), known_(known) {}

  SampleLayout walk(const Expr& root, PointerMap<SampleLayout> layouts = {}) {
    const auto isNew = [&](const ExprNode& node) {
      return !layouts.contains(&node) && (&node == root.get() || !known_(node)) && !node.is<Function>();
    };
    const std::vector<const ExprNode*> nodes = postOrder(root, isNew);
    PointerMap<const ExprNode*> values;
    for (const ExprNode* node : nodes) {
      if (node->is<Let>()) values[&node->as<Let>().var()] = node->as<Let>().value().get();
    }
    const auto layoutOf = [&](const ExprNode& use) -> SampleLayout {
      const ExprNode* node = &use;
      while (values.contains(node)) node = values.get(node);
      const SampleLayout* layout = layouts.contains(node) ? layouts.find(node) : known_(*node);
      return layout ? *layout : nowhere(node->type());
    };
    for (const ExprNode* node : nodes) {
      if (isAtom(*node) || !isNew(*node)) continue;
      std::vector<SampleLayout> children;
      for (const Expr& child : node->children()) children.push_back(layoutOf(*child));
      SampleLayout layout = step(*node, children, layoutOf);
      layouts[node] = std::move(layout);
    }
    return layoutOf(*root);
  }

 private:
  SampleLayout step(const ExprNode& node, const std::vector<SampleLayout>& children,
                    FunctionRef<SampleLayout(const ExprNode&)> layoutOf) {
    SampleLayout all;
    for (const SampleLayout& child : children) all.insert(all.end(), child.begin(), child.end());
    if (node.is<Tuple>()) return all;
    if (node.is<Let>()) return children.back();
    if (const auto* projection = node.tryAs<Projection>()) {
      size_t first = 0;
      for (int64_t i = 0; i < projection->index; ++i)
        first += nowhere(projection->tuple()->type().parts().at(i)).size();
      const std::span<const Samples> field = std::span(all).subspan(first, nowhere(node.type()).size());
      return {field.begin(), field.end()};
    }
    if (node.is<If>()) {
      if (children[0][0].kind != Kind::None) throw Mixing{"takes one branch for the whole batch"};
      return joined(children[1], children[2]);
    }
    if (node.type().contains(TypeKind::Unknown)) throw Mixing{"has a result whose type is not known"};
    if (isView(node)) return {traceView(node.children()[0]->type(), children[0].at(0), node)};
    if (batchAxisOfRecurrent(node) >= 0 && children[0].at(0).isAlong()) return traceRecurrent(node, all);
    if (resizesOtherAxes(node, all)) return {all[0]};
    if (isDialectCall(node) || localFunctionOf(node, module_)) return traceExpanded(node, layoutOf);
    if (node.is<Call>()) return traceCall(node.as<Call>(), all);
    const Expr callee = node.is<Apply>() ? node.as<Apply>().callee() : Expr();
    const Function* function =
        callee && callee->is<Global>() ? module_.findFunction(callee->as<Global>().name) : nullptr;
    if (function) return traceFunction(*function, {children.begin() + 1, children.end()});
    if (has(all, Kind::Along) || has(all, Kind::Counted))
      throw Mixing{"passes them where Baton cannot follow"};
    return nowhere(node.type());
  }

  /// Its expansion is a loop whose axes are not all known, but by definition it keeps its batch apart.
  static SampleLayout traceRecurrent(const ExprNode& node, const SampleLayout& args) {
    const int axis = batchAxisOfRecurrent(node);
    if (args[0].axis != axis || args.at(1).isAlong() || args.at(2).isAlong())
      throw Mixing{"steps along the axis that holds them"};
    SampleLayout results(nowhere(node.type()).size(), args[0]);
    // The first output has the directions before the batch.
    results[0].axis = 2 * axis;
    return results;
  }

  SampleLayout traceExpanded(const ExprNode& call, FunctionRef<SampleLayout(const ExprNode&)> layoutOf) {
    if (call.is<Call>() && !isExpanded(*call.as<Call>().op))
      throw Mixing{"has no computation that Baton knows"};
    PointerMap<SampleLayout> inputs;
    for (const Expr& child : call.children()) {
      if (!child->is<Function>()) inputs[child.get()] = layoutOf(*child);
    }
    Expr body;
    try {
      body = onnx::expandCall(call, module_);
      module_ = typed(module_);
      body = typed(body, &module_);
    } catch (const ProgramError& error) {
      throw Mixing{strFormat("cannot be looked into: {}", error.what())};
    }
    return walk(held_.emplace_back(body), std::move(inputs));
  }

  /// A recursive call is taken to give what has been found so far, until that no longer changes.
  SampleLayout traceFunction(const Function& function, const std::vector<SampleLayout>& args) {
    if (Activation* outer = active_.find(&function); outer && outer->isOpen) {
      for (size_t i = 0; i < args.size(); ++i) outer->args[i] = joined(outer->args[i], args[i]);
      return outer->result;
    }
    active_[&function] = {args, nowhere(function.type().result()), true};
    for (Activation before; before != active_.get(&function);) {
      before = active_.get(&function);
      PointerMap<SampleLayout> params;
      for (size_t i = 0; i < args.size(); ++i) {
        params[&function.param(i)] = before.args[i];
        const std::vector<Type> types = flattenTuple(function.param(i).type());
        for (size_t j = 0; j < types.size(); ++j) {
          const Samples& samples = before.args[i].at(j);
          if (samples.isAlong() && extentAt(types[j], samples.axis).isName())
            counts_.insert(extentAt(types[j], samples.axis));
        }
      }
      const SampleLayout result = joined(before.result, walk(function.body(), std::move(params)));
      active_[&function].result = result;
    }
    active_[&function].isOpen = false;
    return active_.get(&function).result;
  }

  /// The name in an extent that stands for the batch, or within a function for a multiple of it; else
  /// unknown.
  Extent countIn(Extent extent) const {
    Extent found = Extent::unknown();
    forEachName(extent, [&](Extent name) { found = counts_.contains(name) ? name : found; });
    return found;
  }

  /// The elements keep their order, so the samples lie as far apart as before.
  Samples traceView(Type from, const Samples& samples, const ExprNode& view) const {
    if (!samples.isAlong()) return samples.kind == Kind::Counted ? counted(view) : samples;
    const Type to = view.type();
    const Extent own = extentAt(from, samples.axis),
                 distance = samples.inner * strideOf(from.shape(), samples.axis);
    for (int axis = 0; axis < to.rank(); ++axis) {
      const Extent extent = extentAt(to, axis), inner = exactlyDivided(distance, strideOf(to.shape(), axis));
      if (inner.isUnknown() || countIn(extent).isUnknown()) continue;
      if ((extent == own && inner == samples.inner) || !exactlyDivided(extent, inner * batch_).isUnknown())
        return {Kind::Along, axis, inner};
    }
    throw Mixing{"spreads them over several axes"};
  }

  /// Arithmetic on a shape may leave the number of samples behind.
  Samples counted(const ExprNode& node) const {
    const std::optional<std::vector<Extent>> elements =
        node.type().isTensor() ? followedExtents(&node) : std::nullopt;
    const auto isFree = [&](Extent element) { return !element.isUnknown() && countIn(element).isUnknown(); };
    return elements && std::ranges::all_of(*elements, isFree) ? Samples() : Samples{Kind::Counted};
  }

  SampleLayout traceCall(const Call& call, const SampleLayout& args) const {
    const std::string_view name = call.op->name;
    if (call.op->identity) return args;
    if (isOneOf(name, {"shape_of", "ndarray_size", "evaluate_extents"}))
      return {has(args, Kind::Along) ? counted(call) : Samples()};
    if (name == "check_extents") return nowhere(call.type());
    Extent count = Extent::unknown();
    const auto note = [&](Extent extent) { count = countIn(extent).isUnknown() ? count : countIn(extent); };
    for (const Expr& arg : call.args()) forEachOpenExtent(arg->type(), note);
    forEachOpenExtent(call.type(), note);
    if (count.isUnknown() && has(args, Kind::Along))
      throw Mixing{"has them on an axis whose extent is not known"};
    if (count.isUnknown())
      return SampleLayout(nowhere(call.type()).size(), has(args, Kind::Counted) ? counted(call) : Samples());
    // The arguments after the first are how a `dyn.` operator is given shapes.
    const bool takesShapes = name.starts_with("dyn.") && (args[0].kind != Kind::Counted || args.size() == 1);
    if (has(args, Kind::Counted) && !takesShapes) throw Mixing{"computes with the number of samples"};
    return traceKernel(call, args, count);
  }

  struct Activation {
    std::vector<SampleLayout> args;
    SampleLayout result;
    bool isOpen = false;
    bool operator==(const Activation&) const = default;
  };

  Extent batch_;
  ExtentSet counts_;
  /// Expanding a node may add functions to it.
  Module module_;
  FunctionRef<const SampleLayout*(const ExprNode&)> known_;
  PointerMap<Activation> active_;
  /// Keeps the keys of the tables alive.
  Exprs held_;
};

}  // namespace

int batchAxisOfRecurrent(const ExprNode& node) {
  const Call* call = node.tryAs<Call>();
  if (!call || !isOneOf(call->op->name, {"onnx.RNN", "onnx.GRU", "onnx.LSTM"})) return -1;
  return call->attrs.find("layout") && call->read().integer("layout") != 0 ? 0 : 1;
}

bool mentions(Extent extent, Extent name) {
  bool found = false;
  forEachName(extent, [&](Extent other) { found = found || other == name; });
  return found;
}

Extent exactlyDivided(Extent a, Extent b) {
  if (a.isUnknown() || b.isUnknown()) return Extent::unknown();
  const Extent quotient = cancelledQuotient(a, b);
  return !quotient.isUnknown() && areEqual(quotient * b, a) ? quotient : Extent::unknown();
}

Extent strideOf(const Shape& shape, int axis) {
  Extent stride = 1;
  for (const int64_t dim : std::span(shape).subspan(axis + 1)) stride = stride * Extent::ofDim(dim);
  return stride;
}

SampleLayout traceSamples(const ExprNode& node, Extent batch, const Module& module,
                          FunctionRef<const SampleLayout*(const ExprNode&)> known) {
  return Tracer(batch, module, known).walk(&node);
}

}  // namespace baton
