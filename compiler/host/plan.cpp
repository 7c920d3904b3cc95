// Gathers runs of static kernels into plans. A value that is used only within its run gets a place in the
// workspace; one that outlives it becomes a tensor, which is the caller's own if the function returns it.
#include <unordered_map>

#include "compiler/host/arena.h"
#include "compiler/host/code.h"
#include "compiler/runtime/heap.h"

namespace baton::host {
namespace {

constexpr int64_t kHostAlignment = 64, kDeviceAlignment = 256;

/// Saturates above `kBatonMostBytes`.
int64_t bytesOf(Type tensor) {
  return std::min(elementCount(tensor.shape()).value_or(INT64_MAX), kBatonMostBytes + 1) *
         tensor.dtype().bytes();
}

bool holdsOnlyTensors(Type type) {
  return type.isTensor() ||
         (type.isTuple() && std::all_of(type.parts().begin(), type.parts().end(), holdsOnlyTensors));
}

/// Finds the registers that are sure to be returned, and their positions among the result's tensors.
class ReturnedValues {
 public:
  explicit ReturnedValues(const Code& code) : code_(code), positions_(code.registerTypes.size(), -1) {
    for (const Instruction& instruction : code.instructions) {
      const int32_t opcode = instruction.opcode;
      if (opcode == kLabel || opcode == kBatonJump || opcode == kBatonJumpUnless) writers_.clear();
      for (const Register written : instruction.writes) writers_[written] = &instruction;
      if (opcode == kBatonReturn) number(instruction.reads[0], 0);
    }
  }
  int32_t positionOf(Register value) const { return positions_[value]; }

 private:
  /// Gives the position after the value's tensors, or -1 if that cannot be known.
  int32_t number(Register value, int32_t position) {
    const auto writer = writers_.find(value);
    if (writer != writers_.end() && writer->second->opcode == kBatonRecord) {
      for (const Register field : writer->second->reads) {
        if (position >= 0) position = number(field, position);
      }
      return position;
    }
    const Type type = code_.registerTypes[value];
    if (!holdsOnlyTensors(type)) return -1;
    if (writer != writers_.end() && positions_[value] < 0) positions_[value] = position;
    return position + static_cast<int32_t>(flattenTuple(type).size());
  }

  const Code& code_;
  std::vector<int32_t> positions_;
  /// Since the last branch.
  std::map<Register, const Instruction*> writers_;
};

class Planner {
 public:
  Planner(Code& code, const KernelTable& kernels, ProgramWriter& writer)
      : code_(code), kernels_(kernels), writer_(writer), lastRead_(lastReads(code)), returned_(code) {}

  void run() {
    for (const Instruction& instruction : code_.instructions) {
      if (!absorb(instruction)) {
        // Fields and views of earlier values need not end the run, since they can go before it.
        const bool isIndependent = (instruction.opcode == kBatonField || instruction.opcode == kBatonView) &&
                                   !values_.contains(instruction.reads[0]);
        if (!isIndependent) finishRun();
        emit(instruction);
      }
      ++position_;
    }
    code_.instructions = std::move(planned_);
  }

 private:
  /// Memory that the run's kernels use: an input of the run, a constant, or a kernel's result or scratch.
  struct Storage {
    BatonOperand operand{0, kBatonWorkspaceBase};
    int64_t bytes = 0;
    size_t lastStep = 0;
    /// The register of the tensor that has the memory after the run, or -1.
    Register owner = -1;
  };
  struct Value {
    size_t storage;
    Type type;
  };
  struct Step {
    uint32_t site;
    std::vector<size_t> operands;
    size_t paramCount;
  };

  bool absorb(const Instruction& instruction) {
    if (instruction.opcode == kBatonConstant) {
      constants_[instruction.writes[0]] = instruction.immediate;
      return true;
    }
    if (instruction.opcode == kBatonView) return absorbView(instruction);
    if (instruction.opcode != kBatonRunKernel) return false;
    const KernelInfo& kernel = kernels_[writer_.sites[instruction.site].kernel];
    if (kernel.isStatic()) addStep(instruction, kernel);
    return kernel.isStatic();
  }

  bool absorbView(const Instruction& view) {
    const Type type = writer_.constantType(view.immediate);
    if (const auto constant = constants_.find(view.reads[0]); constant != constants_.end()) {
      if (bytesOf(writer_.constantType(constant->second)) != bytesOf(type)) return false;
      const int32_t reshaped = writer_.addConstant(type, writer_.constants[constant->second].offset);
      constants_[view.writes[0]] = reshaped;
      return true;
    }
    const auto viewed = values_.find(view.reads[0]);
    if (viewed == values_.end() || bytesOf(viewed->second.type) != bytesOf(type)) return false;
    values_[view.writes[0]] = {viewed->second.storage, type};
    return true;
  }

  void addStep(const Instruction& call, const KernelInfo& kernel) {
    // A shape that differs is an error only if it is reached, so it is left to the check of a run's inputs.
    bool startsRun = onDevice_ != kernel.device.has_value();
    for (size_t i = 0; i < call.reads.size(); ++i) {
      const auto known = values_.find(call.reads[i]);
      startsRun |= known != values_.end() && known->second.type != kernel.params[i];
    }
    if (startsRun) finishRun();
    onDevice_ = kernel.device.has_value();

    Step step{call.site, {}, call.reads.size()};
    for (size_t i = 0; i < call.reads.size(); ++i)
      step.operands.push_back(storageOf(call.reads[i], kernel.params[i], call.site));
    for (size_t i = 0; i < call.writes.size(); ++i) {
      step.operands.push_back(addStorage({.bytes = bytesOf(kernel.results[i])}));
      values_[call.writes[i]] = {step.operands.back(), kernel.results[i]};
    }
    step.operands.push_back(addStorage({.bytes = kernel.scratchBytes()}));
    for (const size_t storage : step.operands) storages_[storage].lastStep = steps_.size();
    steps_.push_back(std::move(step));
  }

  size_t addStorage(Storage storage) {
    storages_.push_back(storage);
    return storages_.size() - 1;
  }

  size_t storageOf(Register value, Type type, uint32_t site) {
    if (const auto known = values_.find(value); known != values_.end()) return known->second.storage;
    if (const auto constant = constants_.find(value);
        constant != constants_.end() && writer_.constantType(constant->second) == type)
      return addStorage({.operand = {writer_.constants[constant->second].offset, kBatonWeightsBase}});
    const auto [input, isNew] = inputStorages_.try_emplace({value, type.node()}, storages_.size());
    if (isNew) {
      addStorage({.operand = {0, kBatonFirstTensorBase + static_cast<int64_t>(inputs_.size())}});
      inputs_.push_back({writer_.tensorType(type.dtype(), type.shape()), site, -1});
      inputRegisters_.push_back(value);
    }
    return input->second;
  }

  void finishRun() {
    if (steps_.empty()) return;
    Instruction run{kBatonRunPlan,
                    static_cast<int32_t>(writer_.plans.size()),
                    std::move(inputRegisters_),
                    {},
                    steps_[0].site};
    std::vector<BatonPlanTensor> outputs;
    std::vector<Instruction> views;
    for (const auto& [name, value] : values_) {
      if (lastRead_[name] < position_) continue;
      Storage& storage = storages_[value.storage];
      if (storage.owner >= 0) {
        views.push_back({kBatonView, writer_.addConstant(value.type, 0), {storage.owner}, {name}});
        continue;
      }
      storage.owner = name;
      storage.operand.base = kBatonFirstTensorBase + static_cast<int64_t>(inputs_.size() + outputs.size());
      outputs.push_back(
          {writer_.tensorType(value.type.dtype(), value.type.shape()), 0, returned_.positionOf(name)});
      run.writes.push_back(name);
    }
    writer_.plans.push_back(
        {writer_.list(inputs_), writer_.list(outputs), writer_.list(placeSteps()), onDevice_});
    emit(run);
    planned_.insert(planned_.end(), views.begin(), views.end());
    steps_.clear();
    storages_.clear();
    values_.clear();
    inputs_.clear();
    inputRegisters_ = {};
    inputStorages_.clear();
  }

  std::vector<BatonStep> placeSteps() {
    Arena arena(onDevice_ ? kDeviceAlignment : kHostAlignment);
    std::vector<BatonStep> placed;
    for (const Step& step : steps_) {
      std::vector<BatonOperand> operands;
      for (const size_t number : step.operands) {
        Storage& storage = storages_[number];
        if (operands.size() >= step.paramCount && storage.operand.base == kBatonWorkspaceBase)
          storage.operand.offset = arena.take(storage.bytes);
        if (arena.size() > kBatonMostBytes) refuseAsTooLarge(step.site);
        operands.push_back(storage.operand);
      }
      for (const size_t number : step.operands) {
        Storage& storage = storages_[number];
        if (storage.lastStep == placed.size() && storage.operand.base == kBatonWorkspaceBase)
          arena.give(storage.operand.offset, std::exchange(storage.bytes, 0));
      }
      placed.push_back({step.site, writer_.list(operands)});
    }
    int64_t& workspace = onDevice_ ? writer_.header.device_workspace_bytes : writer_.header.workspace_bytes;
    workspace = std::max(workspace, arena.size());
    return placed;
  }

  [[noreturn]] void refuseAsTooLarge(uint32_t site) const {
    const BatonPlace& place = writer_.sites[site].place;
    throw ProgramError("cannot-compile", "the values that are alive here need more than 64 TiB",
                       {place.begin, place.end});
  }

  /// Loads each constant that the instruction reads right before it, into a register of its own.
  void emit(Instruction instruction) {
    for (Register& read : instruction.reads) {
      const auto constant = constants_.find(read);
      if (constant == constants_.end()) continue;
      read = static_cast<Register>(code_.registerTypes.size());
      code_.registerTypes.emplace_back();
      planned_.push_back({kBatonConstant, constant->second, {}, {read}});
    }
    planned_.push_back(std::move(instruction));
  }

  Code& code_;
  const KernelTable& kernels_;
  ProgramWriter& writer_;
  const std::vector<int64_t> lastRead_;
  const ReturnedValues returned_;
  int64_t position_ = 0;
  std::vector<Instruction> planned_;
  std::unordered_map<Register, int32_t> constants_;

  // The run so far.
  bool onDevice_ = false;
  std::vector<Step> steps_;
  std::vector<Storage> storages_;
  std::map<Register, Value> values_;
  std::vector<BatonPlanTensor> inputs_;
  Registers inputRegisters_;
  std::map<std::pair<Register, const TypeNode*>, size_t> inputStorages_;
};

}  // namespace

void planStaticRuns(Code& code, const KernelTable& kernels, ProgramWriter& writer) {
  Planner(code, kernels, writer).run();
}

}  // namespace baton::host
