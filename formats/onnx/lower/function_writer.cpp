#include "formats/onnx/lower/function_writer.h"

#include <algorithm>

#include "core/analysis/purity.h"
#include "core/ir/make.h"
#include "core/ir/scopes.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/passes/rewrite/bindings.h"
#include "core/types/dialect.h"
#include "formats/onnx/lower/calls.h"
#include "formats/onnx/lower/kernels.h"
#include "formats/onnx/lower/objects.h"
#include "formats/onnx/lower/tail_calls.h"
#include "formats/onnx/verbatim/operators.h"
#include "project/results.h"

namespace baton::onnx::lower {
namespace {

Type withoutNames(Type type) {
  return hideNames(type, [](Extent /*name*/) { return true; });
}

/// What is worked out once for each function, however often it is inlined.
struct Code {
  explicit Code(const Function& root) : scopes(&root), uses(countUses(postOrder(&root))) {
    const auto note = [&](const ExprNode& node, const EvalScope& user) {
      if (!isAtom(node) && &scopes.scopeOf(node) != &user) usedInInnerScopes.insert(&node);
    };
    if (scopes.all().size() <= 2) {
      for (const ExprNode* result : resultsOf(*root.body())) plainResults.insert(result);
    }
    for (const EvalScope& scope : scopes.all()) {
      note(*scope.result, scope);
      for (const EvalStep& step : scope.steps) {
        for (size_t i = 0; i < step.node->children().size(); ++i) {
          if (!opensScope(*step.node, i)) note(*step.node->children()[i], scope);
        }
      }
    }
  }

  Scopes scopes;
  PointerMap<uint32_t> uses;
  PointerSet usedInInnerScopes;
  /// The results of a function without inner scopes. Where it is inlined, the caller gives them their names.
  PointerSet plainResults;
};

}  // namespace

struct Frame {
  const Code* code;
  const Frame* outer = nullptr;
  /// The names in its types are not those of `@main`.
  bool hasOwnNames = false;
  PointerMap<Expr> values;
  /// In a loop's body: its calls of itself, and the state with which the round began.
  const TailCalls* loop = nullptr;
  Exprs state;
};

namespace {

class FunctionWriter {
 public:
  FunctionWriter(Emitter& emitter, const Module& module)
      : e_(emitter), module_(module), purity_(module), objects_(emitter), opset_(opsetsOf(module)[""]) {}

  Expr writeMain() {
    const Function& main = *module_.findFunction("main");
    const bool isModel = main.attrs.find(kOpsets) != nullptr;
    e_.range = module_.source ? module_.source->headRange(main) : main.range();
    for (const Type type : main.type().parts()) {
      if (!isModel && !holdsOnlyTensors(type) && !type.contains(TypeKind::Unknown))
        e_.refuse(
            strFormat("`@main` takes or gives a value of type `{}`, but a model has only tensors", type));
    }
    return e_.block([&] {
      const Expr result =
          enter({&main, nullptr, makeGlobal("main")}, {main.params().begin(), main.params().end()}, false);
      return result->is<Tuple>() && !isModel ? tupleOf(tensorsOf(result)) : result;
    });
  }

 private:
  Frame& frameFor(const Closure& closure, bool hasOwnNames) {
    if (closure.frame) return frames_.emplace_back(closure.frame->code, closure.frame, hasOwnNames);
    std::shared_ptr<Code>& code = codes_[closure.function.get()];
    if (!code) code = std::make_shared<Code>(*closure.function);
    return frames_.emplace_back(code.get(), nullptr, hasOwnNames);
  }

  Expr valueOf(const ExprNode& node, const Frame& frame) {
    for (const Frame* holder = &frame; holder; holder = holder->outer) {
      if (const Expr* value = holder->values.find(&node)) return *value;
    }
    if (!node.is<Constant>()) return &node;
    if (const Tensor* value = node.as<Constant>().value())
      return value->size() == 1 ? e_.constant(*value) : &node;
    throw ProgramError({Diagnostic{
        .code = "missing-constant",
        .message = strFormat("the file has no value for `{}`", node.as<Constant>().data->metaName()),
        .range = node.range(),
        .help = "give it with `--params`, under that key or its `span=` name"}});
  }

  Exprs valuesOf(std::span<const Expr> nodes, const Frame& frame) {
    Exprs values;
    for (const Expr& node : nodes) values.push_back(valueOf(*node, frame));
    return values;
  }

  /// Gives each of the value's tensors a `let`.
  Expr boundFields(const Expr& value) {
    if (!value->is<Tuple>()) return e_.bound(value);
    Exprs fields = fieldsOf(value);
    for (Expr& field : fields) field = boundFields(field);
    return tupleOf(std::move(fields));
  }

  Expr run(const EvalScope& scope, Frame& frame) {
    for (size_t i = 0; i < scope.steps.size(); ++i) {
      const ExprNode& node = *scope.steps[i].node;
      if (node.range().known()) e_.range = node.range();
      // Calls that double at each level must not make the model exponential.
      constexpr int64_t kMostInlinedSteps = 1'000'000;
      if (active_.size() > 1 && ++inlinedSteps_ > kMostInlinedSteps)
        e_.refuse(strFormat("inlining the program's functions gives more than {} nodes", kMostInlinedSteps));
      if (scope.steps[i].binds) {
        bindVariable(node.as<Let>(), frame);
        continue;
      }
      Expr value = step(node, frame, bindingAfter(scope.steps, i));
      frame.values[&node] =
          frame.code->usedInInnerScopes.contains(&node) ? boundFields(value) : std::move(value);
    }
    return valueOf(*scope.result, frame);
  }

  void bindVariable(const Let& let, Frame& frame) {
    const Expr value = valueOf(*let.value(), frame);
    const Var& var = let.var();
    const bool isNamed = !value->is<Tuple>() && (!isAtom(*value) || value->type().isTensor());
    if (active_.size() > 1 && frame.code->plainResults.contains(&var)) {
      frame.values[&var] = value;
      return;
    }
    // A statement of a model that binds no name is a node without outputs.
    if (isNamed && (!var.name.empty() || isDialectCall(*let.value()))) {
      const Expr copy = makeVar(var.name, {}, var.range());
      copy->setType(frame.hasOwnNames ? value->type() : refinedType(value->type(), var.type()));
      e_.bind(copy, value);
      frame.values[&var] = copy;
    } else {
      frame.values[&var] = boundFields(value);
    }
  }

  Expr step(const ExprNode& node, Frame& frame, const Let* binding) {
    switch (node.kind()) {
      case ExprKind::Let:
        return valueOf(*node.as<Let>().body(), frame);
      case ExprKind::Tuple:
        return tupleOf(valuesOf(node.children(), frame));
      case ExprKind::Projection: {
        const Expr tuple = valueOf(*node.as<Projection>().tuple(), frame);
        if (tuple->is<Tuple>()) return tuple->children()[node.as<Projection>().index];
        const Expr field = node.untypedCopy({tuple}, node.range());
        field->setType(tuple->type().isTuple() ? tuple->type().parts()[node.as<Projection>().index]
                                               : node.type());
        return field;
      }
      case ExprKind::Function:
        return writeFunction(node.as<Function>(), frame, binding);
      case ExprKind::If:
        return writeIf(node.as<If>(), frame);
      case ExprKind::Call:
        return writeOperator(node, frame);
      case ExprKind::Apply:
        return localFunctionOf(node, module_) ? writeOperator(node, frame)
                                              : writeApply(node.as<Apply>(), frame);
      case ExprKind::Match:
        return writeMatch(node.as<Match>(), frame);
      case ExprKind::RefCreate:
        return objects_.makeReference(boundFields(valueOf(*node.children()[0], frame)));
      case ExprKind::RefRead:
        return objects_.read(valueOf(*node.children()[0], frame));
      case ExprKind::RefWrite:
        objects_.write(valueOf(*node.children()[0], frame), boundFields(valueOf(*node.children()[1], frame)));
        return tupleOf({});
      default:
        e_.refuse("this has errors, so it cannot be rewritten");
    }
  }

  /// A node's graph stays one.
  Expr writeFunction(const Function& function, Frame& frame, const Let* binding) {
    if (!function.attrs.find(kRole))
      return objects_.makeClosure({&function, &frame, binding ? &binding->var() : nullptr});
    Exprs children(function.params().begin(), function.params().end());
    children.push_back(e_.block([&] { return run(frame.code->scopes.bodyOf(function), frame); }));
    const Expr copy = function.untypedCopy(std::move(children), function.range());
    copy->setType(function.type());
    return copy;
  }

  Expr writeOperator(const ExprNode& call, Frame& frame) {
    const Type type = frame.hasOwnNames ? withoutNames(call.type()) : call.type();
    const Expr copy = call.untypedCopy(valuesOf(call.children(), frame), call.range());
    copy->setType(type);
    const bool isOnlyUser = !call.children().empty() && frame.code->uses.get(call.children()[0].get()) == 1;
    const Replacement replacement = replacementFor(e_, {call, *copy, isOnlyUser, opset_}, module_);
    const Expr value = replacement.value ? replacement.value
                                         : enter({replacement.function}, replacement.args, frame.hasOwnNames);
    refine(value, type);
    return value;
  }

  Expr writeIf(const If& choice, Frame& frame) {
    const Scopes& scopes = frame.code->scopes;
    const Expr condition = valueOf(*choice.condition(), frame);
    const bool endsRound = frame.loop && frame.loop->leadsOn(&choice);
    const auto take = [&](const EvalScope& branch) {
      const Expr result = run(branch, frame);
      return endsRound && !frame.loop->leadsOn(branch.result) ? endOfRound(frame, result) : result;
    };
    if (const Tensor* known = e_.known(condition))
      return take(known->integer(0) != 0 ? scopes.thenOf(choice) : scopes.elseOf(choice));
    const Exprs before = contentsWrittenBy(&choice);
    Type type;
    const auto outputsOf = [&](const EvalScope& branch) {
      Exprs outputs;
      const Exprs after = undecided(before, [&] {
        const Expr result = take(branch);
        type = result->type();
        outputs = tensorsOf(result);
      });
      if (!holdsOnlyTensors(type)) e_.refuse("a branch can give only tensors in ONNX");
      outputs.insert(outputs.end(), after.begin(), after.end());
      return outputs;
    };
    const Exprs results = e_.branch(
        condition, [&] { return outputsOf(scopes.thenOf(choice)); },
        [&] { return outputsOf(scopes.elseOf(choice)); });
    objects_.setContents(std::span(results).last(before.size()));
    return nested(type, results);
  }

  /// What the references hold, if the code may write one.
  Exprs contentsWrittenBy(const Expr& code) {
    return !purity_.moduleIsPure() && purity_.effects(code).writes ? objects_.contents() : Exprs();
  }

  /// Writes code that only some runs reach. The references start from `before`; gives what they hold after
  /// it.
  Exprs undecided(std::span<const Expr> before, FunctionRef<void()> body) {
    ++undecidedDepth_;
    Exprs after = objects_.within(before, body);
    --undecidedDepth_;
    return after;
  }

  Expr writeMatch(const Match& match, Frame& frame) {
    const Expr subject = valueOf(*match.scrutinee(), frame);
    for (const Match::Arm& arm : match.arms) {
      Exprs values(arm.varCount);
      if (!objects_.matches(arm.pattern, subject, values)) continue;
      for (size_t i = 0; i < values.size(); ++i) frame.values[match.vars(arm)[i].get()] = values[i];
      return run(frame.code->scopes.armOf(match, arm), frame);
    }
    e_.refuse("no arm of this `match` fits, and ONNX has no way to fail");
  }

  Expr writeApply(const Apply& call, Frame& frame) {
    const Exprs args = valuesOf(call.args(), frame);
    if (frame.loop && frame.loop->leadsOn(&call)) return nextRound(frame, args);
    const Expr callee = valueOf(*call.callee(), frame);
    if (const Closure* closure = objects_.findClosure(callee)) return enter(Closure(*closure), args, true);
    if (callee->is<Constructor>())
      return objects_.construct(callee->as<Constructor>(), fieldsOf(boundFields(tupleOf(args))));
    const BaseFunction* global = callee->is<Global>() ? module_.find(callee->as<Global>().name) : nullptr;
    if (global && global->is<Function>())
      return enter({&global->as<Function>(), nullptr, callee}, args, true);
    if (global && global->is<PrimFunc>()) {
      const std::string name = "@" + callee->as<Global>().name.str();
      return nested(call.type(), writeKernel(e_, *global->as<PrimFunc>().kernel, args, name));
    }
    if (!callee->is<OpRef>()) e_.refuse("this calls a function whose code the program does not hold");
    const Expr direct =
        makeCall(*callee->as<OpRef>().op, {call.args().begin(), call.args().end()}, {}, call.range());
    direct->setType(call.type());
    return writeOperator(*held_.emplace_back(direct), frame);
  }

  Expr enter(const Closure& closure, const Exprs& args, bool hasOwnNames) {
    const Function& function = *closure.function;
    // Each level takes a few frames of the stack.
    constexpr size_t kMostNesting = 500;
    if (active_.size() > kMostNesting)
      e_.refuse(strFormat("calls nest more than {} deep here", kMostNesting));
    // Other recursion ends only as long as constants decide every branch on the way.
    if (std::ranges::any_of(active_, [&](const auto& call) {
          return call.first == &function && call.second != undecidedDepth_;
        })) {
      e_.refuse("ONNX has no recursion, and only a run can tell how deep this goes",
                "a function that calls itself only as its last step, on tensors, becomes a `Loop`");
    }
    active_.emplace_back(held_.emplace_back(closure.function).get(), undecidedDepth_);
    const TailCalls calls(function, closure.self);
    Expr result;
    if (calls.empty() || !holdsOnlyTensors(calls.state())) {
      Frame& frame = frameFor(closure, hasOwnNames);
      const bool hasInnerScopes = frame.code->scopes.all().size() > 2;
      for (size_t i = 0; i < args.size(); ++i)
        frame.values[&function.param(i)] = hasInnerScopes ? boundFields(args[i]) : args[i];
      result = run(frame.code->scopes.bodyOf(function), frame);
    } else {
      result = writeLoop(closure, calls, args);
    }
    active_.pop_back();
    return result;
  }

  /// A round gives whether to go on, the new state, and what the references hold.
  Expr writeLoop(const Closure& closure, const TailCalls& calls, const Exprs& args) {
    const Function& function = *closure.function;
    Frame& frame = frameFor(closure, true);
    frame.loop = &calls;
    Exprs initial;
    for (size_t i = 0; i < args.size(); ++i) {
      if (calls.changes(i)) std::ranges::copy(tensorsOf(args[i]), std::back_inserter(initial));
      if (!calls.changes(i)) frame.values[&function.param(i)] = boundFields(args[i]);
    }
    for (const Type type : flattenTuple(function.type().result())) initial.push_back(e_.placeholder(type));
    const Type state = withoutNames(calls.state());
    std::vector<Type> types = flattenTuple(state);
    const Exprs before = contentsWrittenBy(function.body());
    for (const Expr& tensor : before) types.push_back(withoutNames(initial.emplace_back(tensor)->type()));

    const auto round = [&](const Expr& /*number*/, const Exprs& tensors) {
      frame.state = fieldsOf(nested(state, tensors));
      for (size_t i = 0, next = 0; i < args.size(); ++i) {
        if (calls.changes(i)) frame.values[&function.param(i)] = frame.state[next++];
      }
      Exprs outputs;
      const Exprs after = undecided(std::span(tensors).last(before.size()), [&] {
        outputs = tensorsOf(run(frame.code->scopes.bodyOf(function), frame));
      });
      outputs.insert(outputs.end(), after.begin(), after.end());
      return outputs;
    };
    const Exprs last = e_.repeat({}, {}, initial, types, round);
    objects_.setContents(std::span(last).last(before.size()));
    return fieldsOf(nested(state, last)).back();
  }

  Expr nextRound(const Frame& frame, const Exprs& args) {
    Exprs outputs{e_.scalar(true)};
    for (size_t i = 0; i < args.size(); ++i) {
      if (frame.loop->changes(i)) outputs.push_back(args[i]);
    }
    outputs.push_back(frame.state.back());
    return tupleOf(std::move(outputs));
  }

  Expr endOfRound(const Frame& frame, const Expr& result) {
    Exprs outputs = frame.state;
    outputs.back() = result;
    outputs.insert(outputs.begin(), e_.scalar(false));
    return tupleOf(std::move(outputs));
  }

  Emitter& e_;
  /// Expanding a node may add functions to it.
  Module module_;
  Purity purity_;
  Objects objects_;
  /// The opset that the module's own nodes are written for.
  int64_t opset_;
  PointerMap<std::shared_ptr<Code>> codes_;
  std::deque<Frame> frames_;
  /// Keeps the keys of the tables alive.
  Exprs held_;
  /// The functions that are being inlined, each with the `undecidedDepth_` at which it was entered.
  std::vector<std::pair<const ExprNode*, int>> active_;
  /// How many `If` and `Loop` nodes lie around the step.
  int undecidedDepth_ = 0;
  int64_t inlinedSteps_ = 0;
};

}  // namespace

Expr writeMain(Emitter& emitter, const Module& module) { return FunctionWriter(emitter, module).writeMain(); }

}  // namespace baton::onnx::lower
