// Masked loads and stores for processors that have none, which LLVM would take apart lane by lane.
#include <llvm/Analysis/VectorUtils.h>

#include <bit>

#include "compiler/codegen/llvm/emitter.h"

namespace baton::codegen {

using llvm::Value;

namespace {

/// The lanes from the first to the last that a mask holds. Two pieces, which may overlap, cover them.
struct Hull {
  int first = 0, count = 0;
  bool hasGaps = false;

  int pieceLanes() const { return static_cast<int>(std::bit_floor<unsigned>(count)); }
  int secondPiece() const { return first + count - pieceLanes(); }
};

/// Nothing unless the mask is constant and holds somewhere.
std::optional<Hull> hullOf(Value* mask) {
  const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
  Hull hull;
  for (int lane = 0; known && lane < lanesOf(mask->getType()); ++lane) {
    const auto* bit = llvm::dyn_cast_or_null<llvm::ConstantInt>(known->getAggregateElement(lane));
    if (!bit) return std::nullopt;
    if (bit->isZero()) continue;
    if (hull.count == 0) hull.first = lane;
    hull.hasGaps |= lane != hull.first + hull.count;
    hull.count = lane - hull.first + 1;
  }
  return hull.count > 0 ? std::optional(hull) : std::nullopt;
}

}  // namespace

LlvmEmitter::Access LlvmEmitter::partOf(const Access& access, int first, int lanes) {
  llvm::Type* element = access.type->getScalarType();
  return {ir_.CreateConstGEP1_64(element, access.address, first), nullptr,
          llvm::FixedVectorType::get(element, lanes), access.alignment, access.aliasTag};
}

/// All that lies between two wanted elements may be read.
Value* LlvmEmitter::loadByPlainParts(const Access& access) {
  Value *mask = access.predicate, *zero = llvm::Constant::getNullValue(access.type);
  const int lanes = lanesOf(access.type);
  if (const std::optional<Hull> hull = hullOf(mask)) {
    const int piece = hull->pieceLanes();
    std::vector<int> picks(lanes);
    for (int i = 0; i < hull->count; ++i)
      picks[hull->first + i] = i < piece ? i : i + 2 * piece - hull->count;
    Value* low = emitLoad(partOf(access, hull->first, piece));
    Value* high = emitLoad(partOf(access, hull->secondPiece(), piece));
    return ir_.CreateSelect(mask, ir_.CreateShuffleVector(low, high, picks), zero);
  }
  Access whole = access;
  whole.predicate =
      ir_.CreateAnd(ir_.CreateExtractElement(mask, uint64_t{0}), ir_.CreateExtractElement(mask, lanes - 1));
  Value* usual = ir_.CreateSelect(mask, emitLoad(whole), zero);
  return emitIf(ir_.CreateNot(whole.predicate), [&] { return LlvmEmitter::emitLoad(access); }, usual);
}

void LlvmEmitter::storeByPlainParts(const Access& access, Value* value) {
  if (const std::optional<Hull> hull = hullOf(access.predicate); hull && !hull->hasGaps) {
    for (const int first : {hull->first, hull->secondPiece()}) {
      emitStore(partOf(access, first, hull->pieceLanes()),
                ir_.CreateShuffleVector(value, llvm::createSequentialMask(first, hull->pieceLanes(), 0)));
    }
    return;
  }
  Access whole = access;
  whole.predicate = ir_.CreateAndReduce(access.predicate);
  emitStore(whole, value);
  emitIf(ir_.CreateNot(whole.predicate), [&] { LlvmEmitter::emitStore(access, value); });
}

}  // namespace baton::codegen
