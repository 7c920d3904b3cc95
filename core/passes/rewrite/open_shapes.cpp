#include "core/passes/rewrite/open_shapes.h"

#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/ir/type_extents.h"
#include "core/ops/registry.h"
#include "core/ops/tensor/reshape.h"
#include "core/types/relation.h"

namespace baton::passes {
namespace {

using Extents = std::vector<Extent>;
using enum ops::ReshapeCode;

Extents extentsOf(Type tensor) {
  Extents extents;
  for (const int64_t dim : tensor.shape()) extents.push_back(Extent::ofDim(dim));
  return extents;
}

Extent sizeOf(Type tensor) {
  Extent size = 1;
  for (const Extent extent : extentsOf(tensor)) size = size * extent;
  return size;
}

bool haveEqualShapes(Type a, Type b) { return std::ranges::equal(extentsOf(a), extentsOf(b), areEqual); }

template <class List>
List reversed(const List& list) {
  return {list.rbegin(), list.rend()};
}

/// Whether to use the code that splits an axis in two, which is the hardest to read.
enum class Splits : uint8_t { Avoided, Allowed };

/// A `newshape` that may turn one shape into the other.
Shape proposeCodes(const Extents& from, const Extents& to, Splits splits) {
  const auto isProduct = [](Extent whole, const Extents& parts, size_t first) {
    return first + 1 < parts.size() && whole == parts[first] * parts[first + 1];
  };
  const auto numberOrRest = [](Extent extent) { return extent.isConstant() ? extent.constant() : kInfer; };
  Shape codes;
  for (size_t i = 0, source = 0; i < to.size(); ++i, ++source) {
    const bool isOpen = source < from.size() && !from[source].isConstant();
    if (isOpen && to[i] == from[source]) {
      codes.push_back(kCopy);
    } else if (splits == Splits::Allowed && isOpen && isProduct(from[source], to, i) &&
               to[i].isConstant() != to[i + 1].isConstant()) {
      codes.insert(codes.end(), {kSplit, numberOrRest(to[i]), numberOrRest(to[i + 1])});
      ++i;
    } else if (!to[i].isConstant() && isProduct(to[i], from, source)) {
      codes.push_back(kMerge);
      ++source;
    } else {
      codes.push_back(numberOrRest(to[i]));
    }
  }
  return codes;
}

/// Null unless inference gives the call that type.
Expr callIfItGives(Type result, std::string_view name, const Expr& data, const Attrs& attrs) {
  const Type given[] = {data->type()};
  const Type inferred = resultOf({op(name), attrs, given, {}});
  return inferred && haveEqualShapes(inferred, result) ? makeCall(name, {data}, attrs) : Expr();
}

}  // namespace

bool haveEqualSizes(Type a, Type b) { return areEqual(sizeOf(a), sizeOf(b)); }

Expr reshapeByCodes(const Expr& data, Type result) {
  if (haveEqualShapes(data->type(), result)) return data;
  const Extents from = extentsOf(data->type()), to = extentsOf(result);
  for (const Splits splits : {Splits::Avoided, Splits::Allowed}) {
    const Attrs attrs{{"newshape", proposeCodes(from, to, splits)}};
    if (Expr call = callIfItGives(result, "reshape", data, attrs)) return call;
  }
  const Shape fromTheEnd = reversed(proposeCodes(reversed(from), reversed(to), Splits::Allowed));
  return callIfItGives(result, "contrib_reverse_reshape", data, {{"newshape", fromTheEnd}});
}

Expr broadcastByFixedExtents(const Expr& data, Type result) {
  if (haveEqualShapes(data->type(), result)) return data;
  Shape shape = result.shape();
  for (int64_t& extent : shape) extent = std::max<int64_t>(extent, -1);
  return callIfItGives(result, "broadcast_to", data, {{"shape", shape}});
}

}  // namespace baton::passes
