// What the parts of the extension module share: how the core's values appear in Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/analysis/well_formed.h"
#include "core/ir/module.h"
#include "core/ir/source_info.h"
#include "core/types/infer.h"
#include "project/config.h"

namespace baton::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

void defineValues(nb::module_& core);
void defineTypes(nb::module_& core);
void defineSpans(nb::module_& core);
void defineExprs(nb::module_& core);
void defineOperators(nb::module_& core);
void definePrograms(nb::module_& core);
void defineAnalyses(nb::module_& core);
void definePatterns(nb::module_& core);
void definePasses(nb::module_& core);
void defineCompiling(nb::module_& core);
void defineExporting(nb::module_& core);

/// A node knows its range but not its file. So each new Python object takes the source of the node or module
/// that Python last passed to the core, which is the one that it was reached from.
std::shared_ptr<const SourceInfo>& sourceInUse();
inline void useSource(const std::shared_ptr<const SourceInfo>& source) {
  if (source) sourceInUse() = source;
}

/// Python's `Expr`. A node has at most one at a time, so `is` compares nodes.
struct ExprObject {
  explicit ExprObject(Expr wrapped) : expr(std::move(wrapped)) {}
  ExprObject(const ExprObject&) = delete;
  ExprObject& operator=(const ExprObject&) = delete;
  ~ExprObject();

  Expr expr;
  std::shared_ptr<const SourceInfo> source = sourceInUse();
};

/// Python's `Span`. Its node is null if it belongs to a diagnostic, and its source is null if that is not
/// known.
struct SpanObject {
  SourceRange range;
  Expr node;
  std::shared_ptr<const SourceInfo> source;
};

/// Gives the class of each kind of node a C++ type of its own. It adds nothing to `ExprObject`.
template <class Node>
struct ObjectOf : ExprObject {};

/// The one node that stands for an operator wherever it is called.
Ref<OpRef> operatorNode(const OpDef& op);
/// What a `Call` or an `Apply` calls, and its arguments.
Expr calleeOf(const Expr& call);
Exprs argumentsOf(const Expr& call);

struct TypeObject {
  Type type;
};

/// A call's attributes, with the defaults of `op` if that is not null.
struct AttrsObject {
  Attrs attrs;
  const OpDef* op = nullptr;
};

/// A diagnostic with its file, which may be null.
struct DiagnosticObject {
  Diagnostic diagnostic;
  std::shared_ptr<const SourceFile> file;
};

/// These give an instance of the class for the value's kind, and `None` for null.
nb::object toPython(const Expr& expr);
nb::object toPython(Type type);
nb::object toPython(const AttrValue& value);
std::vector<DiagnosticObject> toPython(const Diagnostics& diagnostics,
                                       const std::shared_ptr<const SourceFile>& file);
enum class Access : uint8_t { ReadOnly, Writable };
/// A NumPy array that shares the tensor's memory. NumPy lacks bfloat16, which becomes float32.
nb::object toNumpy(const Tensor& tensor, Access access);

AttrValue toAttrValue(nb::handle value);
/// From `Attrs`, a mapping or `None`.
Attrs toAttrs(nb::handle attrs);
/// The bytes of a `str`, `bytes` or `os.PathLike`, as the file system has them.
std::string toPath(nb::handle path);
DType toDType(const std::string& name);
Shape toShape(const nb::sequence& extents);

using Array = nb::ndarray<nb::ro>;
/// Views a DLPack tensor or a buffer as it is. Nothing for any other value.
std::optional<Array> viewArray(nb::handle value);
/// Copies the elements of a NumPy array or a DLPack tensor.
Tensor toTensor(nb::handle array);

/// Sets the `weights` or the `weightsPath` of a request, from a dict of arrays, a path or `None`.
template <class Request>
void setWeights(Request& request, nb::handle params) {
  if (nb::isinstance<nb::dict>(params)) {
    NamedTensors& weights = request.weights.emplace();
    for (const auto [key, value] : nb::borrow<nb::dict>(params))
      weights[nb::str(key).c_str()] = toTensor(value);
  } else if (!params.is_none()) {
    request.weightsPath = toPath(params);
  }
}
/// Arrays that own copies of the weights, by name.
nb::dict toArrays(const NamedTensors& weights);

inline std::shared_ptr<const SourceFile> fileOf(const Module& module) {
  return module.source ? module.source->file() : nullptr;
}

/// The absolute path that `baton.load` read the module from; empty if it came from a string or was built.
std::string loadedPathOf(const Module& module);

/// Runs `work`, and places the errors that it throws in the file.
template <class Work>
auto locatedIn(const std::shared_ptr<const SourceFile>& file, const Work& work) {
  try {
    return work();
  } catch (ProgramError& error) {
    if (!error.file) error.file = file;
    throw;
  }
}

/// Runs `work` on the typed module, once the request knows where that came from. Other Python threads go on.
template <class Request, class Work>
auto withTypedModule(const Module& module, Request& request, const Work& work) {
  const nb::gil_scoped_release release;
  const std::shared_ptr<const SourceFile> file = fileOf(module);
  if (Diagnostics faults = checkWellFormed(module); hasErrors(faults))
    throw ProgramError(std::move(faults), file);
  request.sourcePath = loadedPathOf(module);
  request.config =
      ConfigFinder().forFile(request.sourcePath.empty() && file ? file->name() : request.sourcePath);
  return locatedIn(file, [&] { return work(typed(module)); });
}

template <class T>
std::optional<T> unlessNull(T value) {
  return value ? std::optional<T>(std::move(value)) : std::nullopt;
}

}  // namespace baton::python

// NOLINTBEGIN(readability-identifier-naming): nanobind chooses these names.
namespace nanobind::detail {

/// Converts a value of the core to and from the Python class whose instances hold it in `kMember`.
template <class Held, class Object, Held Object::* kMember>
struct HeldCaster {
  NB_TYPE_CASTER(Held, const_name<Object>())

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<Object>(source) || !inst_ready(source)) return false;
    value = inst_ptr<Object>(source)->*kMember;
    if constexpr (std::is_same_v<Held, baton::Expr>)
      baton::python::useSource(inst_ptr<Object>(source)->source);
    return true;
  }
  static handle from_cpp(const Held& held, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return baton::python::toPython(held).release();
  }
};

template <>
struct type_caster<baton::Expr>
    : HeldCaster<baton::Expr, baton::python::ExprObject, &baton::python::ExprObject::expr> {};
/// A node of a known kind, which signatures then name.
template <class Node>
struct type_caster<baton::Ref<Node>> {
  NB_TYPE_CASTER(baton::Ref<Node>, const_name<baton::python::ObjectOf<Node>>())

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    baton::Expr expr;
    if (try_cast(source, expr)) value = expr->tryAs<Node>();
    return static_cast<bool>(value);
  }
  static handle from_cpp(const Value& node, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return baton::python::toPython(node).release();
  }
};

template <>
struct type_caster<baton::Type>
    : HeldCaster<baton::Type, baton::python::TypeObject, &baton::python::TypeObject::type> {};

template <>
struct type_caster<baton::Symbol> {
  NB_TYPE_CASTER(baton::Symbol, const_name("str"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::string text;
    if (!try_cast(source, text)) return false;
    value = text;
    return true;
  }
  static handle from_cpp(baton::Symbol symbol, rv_policy policy, cleanup_list* cleanup) noexcept {
    return make_caster<std::string>::from_cpp(symbol.str(), policy, cleanup);
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
