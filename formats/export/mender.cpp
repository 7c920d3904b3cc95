#include "formats/export/mender.h"

#include <algorithm>

#include "core/ir/source_info.h"
#include "core/passes/rewrite/calls.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"
#include "formats/export/baked_sizes.h"
#include "formats/export/sample_gathers.h"

namespace baton {
namespace {

std::string nameOf(const ExprNode& node) {
  return node.is<Call>() ? strFormat("`{}`", node.as<Call>().op->name) : node.is<If>() ? "this `if`" : "this";
}

bool haveOtherValues(const Expr& old, const Expr& now) {
  return old != now && isSmallTensor(now->type()) && followedValue(old) != followedValue(now);
}

/// The axis for which a reshape has -1, or else -1.
int inferredAxisOf(const Call& view) {
  const std::optional<Tensor> given = view.args().size() > 1 ? followedConstant(view.arg(1)) : std::nullopt;
  const Shape codes = given                         ? given->integers()
                      : view.attrs.find("newshape") ? view.read().integers("newshape")
                                                    : Shape();
  const auto found = std::ranges::find(codes, -1);
  return found == codes.end() || std::ssize(codes) != view.type().rank()
             ? -1
             : static_cast<int>(found - codes.begin());
}

bool isSameAlong(const Tensor& value, int axis) {
  const Tensor first = value.sliced(axis, 0, 1);
  return first.broadcastTo(value.shape()).sameContents(value);
}

ShapeWriter writerFor(const Mender::Site& site, const Expr& holder = {}) {
  Exprs witnesses(site.parameters.begin(), site.parameters.end());
  witnesses.insert(witnesses.end(), site.children.begin(), site.children.end());
  if (holder) witnesses.push_back(holder);
  return {std::move(witnesses), isDialectCall(site.old)};
}

}  // namespace

void Mender::observe(Type old, Type now) {
  if (old.isTensor() && now.isTensor()) shapes_.observe(old.shape(), now.shape());
}

const SampleLayout* Mender::layoutOf(const ExprNode& node) const {
  const auto* entry = layouts_.find(&node);
  return entry ? &entry->second : nullptr;
}

Expr Mender::tryTyped(const Expr& node) const {
  try {
    return typed(node, &module_);
  } catch (const ProgramError&) {
    return {};
  }
}

Expr Mender::mend(const Site& site) {
  const Expr asWritten = site.old.withChildren(site.children);
  const Call* call = site.old.tryAs<Call>();
  if (call && call->type().isTensor()) {
    if (const Expr mended = mendSizes(site, *call, asWritten)) return checked(site, mended);
  }
  if (asWritten.get() == &site.old) return asWritten;
  if (!call || !batch_) return checked(site, asWritten);
  if (const Expr mended = withStateRepeated(site, *call)) return checked(site, mended);
  try {
    return checked(site, asWritten);
  } catch (const ProgramError&) {
    if (Expr mended = withOperandsRepeated(site, *call)) return mended;
    const SampleLayout* layout = site.children.empty() ? nullptr : layoutOf(*site.children[0]);
    const bool hasOneSample = layout && layout->front().isAlong() && batch_->oldSize == 1;
    if (const Expr mended = hasOneSample ? gatherInEachSample(*call, site.children, layout->front(),
                                                              batch_->name, writerFor(site), module_)
                                         : Expr())
      return checked(site, mended);
    throw;
  }
}

/// Types the node, and with a batch follows the samples through it.
Expr Mender::checked(const Site& site, const Expr& node) {
  const SourceRange range = module_.source ? module_.source->headRange(site.old) : site.old.range();
  const auto refuse = [&](std::string message, std::string help) {
    Diagnostics found{
        {.code = "cannot-export", .message = std::move(message), .range = range, .help = std::move(help)}};
    nameNodes(module_, found);
    throw ProgramError(std::move(found));
  };
  Expr result;
  try {
    result = typed(node, &module_);
  } catch (const ProgramError& error) {
    Diagnostic first = error.diagnostics.front();
    first.message.insert(0, "at the new sizes, ");
    first.range = first.range.known() ? first.range : range;
    first.help =
        "a weight or a constant has the old size built in; replace it, or cut the program with `--to`";
    first.fixes.clear();
    throw ProgramError({std::move(first)});
  }
  const Call* call = node->tryAs<Call>();
  if (result->type().contains(TypeKind::Unknown) > site.old.type().contains(TypeKind::Unknown) ||
      (call && call->op->unknown))
    refuse(strFormat("Baton cannot tell what {} gives at the new sizes", nameOf(site.old)),
           "declare the operator in baton.toml");
  observe(site.old.type(), result->type());
  if (!batch_) return result;
  try {
    setLayout(result, traceSamples(*result, batch_->name, module_, [&](const ExprNode& used) {
                static const SampleLayout kNoSamples(1);
                const bool isNew = !layoutOf(used) && &used != result.get() &&
                                   std::ranges::count(site.children, &used, &Expr::get) > 0;
                return isNew && used.type().isTensor() ? &kNoSamples : layoutOf(used);
              }));
  } catch (const Mixing& mixing) {
    refuse(
        strFormat("the samples of a batch may not stay independent: {} {}", nameOf(site.old), mixing.reason),
        "cut the program before this with `--to`, or rewrite it for a batch");
  }
  return result;
}

/// Null if the call holds no sizes, or is right as it is.
Expr Mender::mendSizes(const Site& site, const Call& call, const Expr& untyped) {
  const Exprs& args = site.children;
  if (call.op->name == "evaluate_extents" && untyped.get() != &call) {
    const std::optional<Tensor> value = followedConstant(typed(untyped, &module_));
    return value ? makeConstant(*value) : Expr();
  }
  if (!isView(call) && !isBroadcast(call) && !isResizeToSize(call))
    return untyped.get() != &call && !args.empty() && args[0]->type().isTensor() ? withOpenEnds(call, args)
                                                                                 : Expr();
  if (untyped.get() == &call && !isBroadcast(call)) return {};

  const Expr asWritten = tryTyped(untyped);
  const bool followsSizes =
      !std::ranges::equal(call.args().subspan(isFill(call) ? 0 : 1),
                          std::span(args).subspan(isFill(call) ? 0 : 1), std::not_fn(haveOtherValues));
  // An earlier step has written a formula, which has now come to numbers.
  const bool wasFormula =
      !call.args().empty() && asCallOf(call.args().back(), "evaluate_extents") && args.back()->is<Constant>();
  if (wasFormula && asWritten && !isDialectCall(call))
    return writerFor(site).withShape(call, args, asWritten->type().shape());
  if (followsSizes && asWritten && !(batch_ && isView(call)) && !(batch_ && isResizeToSize(call))) return {};

  const Shape &old = call.type().shape(), oldData = isFill(call) ? Shape() : call.arg(0)->type().shape(),
              data = isFill(call) ? Shape() : args[0]->type().shape();
  if (isFill(call) || oldData.size() == data.size()) {
    Factors factors;
    const std::vector<Shape> shapes = isView(call)        ? shapesOfView(site, call, asWritten, factors)
                                      : isBroadcast(call) ? shapes_.ofBroadcast(oldData, data, old)
                                                          : shapes_.ofResize(oldData, data, old);
    if (shapes.empty()) return {};
    const Shape& shape = shapes[site.choose(shapes.size())];
    if (isView(call) && !batch_) shapes_.noteReshape(factors, old, shape);
    if (std::ranges::count(shape, kAnyDim) == 0 && !(asWritten && asWritten->type().shape() == shape))
      return writerFor(site).withShape(call, args, shape);
  }
  return {};
}

std::vector<Shape> Mender::shapesOfView(const Site& site, const Call& call, const Expr& asWritten,
                                        Factors& factors) const {
  const Shape &old = call.arg(0)->type().shape(), &now = site.children[0]->type().shape();
  factors = shapes_.factorsOf(old, now);
  const SampleLayout* layout = layoutOf(*site.children[0]);
  if (layout && layout->front().isAlong()) {
    const auto [kind, axis, inner] = layout->front();
    const Extent outer = exactlyDivided(factors[axis].old, inner * batch_->oldSize);
    factors[axis] = {inner, inner};
    factors.insert(factors.begin() + axis, {{outer, outer}, {batch_->oldSize, batch_->name}});
  }
  // An extent that was open is in no shape as a number.
  const auto isRenamed = [](const Factor& factor) { return factor.old != factor.now && !factor.changes(); };
  if (std::ranges::none_of(factors, &Factor::changes) || std::ranges::any_of(factors, isRenamed)) return {};
  return NewShapes::ofReshape(factors, call.type().shape(), asWritten ? &asWritten->type().shape() : nullptr,
                              inferredAxisOf(call));
}

/// The operand, which is the same for every sample, with `axis` as long as that of `holder`. Null if it
/// cannot be.
Expr Mender::repeated(const Site& site, const Expr& operand, int axis, const Expr& holder,
                      int holderAxis) const {
  Shape shape = operand->type().shape();
  const Extent extent = extentAt(holder->type(), holderAxis);
  const Extent old =
      substitute(extent, [&](Extent name) { return name == batch_->name ? batch_->oldSize : name; });
  if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != old.dim()) return {};
  Expr one = operand;
  if (shape[axis] != 1) {
    const auto weight = operand->is<Var>() ? weights_.find(operand->as<Var>().name) : weights_.end();
    const std::optional<Tensor> value = weight != weights_.end() ? weight->second
                                        : constantValue(operand) ? *constantValue(operand)
                                                                 : followedConstant(operand);
    if (!value || !isSameAlong(*value, axis)) return {};
    one = makeConstant(value->sliced(axis, 0, 1));
  }
  shape[axis] = extent.dim();
  return writerFor(site, holder).broadcast(one, shape);
}

/// A recurrent node does not stretch its lengths or its initial state. Null if none is for the old batch.
Expr Mender::withStateRepeated(const Site& site, const Call& call) const {
  const int batchAxis = batchAxisOfRecurrent(call);
  if (batchAxis < 0) return {};
  constexpr size_t kLengths = 4, kCell = 6;
  Exprs args = site.children;
  for (size_t i = kLengths; i <= kCell && i < args.size(); ++i) {
    if (!args[i]->type().isTensor() || extentAt(args[0]->type(), batchAxis).isConstant()) continue;
    if (const Expr longer = repeated(site, args[i], i == kLengths ? 0 : batchAxis, args[0], batchAxis))
      args[i] = longer;
  }
  return args == site.children ? Expr() : remake(call, std::move(args));
}

/// A class token or an initial state was made for one sample, and is now needed for each. Null if that is not
/// it.
Expr Mender::withOperandsRepeated(const Site& site, const Call& call) {
  const bool isJoin = site.children.size() == 1 && site.children[0]->is<Tuple>();
  const std::span<const Expr> operands = isJoin ? site.children[0]->children() : site.children;
  const auto holdsSamples = [&](const Expr& operand) {
    return operand->type().isTensor() && layoutOf(*operand) && layoutOf(*operand)->front().isAlong();
  };
  const auto holder = std::ranges::find_if(operands, holdsSamples);
  if (holder == operands.end()) return {};
  const int holderAxis = layoutOf(**holder)->front().axis;
  const auto attempt = [&](FunctionRef<int(const Expr&, size_t)> axisOf) -> Expr {
    Exprs mended(operands.begin(), operands.end());
    for (size_t i = 0; i < mended.size(); ++i) {
      const bool isShared = mended[i]->type().isTensor() && !holdsSamples(mended[i]);
      if (const Expr longer =
              isShared ? repeated(site, mended[i], axisOf(mended[i], i), *holder, holderAxis) : Expr())
        mended[i] = longer;
    }
    if (std::ranges::equal(mended, operands)) return {};
    try {
      return checked(site, remake(call, isJoin ? Exprs{makeTuple(mended)} : mended));
    } catch (const ProgramError&) {
      return {};
    }
  };
  const int fromEnd = (*holder)->type().rank() - holderAxis;
  Expr mended = attempt([&](const Expr& /*operand*/, size_t /*position*/) { return holderAxis; });
  if (!mended)
    mended =
        attempt([&](const Expr& operand, size_t /*position*/) { return operand->type().rank() - fromEnd; });
  for (size_t only = 0; only < operands.size() && !isJoin; ++only) {
    for (int axis = 0; !mended && operands[only]->type().isTensor() && axis < operands[only]->type().rank();
         ++axis)
      mended =
          attempt([&](const Expr& /*operand*/, size_t position) { return position == only ? axis : -1; });
  }
  return mended;
}

}  // namespace baton
