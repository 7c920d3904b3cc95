// The emitter's addresses, loads and stores.
#include <algorithm>

#include "compiler/codegen/llvm/emitter.h"

namespace baton::codegen {

using llvm::Value;
using loop::Opcode;
using loop::Scalar;

namespace {

int64_t wrappingMultiplyAdd(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b) + static_cast<uint64_t>(c));
}

}  // namespace

void LlvmEmitter::Linear::add(const Linear& other, int64_t factor) {
  constant = wrappingMultiplyAdd(other.constant, factor, constant);
  laneStride = wrappingMultiplyAdd(other.laneStride, factor, laneStride);
  for (const Term& term : other.terms) {
    auto same =
        std::find_if(terms.begin(), terms.end(), [&](const Term& own) { return own.value == term.value; });
    if (same == terms.end()) same = terms.insert(same, {term.value, 0, term.depth});
    same->factor = wrappingMultiplyAdd(term.factor, factor, same->factor);
    if (same->factor == 0) terms.erase(same);
  }
}

const LlvmEmitter::Linear& LlvmEmitter::linear(const Scalar& index) {
  // Constants are not nodes, so they share one entry that holds until the next of them.
  if (index.isConstant()) return forms_[nullptr] = {.constant = index.integer()};
  if (const auto known = forms_.find(index.node()); known != forms_.end()) return known->second;
  Linear form = computeLinear(index);
  return forms_[index.node()] = std::move(form);
}

LlvmEmitter::Linear LlvmEmitter::computeLinear(const Scalar& index) {
  const Opcode op = index.op();
  if (op == Opcode::Var && vars_.contains(index.node())) return vars_[index.node()].form;
  if (op == Opcode::Broadcast) return linear(index.operand(0));
  int depth = op == Opcode::Load ? depth_ : 0;
  std::vector<Linear> parts;
  for (const Scalar& operand : op == Opcode::Load ? std::span<const Scalar>() : index.operands()) {
    if (operand.dtype().element() != kInt64) {
      depth = depth_;
      continue;
    }
    parts.push_back(linear(operand));
    for (const Linear::Term& term : parts.back().terms) depth = std::max(depth, term.depth);
  }
  Linear form;
  if (op == Opcode::Add || op == Opcode::Sub) {
    form = std::move(parts[0]);
    form.add(parts[1], op == Opcode::Add ? 1 : -1);
  } else if (op == Opcode::Neg) {
    form.add(parts[0], -1);
  } else if (op == Opcode::Mul && (parts[0].isConstant() || parts[1].isConstant())) {
    const size_t factor = parts[0].isConstant() ? 0 : 1;
    form.add(parts[1 - factor], parts[factor].constant);
  } else if (op == Opcode::Ramp && parts.size() == 2 && parts[1].isConstant()) {
    form = std::move(parts[0]);
    form.laneStride = parts[1].constant;
  } else if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(emit(index))) {
    form.constant = known->getSExtValue();
  } else {
    form.terms.push_back({emit(index), 1, depth});
  }
  return form;
}

LlvmEmitter::Linear LlvmEmitter::timesExtent(const Linear& form, Value* extent, int lanes) {
  Linear product;
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(extent)) {
    product.add(form, known->getSExtValue());
    return product;
  }
  for (const Linear::Term& term : form.terms) {
    Value* factor = term.value->getType()->isVectorTy() ? splat(extent, lanes) : extent;
    product.terms.push_back({ir_.CreateMul(term.value, factor), term.factor, term.depth});
  }
  if (form.constant != 0) product.terms.push_back({extent, form.constant, 0});
  if (form.laneStride != 0)
    product.terms.push_back({ramp(ir_.getInt64(0), extent, lanes), form.laneStride, 0});
  return product;
}

LlvmEmitter::Linear LlvmEmitter::positionOf(const loop::Buffer& buffer, std::span<const Scalar> index,
                                            int lanes) {
  BATON_CHECK(boundBuffer(buffer), "a buffer is declared before it is used");
  Linear position;
  bool isPerLane = false;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (axis > 0) position = timesExtent(position, boundBuffer(buffer)->extents[axis], lanes);
    position.add(linear(index[axis]), 1);
    isPerLane |= index[axis].lanes() > 1;
  }
  if (!isPerLane) position.laneStride = 1;
  return position;
}

Value* LlvmEmitter::sumOf(std::span<const Linear::Term> terms, int lanes) {
  Value* sum = nullptr;
  for (const Linear::Term& term : terms) {
    Value* value = splat(term.value, lanes);
    if (term.factor != 1)
      value = ir_.CreateMul(value, llvm::ConstantInt::getSigned(value->getType(), term.factor));
    sum = sum ? ir_.CreateAdd(sum, value) : value;
  }
  return sum;
}

LlvmEmitter::Access LlvmEmitter::accessAt(const loop::Buffer& buffer, Linear position,
                                          const Scalar& predicate, DType dtype) {
  const BoundBuffer& bound = *boundBuffer(buffer);
  llvm::Type* element = memoryTypeOf(buffer.dtype().element());
  llvm::Type* unit =
      buffer.dtype().lanes == 1 ? element : llvm::ArrayType::get(element, buffer.dtype().lanes);
  // What changes least is summed first, so that it can leave the inner loops.
  std::vector<Linear::Term>& terms = position.terms;
  std::stable_sort(terms.begin(), terms.end(),
                   [](const auto& a, const auto& b) { return a.depth < b.depth; });
  const auto vectors = std::stable_partition(
      terms.begin(), terms.end(), [](const auto& term) { return !term.value->getType()->isVectorTy(); });

  if (std::exchange(basesBlock_, ir_.GetInsertBlock()) != ir_.GetInsertBlock()) bases_.clear();
  BaseKey key{{bound.pointer, buffer.dtype().bytes()}};
  for (auto term = terms.begin(); term != vectors; ++term) key.emplace_back(term->value, term->factor);
  Value*& base = bases_[key];
  if (!base)
    base = key.size() == 1 ? bound.pointer
                           : ir_.CreateGEP(unit, bound.pointer, sumOf({terms.begin(), vectors}, 1));
  Value* address = position.constant == 0 ? base : ir_.CreateGEP(unit, base, ir_.getInt64(position.constant));

  if (dtype.lanes > buffer.dtype().lanes && (position.laneStride != 1 || vectors != terms.end())) {
    BATON_CHECK(buffer.dtype().lanes == 1, "gathers and scatters are of scalar elements");
    Value* offsets = ramp(ir_.getInt64(0), ir_.getInt64(position.laneStride), dtype.lanes);
    if (vectors != terms.end()) offsets = ir_.CreateAdd(sumOf({vectors, terms.end()}, dtype.lanes), offsets);
    address = ir_.CreateGEP(unit, address, offsets);
  }
  Value* condition = predicate.isNull() ? ir_.getTrue() : emit(predicate);
  const auto* known = llvm::dyn_cast<llvm::Constant>(condition);
  return {address, known && known->isAllOnesValue() ? nullptr : condition, memoryTypeOf(dtype),
          llvm::Align(dtype.element().bytes()), bound.aliasTag};
}

LlvmEmitter::Access LlvmEmitter::accessOf(const Scalar& load) {
  const loop::Buffer& buffer = load.node()->buffer;
  const std::span<const Scalar> operands = load.operands();
  return accessAt(buffer, positionOf(buffer, operands.first(operands.size() - 1), load.lanes()),
                  operands.back(), load.dtype());
}

void LlvmEmitter::store(const loop::Stmt& stmt) {
  int lanes = std::max(stmt.value.lanes(), stmt.predicate.lanes());
  for (const Scalar& entry : stmt.index) lanes = std::max(lanes, entry.lanes());
  Value* value = toMemory(splat(emit(stmt.value), lanes));
  const DType dtype = stmt.buffer.dtype().withLanes(lanes);
  emitStore(accessAt(stmt.buffer, positionOf(stmt.buffer, stmt.index, lanes), stmt.predicate, dtype), value);
}

Value* LlvmEmitter::emitLoad(const Access& access) {
  const auto tagged = [&](llvm::Instruction* instruction) {
    instruction->setMetadata(llvm::LLVMContext::MD_tbaa, access.aliasTag);
    return instruction;
  };
  const auto plainLoad = [&]() -> Value* {
    return tagged(ir_.CreateAlignedLoad(access.type, access.address, access.alignment));
  };
  Value* zero = llvm::Constant::getNullValue(access.type);
  if (access.address->getType()->isVectorTy()) {
    Value* mask = access.predicate ? splat(access.predicate, lanesOf(access.type)) : nullptr;
    return tagged(ir_.CreateMaskedGather(access.type, access.address, access.alignment, mask, zero));
  }
  if (!access.predicate) return plainLoad();
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(access.predicate); known && known->isNullValue())
    return zero;
  if (access.predicate->getType()->isVectorTy())
    return tagged(
        ir_.CreateMaskedLoad(access.type, access.address, access.alignment, access.predicate, zero));
  return emitIf(access.predicate, plainLoad, zero);
}

void LlvmEmitter::emitStore(const Access& access, Value* value) {
  const bool isMasked = access.predicate && access.predicate->getType()->isVectorTy();
  emitIf(access.predicate && !isMasked ? access.predicate : ir_.getTrue(), [&] {
    llvm::Instruction* store = nullptr;
    if (access.address->getType()->isVectorTy()) {
      store = ir_.CreateMaskedScatter(value, access.address, access.alignment,
                                      isMasked ? access.predicate : nullptr);
    } else if (isMasked) {
      store = ir_.CreateMaskedStore(value, access.address, access.alignment, access.predicate);
    } else {
      store = ir_.CreateAlignedStore(value, access.address, access.alignment);
    }
    store->setMetadata(llvm::LLVMContext::MD_tbaa, access.aliasTag);
  });
}

}  // namespace baton::codegen
