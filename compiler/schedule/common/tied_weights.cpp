#include "compiler/schedule/common/tied_weights.h"

#include <algorithm>

#include "compiler/schedule/common/contraction.h"

namespace baton::schedule {
namespace {

/// A smaller table is not worth the slower lookups.
constexpr int64_t kLeastTiedBytes = 16 << 10;

std::pair<const void*, int64_t> memoryOf(const Tensor& tensor) { return {tensor.data(), tensor.bytes()}; }

Index indexOf(const Scalar& load) { return {load.operands().begin(), load.operands().end() - 1}; }

bool isLookup(const Scalar& part) {
  const Tensor* table = part.op() == Opcode::Load ? part.node()->buffer.contents() : nullptr;
  const auto readsMemory = [](const Scalar& entry) { return containsOp(entry, Opcode::Load); };
  return table && table->bytes() >= kLeastTiedBytes && table->isContiguous() &&
         std::ranges::any_of(indexOf(part), readsMemory);
}

bool coversSource(const StoredFields& fields, const Axes& axes) {
  std::vector<std::pair<int64_t, int64_t>> stridesAndExtents;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i].extent.isConstant()) return false;
    if (!axes[i].extent.is(1)) stridesAndExtents.emplace_back(fields.strides[i], axes[i].extent.integer());
  }
  std::ranges::sort(stridesAndExtents);
  int64_t covered = 1;
  for (const auto& [stride, extent] : stridesAndExtents) {
    if (stride != covered) return false;
    covered *= extent;
  }
  return fields.first == 0 && covered == fields.source.size() * fields.fieldsInElement();
}

const Shape& layoutOf(const Scalar& copy) { return loadsOf(copy).front().node()->buffer.contents()->shape(); }

}  // namespace

bool TiedWeights::onlyLooksUp(const loop::Kernel& kernel) {
  bool looksUp = false, multiplies = false;
  loop::forEachNode(kernel.body, [&](const Scalar& part) {
    looksUp |= isLookup(part);
    multiplies |= isProductSum(part);
  });
  return looksUp && !multiplies;
}

bool TiedWeights::noteLookups(const loop::Kernel& kernel) {
  bool found = false;
  loop::forEachNode(kernel.body, [&](const Scalar& part) {
    if (!isLookup(part)) return;
    tables_.insert(part.node()->buffer.contents()->data());
    found = true;
  });
  return found;
}

bool TiedWeights::isLookedUp(const Scalar& value) const {
  return std::ranges::any_of(loadsOf(value), [&](const Scalar& load) {
    const Tensor* contents = load.node()->buffer.contents();
    return contents && tables_.contains(contents->data());
  });
}

void TiedWeights::noteCopy(const Scalar& value, const Axes& axes, const Scalar& copy,
                           loop::Simplifier& simplifier) {
  if (!isLookedUp(value)) return;
  // A product converts its operand only in ways that can be undone, unless it rounds floats.
  if (value.op() == Opcode::Cast &&
      (value.dtype().isInteger() ? value.operand(0).dtype().isInteger()
                                 : value.dtype().bits >= value.operand(0).dtype().bits))
    return noteCopy(value.operand(0), axes, cast(value.operand(0).dtype(), copy), simplifier);
  if (value.op() == Opcode::Sub && value.dtype().isInteger() && value.operand(1).isConstant())
    return noteCopy(value.operand(0), axes, copy + value.operand(1), simplifier);
  const std::optional<StoredFields> fields = StoredFields::of(value, axes, simplifier);
  if (!fields || !coversSource(*fields, axes)) return;
  const Copy noted{*fields, axes, cast(value.dtype(), copy)};
  const std::lock_guard lock(mutex_);
  Copy& kept = copies_.try_emplace(memoryOf(fields->source), noted).first->second;
  // Which of several copies is kept must not depend on the order in which threads come here.
  if (layoutOf(copy) < layoutOf(kept.value)) kept = noted;
}

Scalar TiedWeights::Copy::at(const Scalar& position) const {
  Scalar element;
  for (int64_t part = 0; part < fields.fieldsInElement(); ++part) {
    const Scalar field = position * fields.fieldsInElement() + part;
    Index place;
    for (size_t i = 0; i < axes.size(); ++i)
      place.push_back(axes[i].extent.is(1) ? 0 : field / fields.strides[i] % axes[i].extent);
    const Scalar bits = substitute(value, varsOf(axes), place);
    element = part == 0 ? bits : element | bits << part * fields.bits;
  }
  return element;
}

void TiedWeights::readCopies(loop::Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  kernel.body = loop::Rewriter([&](const Scalar& /*before*/, const Scalar& part) {
    if (!isLookup(part)) return part;
    const Buffer& table = part.node()->buffer;
    const auto copy = copies_.find(memoryOf(*table.contents()));
    if (copy == copies_.end() || copy->second.value.dtype() != table.dtype()) return part;
    return when(part.operands().back(), copy->second.at(table.position(indexOf(part))),
                Scalar::ofInteger(table.dtype(), 0));
  })(kernel.body);
}

}  // namespace baton::schedule
