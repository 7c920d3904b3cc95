// The one record that defines an operator. Checking, hover, lint, folding and code generation all read it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/attrs.h"

namespace baton {

class OpContext;
class Lowering;

/// What an attribute may hold. The checker tests this before a relation runs; `None` passes where
/// it is the default.
enum class AttrKind : uint8_t { Bool, Int, Float, String, DType, Ints, Floats, IntLists, Any };

struct AttrSpec {
  std::string_view name;
  AttrKind kind;
  /// Empty if the attribute is required; `kNone` if it defaults to null.
  std::optional<AttrValue> fallback;
  std::string_view doc;
  /// The only strings allowed, if they are limited.
  std::vector<std::string_view> choices;
};
inline constexpr std::nullopt_t kRequired = std::nullopt;
inline const AttrValue kNone;

struct ArgSpec {
  std::string_view name;
  std::string_view doc;
};

/// How an operator's result depends on its arguments, which decides what it fuses with.
enum class Fusion : uint8_t {
  Elementwise,  ///< Each element comes from the same position of the first argument.
  Broadcast,    ///< The same, for several arguments after NumPy's broadcasting.
  Injective,    ///< Each element comes from a few elements anywhere: transposes, slices, gathers.
  Reduction,    ///< Folds whole axes: sums, softmax, normalisation.
  Contraction,  ///< Convolutions, matrix products and pooling; elementwise work fuses after them.
  Opaque,       ///< Fuses with nothing.
};

/// A part that an operator can play in a fused kernel, beyond what its `Fusion` says.
enum class FusionRole : uint8_t {
  None,
  Rearrangement,   ///< Reading through it costs nothing, so each kernel that reads it repeats it.
  Concatenation,   ///< Each of its arguments can be computed straight into its part of the result.
  Pooling,         ///< A sliding window without weights.
  BatchedProduct,  ///< Attention is two of these with a `Softmax` between them.
  Softmax,
};

/// Definitions, and the text that they view, live as long as the process.
struct OpDef {
  std::string_view name;
  std::string_view doc;
  std::vector<ArgSpec> args;
  /// TVM's class for the attributes, such as `relay.attrs.Conv2DAttrs`.
  std::string_view attrsClass;
  std::vector<AttrSpec> attrs;
  Fusion fusion = Fusion::Opaque;
  FusionRole role = FusionRole::None;
  /// Checks the arguments and gives the result's type. It runs again on symbolic extents when a kernel is
  /// built, so it is also the shape function and the run-time check.
  std::function<void(OpContext&)> relate;
  /// Computes the result in the loop IR. Empty for an operator that has only a type.
  std::function<void(Lowering&)> lower;

  /// The result is the first argument's elements in the same order, as with `reshape`; `lower` is implied.
  bool view = false;
  /// The result is the first argument itself, whatever its type, as with annotations; `lower` is implied.
  bool identity = false;
  /// The relation looks at the values of constant arguments, not only at their types.
  bool readsConstants = false;
  /// A call has an effect beyond its result, so it is never folded, merged or dropped.
  bool stateful = false;
  /// Any number of arguments is allowed.
  bool variadic = false;
  /// Nothing is known but the name, which a file used.
  bool unknown = false;

  const AttrSpec* findAttr(std::string_view attrName) const;
};

/// Reads a call's attributes, with the operator's defaults for those that are not written.
class AttrReader {
 public:
  AttrReader(const OpDef& op, const Attrs& attrs) : op_(&op), attrs_(&attrs) {}

  const OpDef& op() const { return *op_; }
  const Attrs& attrs() const { return *attrs_; }
  const AttrValue& attr(std::string_view name) const;

  bool isNone(std::string_view name) const { return attr(name).isNone(); }
  bool flag(std::string_view name) const { return attr(name).real() != 0; }
  int64_t integer(std::string_view name) const { return attr(name).integer(); }
  double real(std::string_view name) const { return attr(name).real(); }
  const std::string& text(std::string_view name) const { return attr(name).text(); }
  std::vector<int64_t> integers(std::string_view name) const { return attr(name).integers(); }
  std::vector<double> reals(std::string_view name) const { return attr(name).reals(); }
  /// Gives `otherwise` for null, the empty string and `void`.
  DType dtype(std::string_view name, DType otherwise = kVoid) const;

 private:
  const OpDef* op_;
  const Attrs* attrs_;
};

}  // namespace baton
