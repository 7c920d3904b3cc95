// Checking at run time what a program declares about extents.
#include "core/ir/extent_bindings.h"
#include "core/ir/extent_text.h"
#include "core/loop/symbolic_extents.h"
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

using DeclaredShape = std::vector<Extent>;

std::vector<DeclaredShape> declaredShapes(OpContext& ctx) {
  const std::vector<TensorInfo> tensors = ctx.tensors(0);
  const std::span<const AttrValue> shapes = ctx.attr("shapes").items();
  for (const char* attr : {"shapes", "subjects"}) {
    ctx.require(ctx.attr(attr).items().size() == tensors.size(), Fault::InvalidAttribute,
                onAttr(attr).with(0), "`{}` must have one entry for each of the {} tensors", attr,
                tensors.size());
  }
  std::vector<DeclaredShape> declared(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    for (const AttrValue& text : shapes[i].items()) {
      const std::optional<Extent> extent = parseExtent(text.text());
      if (!extent)
        ctx.fail(Fault::InvalidAttribute, onAttr("shapes"), "`{}` is not an extent in quotes", text);
      declared[i].push_back(*extent);
    }
    ctx.require(declared[i].size() == tensors[i].shape.size(), Fault::RankMismatch,
                onArg(0, static_cast<int>(i)), "field {} has shape {}, but is declared with rank {}", i,
                shapeText(tensors[i].shape), declared[i].size());
  }
  return declared;
}

void relateCheck(OpContext& ctx) {
  declaredShapes(ctx);
  ctx.result({{}, kBool});
}

/// Works out the names in the declared shapes from the tensors' extents, and then checks every extent.
class DeclarationCheck {
 public:
  explicit DeclarationCheck(Lowering& k) : k_(k), tensors_(k.args(0)), declared_(declaredShapes(k)) {
    std::vector<ExtentMatch> matches;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      for (size_t axis = 0; axis < declared_[i].size(); ++axis) {
        const Extent standIn = Extent::anonymous(std::ssize(matches));
        actual_[standIn] = tensors_[i].shape()[axis];
        matches.push_back({declared_[i][axis], standIn});
      }
    }
    bindings_.learn(matches);
  }

  void emit() {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      for (size_t axis = 0; axis < declared_[i].size(); ++axis) checkExtent(i, axis);
    }
  }

 private:
  Scalar valueOf(Extent pattern) const {
    return loop::computeExtent(bindings_.valueOf(pattern),
                               [&](Extent standIn) { return actual_.at(standIn); });
  }

  /// Whether each part of the pattern that was solved for has a value that it can have.
  Scalar isSolvable(Extent pattern) const {
    Scalar solvable = true;
    for (const Extent operand : pattern.operands()) solvable = solvable && isSolvable(operand);
    if (std::find(bindings_.solved().begin(), bindings_.solved().end(), pattern) == bindings_.solved().end())
      return solvable;
    return solvable && valueOf(pattern) >= pattern.range().low && valueOf(pattern) <= pattern.range().high;
  }

  void checkExtent(size_t tensor, size_t axis) {
    const Extent pattern = declared_[tensor][axis];
    if (pattern.isUnknown()) return;
    const Index& shape = tensors_[tensor].shape();
    const std::string& subject = k_.attr("subjects").items()[tensor].text();
    const std::string declared = join(declared_[tensor]);
    const Scalar wanted = valueOf(pattern), fits = wanted == shape[axis];
    const Scalar solvable = isSolvable(pattern);
    if (pattern.isConstant()) {
      return k_.evaluate(k_.checked(fits, true, "{} has shape {}, but is declared as ({})", subject,
                                    shapeText(shape), declared));
    }
    if (!solvable.is(1)) {
      k_.evaluate(k_.checked(solvable && fits, true,
                             "{} has shape {}, but is declared as ({}), and `{}` cannot be {}", subject,
                             shapeText(shape), declared, pattern, shape[axis]));
      return;
    }
    k_.evaluate(k_.checked(fits, true, "{} has shape {}, but is declared as ({}), and `{}` is {}", subject,
                           shapeText(shape), declared, pattern, wanted));
  }

  Lowering& k_;
  std::vector<Buffer> tensors_;
  std::vector<DeclaredShape> declared_;
  ExtentBindings bindings_;
  /// The tensors' extents, by the anonymous names that stand for them.
  std::unordered_map<Extent, Scalar> actual_;
};

void lowerCheck(Lowering& k) {
  DeclarationCheck(k).emit();
  k.define([](const Index& /*at*/) { return Scalar(true); });
}

}  // namespace

void add_check_extents_ops(OperatorSet& operators) {
  operators.add({
      .name = "check_extents",
      .doc = "Gives `True` if tensors have the declared shapes, and is an error at run time if not. The "
             "compiler "
             "adds it wherever a declared type is not proved. TVM lacks it.",
      .args = {{"data", "Tuple of tensors, of which only the shapes are used."}},
      .attrs = {{"shapes", AttrKind::Any, kRequired,
                 "For each tensor, a list of its extents in quotes. A name has one value throughout."},
                {"subjects", AttrKind::Any, kRequired, "For each tensor, what an error calls it."}},
      .relate = relateCheck,
      .lower = lowerCheck,
      .stateful = true,
  });
}

}  // namespace baton::ops
