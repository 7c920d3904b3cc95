#include "core/text/read/kernel_reader.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/loop/builder.h"
#include "core/text/kernel_spelling.h"
#include "core/text/read/scalar_reader.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::LoopKind;
using loop::Scalar;
using loop::Stmt;

template <size_t kCount>
std::optional<int> positionIn(const std::string_view (&names)[kCount], std::string_view name) {
  const auto* found = std::find(names, names + kCount, name);
  return found == names + kCount ? std::nullopt : std::optional<int>(found - names);
}

/// Whether a written type describes the kernel's, in which every extent that is not constant is `?`.
bool describes(Type written, Type actual) {
  if (written.isTuple() && actual.isTuple()) {
    return std::equal(written.parts().begin(), written.parts().end(), actual.parts().begin(),
                      actual.parts().end(), describes);
  }
  return written.isTensor() && actual.isTensor() && written.dtype() == actual.dtype() &&
         std::equal(written.shape().begin(), written.shape().end(), actual.shape().begin(),
                    actual.shape().end(), [](int64_t a, int64_t b) { return a == b || (a < 0 && b < 0); });
}

class KernelReader {
 public:
  KernelReader(ReadContext& context, TypeReader& types)
      : context_(context), types_(types), scope_(context), scalars_(context, scope_) {}

  Expr read(SyntaxNode definition, AttrTextReader& attrReader) {
    const SyntaxNode signature = definition.child(1), parameters = signature.find(SyntaxKind::Parameters);
    body_ = definition.child(2);
    sound_ = !definition.broken() && !body_.broken();
    attempt(signature, [&] {
      if (signature.find(SyntaxKind::Generics))
        scope_.fail(signature.child(0), "a PrimFunc has no type parameters");
    });
    for (const SyntaxNode binder : parameters) {
      if (binder.is(SyntaxKind::Binder)) readParameter(binder);
    }
    const Attrs attrs = attrReader.read(parameters.begin(), parameters.end());
    const Type result = types_.readAnnotation(signature.annotation());
    for (const SyntaxNode statement : body_) readStatement(statement, body_);
    if (sound_) attempt(signature, [&] { checkResult(definition, result); });
    if (sound_) return makePrimFunc(std::move(kernel_), attrs, context_.place(definition));
    return makeFunction(standIns_, makeInvalid(), result, {}, attrs, context_.place(definition));
  }

 private:
  /// Text with a syntax error is not read.
  void attempt(SyntaxNode node, FunctionRef<void()> step) {
    sound_ &= !node.broken();
    try {
      if (!node.broken()) step();
    } catch (const KernelFault&) {
      sound_ = false;
    }
  }

  void readParameter(SyntaxNode binder) {
    const SyntaxNode name = binder.child(0), written = binder.annotation();
    const Type type = types_.readAnnotation(written);
    standIns_.push_back(makeVar("", type ? type : Type::unknown()));
    KernelScope::Meaning meaning{.isParameter = true};
    attempt(binder, [&] {
      if (type && type.contains(TypeKind::Unknown) && context_.errorCount > 0) throw KernelFault();
      if (!type.isTensor() || !type.dtype().isComputable()) {
        scope_.fail(binder, "a PrimFunc's parameter needs a tensor type with a dtype that Baton can compute");
      }
      const loop::Index shape = readShape(type, written);
      if (scope_.find(name)) scope_.fail(name, strFormat("the name `{}` is already taken", name.text()));
      meaning.buffer = kernel_.params.emplace_back(KernelScope::nameOf(name), type.dtype(), shape);
    });
    scope_.bind(name, meaning, binder, body_);
  }

  /// A named extent `n` binds the variable `%n`.
  loop::Index readShape(Type type, SyntaxNode written) {
    loop::Index shape;
    for (const int64_t extent : type.shape()) {
      const SyntaxNode dims = written.child(1),
                       dim = dims.is(SyntaxKind::TupleType) ? dims.child(shape.size()) : dims;
      if (!Extent::ofDim(extent).operands().empty())
        scope_.fail(dim, "a PrimFunc's parameter cannot have a formula as an extent",
                    "name it, and `check` it");
      if (extent >= 0 || extent == kAnyDim || !dim.is(SyntaxKind::Identifier)) {
        shape.push_back(extent >= 0 ? Scalar(extent) : Scalar::var("n"));
        continue;
      }
      const KernelScope::Meaning* earlier = scope_.find(dim);
      if (earlier && earlier->isParameter)
        scope_.fail(dim, strFormat("`{}` names a parameter, so it cannot name an extent", dim.text()));
      shape.push_back(earlier ? earlier->scalar : Scalar::var(dim.text()));
      if (!earlier) scope_.bind(dim, {.scalar = shape.back()}, written, body_);
    }
    return shape;
  }

  void checkResult(SyntaxNode definition, Type written) {
    if (!body_.lastChild().is(SyntaxKind::Return)) {
      scope_.fail(definition.child(0), "a PrimFunc ends by returning its buffers",
                  "end the body with `return %result;`");
    }
    const Type actual = kernel_.type().result();
    if (written && !written.contains(TypeKind::Unknown) && !describes(written, actual)) {
      scope_.fail(definition.child(1).annotation(),
                  strFormat("the function returns `{}`, not `{}`", actual, written));
    }
  }

  loop::Block readBlock(SyntaxNode block) {
    const size_t depth = scope_.depth();
    sound_ &= !block.broken();
    loop::Block body = builder_.capture([&] {
      if (block.is(SyntaxKind::LoopIf)) return readStatement(block, block);
      for (const SyntaxNode statement : block) readStatement(statement, block);
    });
    scope_.leave(depth);
    return body;
  }

  void readStatement(SyntaxNode node, SyntaxNode block) {
    switch (node.kind()) {
      case SyntaxKind::Loop:
        return readLoop(node);
      case SyntaxKind::LoopWhile:
      case SyntaxKind::LoopIf:
        return readConditional(node);
      case SyntaxKind::LoopLet:
      case SyntaxKind::LoopShare:
      case SyntaxKind::Declaration: {
        KernelScope::Meaning meaning;
        attempt(node, [&] { meaning = readDefinition(node, block); });
        return scope_.bind(node.find(SyntaxKind::Local), std::move(meaning), node, block);
      }
      case SyntaxKind::Store:
        attempt(node, [&] { readStore(node.child(0), node.child(1), {}); });
        return;
      default:
        attempt(node,
                [&] { node.is(SyntaxKind::Return) ? readReturn(node) : readEvaluation(node.child(0)); });
    }
  }

  void readLoop(SyntaxNode node) {
    const SyntaxNode name = node.child(0), range = node.child(1);
    Stmt stmt{.kind = Stmt::Kind::For,
              .var = Scalar::var(name.broken() ? "" : KernelScope::nameOf(name)),
              .value = 0};
    attempt(node, [&] {
      const std::optional<int> kind =
          positionIn(kLoopKindNames, range.is(SyntaxKind::Call) ? range.child(0).text() : "");
      if (!kind)
        scope_.fail(range, "expected the kind of loop and its extent, as in `range(8)`",
                    "the kinds are " + join(kLoopKindNames));
      stmt.loop = static_cast<LoopKind>(*kind);
      stmt.value = scalars_.readExtent(scalars_.arguments(range, 1, 1)[0]);
      if (stmt.loop == LoopKind::Unrolled && stmt.value.known().value_or(kMaxUnrolled + 1) > kMaxUnrolled) {
        scope_.fail(range, strFormat("an unrolled loop needs a constant extent of at most {}", kMaxUnrolled));
      }
      if (stmt.loop == LoopKind::Parallel && inParallel_)
        scope_.fail(range, "parallel loops do not nest", "make the inner one `independent`");
    });
    const size_t depth = scope_.depth();
    const bool wasParallel = std::exchange(inParallel_, inParallel_ || stmt.loop == LoopKind::Parallel);
    const ScalarReader::Guard guard(scalars_, stmt.value.known().value_or(0) <= 0);
    scalars_.bindRange(stmt.var, stmt.value);
    scope_.bind(name, {.scalar = stmt.var}, node, node);
    stmt.body = readBlock(node.child(2));
    scope_.leave(depth);
    inParallel_ = wasParallel;
    builder_.append(std::move(stmt));
  }

  void readConditional(SyntaxNode node) {
    Stmt stmt{.kind = node.is(SyntaxKind::LoopIf) ? Stmt::Kind::If : Stmt::Kind::While};
    attempt(node, [&] { stmt.value = scalars_.readCondition(node.child(0), 1); });
    const ScalarReader::Guard guard(scalars_);
    stmt.body = readBlock(node.child(1));
    if (node.child(2)) stmt.otherwise = readBlock(node.child(2));
    builder_.append(std::move(stmt));
  }

  KernelScope::Meaning readDefinition(SyntaxNode node, SyntaxNode block) {
    const SyntaxNode local = node.find(SyntaxKind::Local);
    const Symbol name = KernelScope::nameOf(local);
    if (node.is(SyntaxKind::LoopLet)) return {.scalar = builder_.let(scalars_.read(node.child(1)), name)};
    if (node.is(SyntaxKind::LoopShare)) {
      if (local.text().find_first_not_of("0123456789", 1) == std::string_view::npos)
        return scalars_.readShared(node.child(1));
      scope_.fail(local, strFormat("`{}` cannot be assigned", local.text()),
                  "name a value with `let`; one that changes lives in a buffer: `local %v: float32[];`, "
                  "`%v[] = ...;`");
    }
    const SyntaxNode word = node.child(0), type = node.child(2);
    if (word.text() == "axis" && !type) {
      const Scalar axis = Scalar::var(name);
      return {.scalar = axis, .axes = {axis}};
    }
    const std::optional<int> scope = positionIn(kScopeNames, word.text());
    if (!scope || !type)
      scope_.fail(node, "expected a declaration such as `buffer %t: float32[8, 8];`",
                  "the scopes are " + join(kScopeNames));
    const Buffer buffer = readBuffer(type, name, static_cast<loop::Scope>(*scope));
    if (block == body_ && buffer.scope() == loop::Scope::Global) returnable_.insert(buffer.node());
    return {.buffer = buffer};
  }

  Buffer readBuffer(SyntaxNode type, Symbol name, loop::Scope scope) {
    const DType dtype = scalars_.readDType(type.child(0));
    loop::Index shape;
    Shape constants{dtype.bytes()};
    for (auto at = ++type.begin(); at != type.end(); ++at) {
      const std::optional<int64_t> extent = shape.emplace_back(scalars_.readExtent(*at)).known();
      if (!extent && scope != loop::Scope::Global)
        scope_.fail(*at, "a local or shared buffer needs constant extents");
      if (extent.value_or(0) < 0) scope_.fail(*at, strFormat("the extent {} is negative", *extent));
      constants.push_back(extent.value_or(1));
    }
    const std::optional<int64_t> bytes = elementCount(constants);
    if (!bytes || (scope != loop::Scope::Global && *bytes > kMaxLocalBytes)) {
      scope_.fail(type, "this buffer is too large",
                  bytes ? strFormat("a local or shared one holds up to {} bytes", kMaxLocalBytes) : "");
    }
    return builder_.allocate(std::move(shape), dtype, name, scope);
  }

  void readStore(SyntaxNode element, SyntaxNode source, SyntaxNode predicate) {
    const ScalarReader::Guard guard(scalars_, static_cast<bool>(predicate));
    const ScalarReader::Access access = scalars_.readAccess(element);
    const std::string_view name = element.child(0).text();
    if (access.isParameter)
      scope_.fail(element, strFormat("`{}` is a parameter, so it cannot be written", name),
                  "write to a `buffer` and return that");
    Scalar value = scalars_.read(source);
    const DType wanted = access.buffer.dtype();
    const bool adapts =
        value.isConstant() && (value.dtype() == kInt64 || (value.dtype() == kFloat64 && wanted.isFloat()));
    if (value.dtype().element() != wanted.element() && !adapts) {
      scope_.fail(source, strFormat("`{}` holds {}, but this is a {}", name, wanted, value.dtype()),
                  strFormat("convert it: `{}(...)`", wanted.element()));
    }
    const int lanes = std::max<int>(access.lanes, wanted.lanes);
    if (lanes != 1 && value.lanes() != 1 && value.lanes() != lanes) {
      scope_.fail(source, strFormat("this has {} lanes, but the element has {}", value.lanes(), lanes));
    }
    if (lanes != 1) value = loop::broadcast(value, lanes);
    builder_.store(access.buffer, access.index, value,
                   predicate ? scalars_.readCondition(predicate, value.lanes()) : true);
  }

  void readEvaluation(SyntaxNode call) {
    const std::string_view name = call.child(0).text();
    if (name != "store")
      return builder_.evaluate(scalars_.read(name == "evaluate" ? scalars_.arguments(call, 1, 1)[0] : call));
    const std::vector<SyntaxNode> args = scalars_.arguments(call, 3, 3);
    readStore(args[0], args[1], args[2]);
  }

  void readReturn(SyntaxNode node) {
    if (node != body_.lastChild()) scope_.fail(node, "`return` comes only at the end of a PrimFunc");
    kernel_.returnsTuple = node.child(0).is(SyntaxKind::Tuple);
    for (const SyntaxNode name : kernel_.returnsTuple ? node.child(0) : node) {
      const Buffer& buffer = scope_.require(name).buffer;
      if (!buffer || !returnable_.contains(buffer.node()) || buffer.dtype().lanes != 1) {
        scope_.fail(name, strFormat("`{}` cannot be returned", name.text()),
                    "a result is declared with `buffer` at the top of the body");
      }
      if (std::find(kernel_.results.begin(), kernel_.results.end(), buffer) != kernel_.results.end()) {
        scope_.fail(name, strFormat("`{}` is returned twice", name.text()));
      }
      kernel_.results.push_back(buffer);
    }
  }

  static constexpr int64_t kMaxUnrolled = 4096;
  static constexpr int64_t kMaxLocalBytes = 1 << 20;

  ReadContext& context_;
  TypeReader& types_;
  KernelScope scope_;
  ScalarReader scalars_;
  SyntaxNode body_;
  loop::Kernel kernel_;
  loop::Builder builder_{kernel_.body};
  PointerSet returnable_;
  /// The parameters of the function that stands in for a faulty one.
  Exprs standIns_;
  bool sound_ = true;
  bool inParallel_ = false;
};

}  // namespace

Expr readPrimFunc(SyntaxNode definition, ReadContext& context, TypeReader& types, AttrTextReader& attrs) {
  return KernelReader(context, types).read(definition, attrs);
}

}  // namespace baton
