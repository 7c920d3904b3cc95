#include "compiler/host/function_compiler.h"

#include "core/ir/make.h"

namespace baton::host {
namespace {

/// Sharing can nest scopes more deeply than the text does, and the compiler recurses on them.
constexpr uint32_t kMostDepth = 10000;

/// What is known of a value while its function is compiled. Tuples, constants and names become values at run
/// time only where one is needed, so they cost nothing between kernels.
struct Value {
  Register in = -1;
  /// A `Constant`, `Global` or `Constructor`.
  const ExprNode* atom = nullptr;
  std::shared_ptr<const std::vector<Value>> fields;

  static Value tuple(std::vector<Value> parts) {
    return {.fields = std::make_shared<std::vector<Value>>(std::move(parts))};
  }
};

int32_t tagOf(const Module& module, Symbol dataType, Symbol constructor) {
  const DataTypeDef& definition = *module.findDataType(dataType);
  return static_cast<int32_t>(definition.find(constructor) - definition.constructors.data());
}

class FunctionCompiler {
 public:
  explicit FunctionCompiler(FunctionTable& table) : table_(table), writer_(table.writer) {}

  Code compile(const Function& function, std::shared_ptr<const Scopes> scopes, const Var* self = nullptr,
               std::span<const ExprNode* const> captures = {}) {
    scopes_ = std::move(scopes);
    for (const Expr& param : function.params()) values_[param.get()] = {newRegister(param->type())};
    const Register closure = newRegister();
    if (self) values_[self] = {closure};
    for (const ExprNode* captured : captures) values_[captured] = {newRegister(captured->type())};
    code_.givenCount = static_cast<int32_t>(code_.registerTypes.size());
    return finish(compileScope(scopes_->bodyOf(function)));
  }

  /// A function that passes its arguments on to `callee`. With `flattens`, it takes each tensor apart.
  Code compileForwarder(const ExprNode& callee, std::span<const Type> params, bool flattens) {
    std::vector<Value> args;
    for (const Type param : params)
      args.push_back(flattens ? shapedAs(param, nullptr) : Value{newRegister(param)});
    code_.givenCount = newRegister() + 1;
    return finish(apply({.atom = &callee}, args, nullptr));
  }

 private:
  Code finish(const Value& result) {
    emit({kBatonReturn, 0, {materialize(result)}});
    return std::move(code_);
  }

  Register newRegister(Type type = {}) {
    code_.registerTypes.push_back(type);
    return static_cast<Register>(code_.registerTypes.size() - 1);
  }
  void emit(Instruction instruction) { code_.instructions.push_back(std::move(instruction)); }
  Value compute(BatonOpcode opcode, int32_t immediate, Registers reads, Type type = {}, uint32_t site = 0) {
    const Register result = newRegister(type);
    emit({opcode, immediate, std::move(reads), {result}, site});
    return {result};
  }
  uint32_t siteOf(const ExprNode* node) { return node ? writer_.addSite(node->range()) : 0; }

  /// A value of nested tuples whose leaves are new registers, which are added to `leaves` if it is given.
  Value shapedAs(Type type, Registers* leaves) {
    if (!type.isTuple()) return {leaves ? leaves->emplace_back(newRegister(type)) : newRegister(type)};
    std::vector<Value> fields;
    for (const Type field : type.parts()) fields.push_back(shapedAs(field, leaves));
    return Value::tuple(std::move(fields));
  }

  Value valueOf(const ExprNode& node) const {
    if (isAtom(node) && !node.is<Var>()) return {.atom = &node};
    const Value* value = values_.find(&node);
    BATON_CHECK(value, "a node is evaluated before it is used");
    return *value;
  }
  std::vector<Value> valuesOf(std::span<const Expr> nodes) const {
    std::vector<Value> values;
    for (const Expr& node : nodes) values.push_back(valueOf(*node));
    return values;
  }

  Register materialize(const Value& value) {
    if (value.fields) return compute(kBatonRecord, 0, materialize(*value.fields)).in;
    if (!value.atom) return value.in;
    if (!value.atom->is<Constant>()) return compute(kBatonRecord, table_.numberOf(value.atom), {}).in;
    const Tensor* tensor = value.atom->as<Constant>().value();
    BATON_CHECK(tensor, "every constant has its value");
    const Type type = requireTensors(Type::of(*tensor), "this constant", value.atom->range()).front();
    return compute(kBatonConstant, writer_.addConstant(type, writer_.weights.add(*tensor)), {}, type).in;
  }
  Registers materialize(std::span<const Value> values) {
    Registers registers;
    for (const Value& value : values) registers.push_back(materialize(value));
    return registers;
  }
  Registers operandsOf(const ExprNode& node) { return materialize(valuesOf(node.children())); }

  Value fieldOf(const Value& record, size_t position, Type type = {}) {
    if (record.fields) return (*record.fields)[position];
    return compute(kBatonField, static_cast<int32_t>(position), {record.in}, type);
  }

  Value compileScope(const EvalScope& scope) {
    if (scope.depth > kMostDepth) {
      throw ProgramError("cannot-compile",
                         strFormat("branches and functions nest more than {} deep here", kMostDepth),
                         scope.owner->range());
    }
    for (const EvalStep& step : scope.steps) {
      if (step.binds) letValues_[&step.node->as<Let>().var()] = step.node->as<Let>().value().get();
    }
    for (const EvalStep& step : scope.steps) {
      Value value = step.binds ? valueOf(*step.node->as<Let>().value()) : compileNode(*step.node);
      values_[step.binds ? &step.node->as<Let>().var() : step.node] = std::move(value);
    }
    return valueOf(*scope.result);
  }

  Value compileNode(const ExprNode& node) {
    switch (node.kind()) {
      case ExprKind::Call:
        return compileOperator(node.as<Call>());
      case ExprKind::Apply:
        return apply(valueOf(*node.as<Apply>().callee()), valuesOf(node.as<Apply>().args()),
                     &node.as<Apply>());
      case ExprKind::Tuple:
        return Value::tuple(valuesOf(node.children()));
      case ExprKind::Projection:
        return fieldOf(valueOf(*node.as<Projection>().tuple()), node.as<Projection>().index, node.type());
      case ExprKind::Let:
        return valueOf(*node.as<Let>().body());
      case ExprKind::If:
        return compileIf(node.as<If>());
      case ExprKind::Match:
        return compileMatch(node.as<Match>());
      case ExprKind::RefCreate:
        return compute(kBatonRecord, 0, operandsOf(node));
      case ExprKind::RefRead:
        return compute(kBatonField, 0, operandsOf(node), node.type());
      case ExprKind::RefWrite:
        emit({kBatonAssign, 0, operandsOf(node)});
        return Value::tuple({});
      default:
        return compileClosure(node.as<Function>());
    }
  }

  Value compileOperator(const Call& call) {
    if (call.op->identity) return valueOf(*call.arg(0));
    if (call.op->name == "random.seed") return compute(kBatonSeed, 0, {}, call.type(), siteOf(&call));
    BATON_CHECK(call.op->view && call.type() && call.type().isStatic(), "operators that compute are lowered");
    return compute(kBatonView, writer_.addConstant(call.type(), 0), {materialize(valueOf(*call.arg(0)))},
                   call.type(), siteOf(&call));
  }

  /// `call` is null within a forwarder.
  Value apply(const Value& callee, std::span<const Value> args, const Apply* call) {
    const Type type = call ? call->type() : Type();
    if (!callee.atom) {
      Registers reads = materialize(args);
      reads.insert(reads.begin(), callee.in);
      return compute(kBatonCall, -1, std::move(reads), type, siteOf(call));
    }
    if (const auto* constructor = callee.atom->tryAs<Constructor>())
      return compute(kBatonRecord, tagOf(table_.module, constructor->dataType, constructor->name),
                     materialize(args));
    if (const std::optional<int32_t> kernel = table_.kernels.find(callee.atom->as<Global>().name))
      return callKernel(*kernel, args, call);
    return compute(kBatonCall, table_.numberOf(callee.atom), materialize(args), type, siteOf(call));
  }

  void flatten(const Value& value, Type type, Registers& tensors) {
    if (!type.isTuple()) return tensors.push_back(materialize(value));
    for (size_t i = 0; i < type.parts().size(); ++i) flatten(fieldOf(value, i), type.parts()[i], tensors);
  }

  Value callKernel(int32_t number, std::span<const Value> args, const Apply* call) {
    const KernelInfo& kernel = table_.kernels[number];
    const Type type = kernel.function->type();
    const AttrValue* fused = call ? call->attrs.find("lines") : nullptr;
    const std::vector<int64_t> lines = fused ? fused->integers() : std::vector<int64_t>();
    Instruction run{kernel.isExtern() ? kBatonRunExtern : kBatonRunKernel};
    run.site = writer_.addSite(call ? call->range() : kernel.function->range(), number,
                               {lines.begin(), lines.end()});
    if (const AttrValue* ranges = call ? call->attrs.find("check_ranges") : nullptr)
      writer_.sites[run.site].moved_checks = describeMovedChecks(ranges->integers());
    for (size_t i = 0; i < args.size(); ++i) flatten(args[i], type.params()[i], run.reads);
    Value result = shapedAs(type.result(), &run.writes);
    emit(std::move(run));
    return result;
  }

  /// Takes the offsets that `ShareKernels` left on a call.
  BatonList describeMovedChecks(const Shape& offsets) {
    const auto placeAt = [&](size_t i) {
      return writer_.place({static_cast<uint32_t>(offsets[i]), static_cast<uint32_t>(offsets[i + 1])});
    };
    std::vector<BatonMovedCheck> moved;
    for (size_t i = 0; i + 4 <= offsets.size(); i += 4) moved.push_back({placeAt(i), placeAt(i + 2)});
    return writer_.list(moved);
  }

  Value compileClosure(const Function& function) {
    std::vector<const ExprNode*> captures = scopes_->captures(function);
    const Var* self = nullptr;
    std::erase_if(captures, [&](const ExprNode* captured) {
      if (letValues_.get(captured) == &function) self = &captured->as<Var>();
      return captured == self;
    });
    Registers fields;
    for (const ExprNode* captured : captures) fields.push_back(materialize(valueOf(*captured)));
    return compute(kBatonRecord, table_.addClosure(function, scopes_, self, std::move(captures)),
                   std::move(fields));
  }

  void compileBranch(const EvalScope& scope, Register result, int32_t end) {
    emit({kBatonMove, 0, {materialize(compileScope(scope))}, {result}});
    emit({kBatonJump, end});
  }

  Value compileIf(const If& choice) {
    const int32_t otherwise = code_.labelCount++, end = code_.labelCount++;
    const Register result = newRegister(choice.type());
    emit({kBatonJumpUnless, otherwise, {materialize(valueOf(*choice.condition()))}});
    compileBranch(scopes_->thenOf(choice), result, end);
    emit({kLabel, otherwise});
    compileBranch(scopes_->elseOf(choice), result, end);
    emit({kLabel, end});
    return {result};
  }

  Value compileMatch(const Match& match) {
    const int32_t end = code_.labelCount++;
    const Register result = newRegister(match.type());
    for (const Match::Arm& arm : match.arms) {
      const int32_t next = code_.labelCount++;
      compilePattern(arm.pattern, valueOf(*match.scrutinee()), match.vars(arm), next);
      compileBranch(scopes_->armOf(match, arm), result, end);
      emit({kLabel, next});
    }
    const char* message = match.range().known()
                              ? "no arm of this `match?` fits the value"
                              : "a function of the standard library has no case for this value";
    emit({kBatonFail, static_cast<int32_t>(writer_.text(message)), {}, {}, siteOf(&match)});
    emit({kLabel, end});
    return {result};
  }

  void compilePattern(const Pattern& pattern, const Value& value, std::span<const Expr> vars,
                      int32_t mismatch) {
    if (pattern.kind == Pattern::Kind::Var) values_[vars[pattern.var].get()] = value;
    if (pattern.kind == Pattern::Kind::Constructor) {
      emit({kBatonSkipIfTag, tagOf(table_.module, pattern.dataType, pattern.constructor), {value.in}});
      emit({kBatonJump, mismatch});
    }
    for (size_t i = 0; i < pattern.fields.size(); ++i) {
      if (pattern.fields[i].kind != Pattern::Kind::Wildcard)
        compilePattern(pattern.fields[i], fieldOf(value, i), vars, mismatch);
    }
  }

  FunctionTable& table_;
  ProgramWriter& writer_;
  std::shared_ptr<const Scopes> scopes_;
  Code code_;
  PointerMap<Value> values_;
  PointerMap<const ExprNode*> letValues_;
};

}  // namespace

int32_t FunctionTable::add(std::function<Code()> draft) {
  pending_.push_back(std::move(draft));
  return static_cast<int32_t>(pending_.size() - 1);
}

int32_t FunctionTable::numberOf(const Expr& callee) {
  const auto* constructor = callee->tryAs<Constructor>();
  const Symbol name = constructor ? constructor->name : callee->as<Global>().name;
  const auto [found, isNew] =
      numbers_.try_emplace({constructor ? constructor->dataType.str() : "", name.str()});
  if (!isNew) return found->second;
  return found->second = add([=, this] {
           FunctionCompiler compiler(*this);
           if (constructor)
             return compiler.compileForwarder(
                 *callee, module.findDataType(constructor->dataType)->find(name)->fields, /*flattens=*/false);
           if (const Function* function = module.findFunction(name))
             return compiler.compile(*function, std::make_shared<Scopes>(function));
           BATON_CHECK(kernels.find(name), "every global that is reached can run");
           return compiler.compileForwarder(*callee, module.find(name)->type().params(), /*flattens=*/false);
         });
}

int32_t FunctionTable::addEntry(Symbol global) {
  const std::span<const Type> params = module.find(global)->type().params();
  if (std::none_of(params.begin(), params.end(), [](Type param) { return param.isTuple(); }))
    return numberOf(makeGlobal(global));
  return add([=, this] {
    return FunctionCompiler(*this).compileForwarder(*makeGlobal(global), params, /*flattens=*/true);
  });
}

int32_t FunctionTable::addClosure(const Function& function, std::shared_ptr<const Scopes> scopes,
                                  const Var* self, std::vector<const ExprNode*> captures) {
  return add(
      [=, this, &function] { return FunctionCompiler(*this).compile(function, scopes, self, captures); });
}

void FunctionTable::finish() {
  while (writer.functions.size() < pending_.size()) {
    Code code = std::exchange(pending_[writer.functions.size()], nullptr)();
    findTailCalls(code);
    planRuns(code, kernels, writer);
    writer.needOperands(code.givenCount);
    writer.functions.push_back(encode(std::move(code), writer));
  }
}

}  // namespace baton::host
