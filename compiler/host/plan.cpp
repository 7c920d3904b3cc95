// Gathers runs of kernels into plans. A value that is used only within its run gets a place in the workspace;
// one that outlives it becomes a tensor, which is the caller's own if the function returns it. The places are
// worked out here if all shapes are static, and otherwise by the runtime, for the sizes of a call.
#include <numeric>
#include <unordered_map>

#include "compiler/host/code.h"
#include "compiler/runtime/arena.h"
#include "compiler/runtime/heap.h"

namespace baton::host {
namespace {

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

/// Memory that a run's kernels use: an input of the run, a constant, or a kernel's result or scratch.
struct Storage {
  int32_t base = kBatonWorkspaceBase;
  int64_t offset = 0;
  /// Only a static run needs this.
  int64_t bytes = 0;
  /// The position of an input of the run whose memory this may take over, or -1.
  int32_t replaced = -1;
};

/// A step whose result may take the place of a parameter. Both are positions among the run's operands.
struct Update {
  size_t firstOperand, param, result;
};

struct Value {
  size_t storage;
  /// As far as the run knows it. An extent that is not static is found at run time.
  Type type;
  /// Where the shape starts among the run's extents.
  uint32_t shapeAt;
};

/// The kernels that have been gathered for one plan.
struct Run {
  /// Stands for the elements of an operand whose step does not touch them.
  static constexpr size_t kNoStorage = 0;

  /// Views suit either side.
  std::optional<bool> onDevice;
  bool isOpen = false;
  std::vector<BatonStep> steps;
  /// Of one step after another.
  std::vector<Value> operands;
  std::vector<Update> updates;
  Shape extents;
  std::vector<Storage> storages{Storage{.base = kBatonNoBase}};
  std::map<Register, Value> values;
  std::vector<BatonPlanTensor> inputs;
  Registers inputRegisters;
  std::map<std::pair<Register, const TypeNode*>, Value> inputValues;

  size_t add(Storage storage) {
    storages.push_back(storage);
    return storages.size() - 1;
  }
  Value valueIn(size_t storage, Type type) {
    const Value value{storage, type, static_cast<uint32_t>(extents.size())};
    extents.insert(extents.end(), type.shape().begin(), type.shape().end());
    return value;
  }
};

class Planner {
 public:
  Planner(Code& code, const KernelTable& kernels, ProgramWriter& writer)
      : code_(code), kernels_(kernels), writer_(writer), lastRead_(lastReads(code)), returned_(code) {}

  void run() {
    for (const Instruction& instruction : code_.instructions) {
      if (!absorb(instruction)) {
        // Seeds, and fields and views of earlier values, need not end the run, since they can go before it.
        const bool isPart = instruction.opcode == kBatonField || instruction.opcode == kBatonView;
        const bool isIndependent =
            instruction.opcode == kBatonSeed || (isPart && !run_.values.contains(instruction.reads[0]));
        if (!isIndependent) finishRun();
        emit(instruction);
      }
      ++position_;
    }
    code_.instructions = std::move(planned_);
  }

 private:
  bool absorb(const Instruction& instruction) {
    if (instruction.opcode == kBatonConstant) {
      constants_[instruction.writes[0]] = instruction.immediate;
      return true;
    }
    if (instruction.opcode == kBatonView) return absorbView(instruction);
    if (instruction.opcode != kBatonRunKernel) return false;
    const KernelInfo& kernel = kernels_[writer_.sites[instruction.site].kernel];
    if (!kernel.isPlanned) return false;
    if (needsNewRun(instruction, kernel)) finishRun();
    addStep(instruction, kernel);
    return true;
  }

  bool absorbView(const Instruction& view) {
    const Type type = writer_.constantType(view.immediate);
    if (const auto constant = constants_.find(view.reads[0]); constant != constants_.end()) {
      if (bytesOf(writer_.constantType(constant->second)) != bytesOf(type)) return false;
      const int32_t reshaped = writer_.addConstant(type, writer_.constants[constant->second].offset);
      constants_[view.writes[0]] = reshaped;
      return true;
    }
    const auto viewed = run_.values.find(view.reads[0]);
    if (viewed == run_.values.end()) return false;
    const Value source = viewed->second;
    if (!source.type.isStatic() || bytesOf(source.type) != bytesOf(type)) return false;
    run_.values[view.writes[0]] = run_.valueIn(source.storage, type);
    return true;
  }

  bool needsNewRun(const Instruction& call, const KernelInfo& kernel) const {
    if (!kernel.viewed && run_.onDevice == !kernel.device) return true;
    // A shape that differs is an error only if it is reached, so it is left to the check of a run's inputs.
    for (size_t i = 0; i < call.reads.size(); ++i) {
      const auto known = run_.values.find(call.reads[i]);
      if (known == run_.values.end()) continue;
      const Type found = known->second.type, wanted = kernel.params[i];
      if (found.isStatic() && wanted.isStatic() && found != wanted) return true;
    }
    return false;
  }

  void addStep(const Instruction& call, const KernelInfo& kernel) {
    if (!kernel.viewed) run_.onDevice = kernel.device.has_value();
    run_.isOpen |= !kernel.isStatic();
    const size_t first = run_.operands.size();
    std::optional<size_t> viewedStorage;
    for (size_t i = 0; i < call.reads.size(); ++i) {
      // A view may outlive the run, and then needs a tensor to be a view of.
      const bool isViewed = kernel.viewed == i;
      std::optional<Value> value = isViewed ? std::nullopt : constantInPlace(call.reads[i], kernel.params[i]);
      if (!value) value = valueOf(call.reads[i], kernel.params[i], call.site);
      if (isViewed) viewedStorage = value->storage;
      addOperand(*value, kernel.readsParam[i] ? value->storage : Run::kNoStorage);
    }

    if (kernel.replaceable)
      run_.updates.push_back({first, first + *kernel.replaceable, run_.operands.size()});

    const loop::Kernel& declarations = kernel.declarations();
    const auto extentsAt = static_cast<uint32_t>(run_.extents.size());
    run_.extents.resize(extentsAt + countVariables(declarations));
    for (size_t i = 0; i < declarations.results.size(); ++i) {
      const loop::Buffer& result = declarations.results[i];
      const Type type = Type::tensor(result.staticShape(), result.dtype());
      const Value value =
          run_.valueIn(viewedStorage ? *viewedStorage : run_.add({.bytes = bytesOf(type)}), type);
      if (i < call.writes.size()) run_.values[call.writes[i]] = value;
      addOperand(value, viewedStorage ? Run::kNoStorage : value.storage);
    }
    const int64_t scratchBytes = kernel.scratchBytes();
    addOperand({}, scratchBytes > 0 ? run_.add({.bytes = scratchBytes}) : Run::kNoStorage);
    run_.steps.push_back({call.site, static_cast<uint32_t>(run_.operands.size() - first), extentsAt,
                          kernel.viewed.has_value()});
  }

  /// The operand has the value's shape, and its elements in `storage`.
  void addOperand(const Value& value, size_t storage) {
    run_.operands.push_back({storage, value.type, value.shapeAt});
    const int64_t input = run_.storages[storage].base - kBatonFirstTensorBase;
    if (input >= 0) run_.inputs[input].is_used = true;
  }

  std::optional<Value> constantInPlace(Register value, Type wanted) {
    const auto constant = constants_.find(value);
    if (constant == constants_.end()) return std::nullopt;
    const Type type = writer_.constantType(constant->second);
    if (wanted.isStatic() && type != wanted) return std::nullopt;
    return run_.valueIn(run_.add({kBatonWeightsBase, writer_.constants[constant->second].offset}), type);
  }

  Value valueOf(Register value, Type wanted, uint32_t site) {
    if (const auto known = run_.values.find(value); known != run_.values.end()) return known->second;
    const auto [input, isNew] = run_.inputValues.try_emplace({value, wanted.node()});
    if (isNew) {
      const auto base = static_cast<int32_t>(kBatonFirstTensorBase + run_.inputs.size());
      input->second = run_.valueIn(run_.add({base}), wanted);
      run_.inputs.push_back(describe(input->second));
      run_.inputs.back().site = site;
      run_.inputRegisters.push_back(value);
    }
    return input->second;
  }

  BatonPlanTensor describe(const Value& value) {
    return {.type = writer_.tensorType(value.type.dtype(), value.type.shape()),
            .shape_at = value.shapeAt,
            .returned_as = -1,
            .viewed = -1,
            .replaced = -1};
  }

  /// For each storage, the number of operands that have its elements and are yet to come, or that outlive the
  /// run. An input that the run takes under several types counts as one storage, which `shared` gives.
  std::vector<size_t> countUses(const std::vector<size_t>& shared) const {
    std::vector<size_t> uses(run_.storages.size());
    for (const Value& operand : run_.operands) ++uses[shared[operand.storage]];
    for (const auto& [name, value] : run_.values) uses[shared[value.storage]] += lastRead_[name] >= position_;
    for (const auto& [key, value] : run_.inputValues)
      uses[shared[value.storage]] += lastRead_[key.first] >= position_;
    return uses;
  }

  /// A result takes the place of a parameter that nothing needs afterwards. Whether it can take that of an
  /// input is left to the runtime, which knows who owns the memory.
  void updateInPlace() {
    std::vector<size_t> shared(run_.storages.size());
    std::iota(shared.begin(), shared.end(), 0);
    std::vector<size_t> merged = shared;
    std::map<Register, size_t> firstStorages;
    for (const auto& [key, value] : run_.inputValues)
      shared[value.storage] = firstStorages.try_emplace(key.first, value.storage).first->second;
    std::vector<size_t> uses = countUses(shared);
    size_t passed = 0;
    for (const auto& [firstOperand, param, result] : run_.updates) {
      for (; passed < firstOperand; ++passed) --uses[shared[run_.operands[passed].storage]];
      const size_t from = run_.operands[param].storage, to = run_.operands[result].storage;
      Storage &old = run_.storages[merged[from]], &fresh = run_.storages[to];
      if (uses[shared[from]] != 1) continue;
      if (old.base >= kBatonFirstTensorBase) fresh.replaced = old.base - kBatonFirstTensorBase;
      if (old.base != kBatonWorkspaceBase) continue;
      old.bytes = std::exchange(fresh.bytes, 0);
      merged[to] = merged[from];
    }
    for (Value& operand : run_.operands) operand.storage = merged[operand.storage];
    for (auto& [name, value] : run_.values) value.storage = merged[value.storage];
  }

  void finishRun() {
    if (run_.steps.empty()) return;
    if (!run_.updates.empty()) updateInPlace();
    Instruction call{kBatonRunPlan,
                     static_cast<int32_t>(writer_.plans.size()),
                     run_.inputRegisters,
                     {},
                     run_.steps[0].site};
    std::vector<BatonPlanTensor> outputs;
    for (const auto& [name, value] : run_.values) {
      if (lastRead_[name] < position_) continue;
      BatonPlanTensor output = describe(value);
      Storage& storage = run_.storages[value.storage];
      if (storage.base >= kBatonFirstTensorBase) {
        output.viewed = storage.base - kBatonFirstTensorBase;
      } else {
        storage.base = static_cast<int32_t>(kBatonFirstTensorBase + run_.inputs.size() + outputs.size());
        output.is_used = true;
        output.replaced = storage.replaced;
        output.returned_as = returned_.positionOf(name);
      }
      outputs.push_back(output);
      call.writes.push_back(name);
    }
    writePlan(outputs);
    emit(call);
    run_ = {};
  }

  void writePlan(const std::vector<BatonPlanTensor>& outputs) {
    std::vector<BatonBlock> blocks;
    for (Storage& storage : run_.storages) {
      if (storage.base != kBatonWorkspaceBase) continue;
      storage.offset = std::ssize(blocks);
      blocks.push_back({.bytes = storage.bytes});
    }
    std::vector<BatonOperand> operands;
    for (const Value& operand : run_.operands) {
      const Storage& storage = run_.storages[operand.storage];
      operands.push_back({storage.offset, storage.base, operand.shapeAt});
    }
    BatonProgram& header = writer_.header;
    const int64_t layoutOffset = header.layout_bytes;
    if (run_.isOpen) {
      header.most_blocks = std::max<int64_t>(header.most_blocks, std::ssize(blocks));
      header.layout_bytes +=
          static_cast<int64_t>(sizeof(BatonLayout) + operands.size() * sizeof(BatonOperand) +
                               run_.extents.size() * sizeof(int64_t));
    } else {
      layOutStaticRun(blocks, operands);
    }
    writer_.plans.push_back({writer_.list(run_.inputs), writer_.list(outputs), writer_.list(run_.steps),
                             writer_.list(operands), writer_.list(run_.extents),
                             run_.onDevice.value_or(false), run_.isOpen, layoutOffset});
  }

  void layOutStaticRun(std::vector<BatonBlock>& blocks, std::vector<BatonOperand>& operands) {
    const bool onDevice = run_.onDevice.value_or(false);
    std::vector<BatonGap> gaps(blocks.size());
    BatonArena arena{.alignment = onDevice ? kBatonDeviceAlignment : kBatonHostAlignment,
                     .gaps = gaps.data()};
    const size_t placed =
        baton_place_blocks(&arena, blocks.data(), run_.steps.data(), run_.steps.size(), operands.data());
    if (placed < run_.steps.size()) {
      const BatonPlace& place = writer_.sites[run_.steps[placed].site].place;
      throw ProgramError("cannot-compile", "the values that are alive here need more than 64 TiB",
                         {place.begin, place.end});
    }
    baton_resolve_operands(blocks.data(), operands.data(), operands.size());
    int64_t& workspace = onDevice ? writer_.header.device_workspace_bytes : writer_.header.workspace_bytes;
    workspace = std::max(workspace, arena.size);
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
  Run run_;
};

}  // namespace

void planRuns(Code& code, const KernelTable& kernels, ProgramWriter& writer) {
  Planner(code, kernels, writer).run();
}

}  // namespace baton::host
