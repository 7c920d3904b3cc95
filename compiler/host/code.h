// A function's instructions between their first draft and their encoding.
#pragma once

#include <vector>

#include "compiler/host/kernel_table.h"

namespace baton::host {

using Register = int32_t;
using Registers = std::vector<Register>;

/// Marks the place that jumps name by its `immediate`. It is not encoded.
inline constexpr int32_t kLabel = -1;

struct Instruction {
  /// A `BatonOpcode`, or `kLabel`.
  int32_t opcode;
  int32_t immediate = 0;
  Registers reads;
  Registers writes;
  uint32_t site = 0;
};

/// Jumps only go forward. A register is written once, or once in each branch of a choice.
struct Code {
  std::vector<Instruction> instructions;
  /// One for each register; none where it is not known.
  std::vector<Type> registerTypes;
  /// The first registers, which a call fills.
  int32_t givenCount = 0;
  int32_t labelCount = 0;
};

/// For each register, the position of the last instruction that reads it, or -1.
std::vector<int64_t> lastReads(const Code& code);

/// Returns from within each branch whose value is only passed on to a return, and turns calls there into
/// tail calls.
void findTailCalls(Code& code);

/// Replaces each run of kernels whose shapes depend on no data by a plan, and loads only those constants that
/// no plan takes in.
void planRuns(Code& code, const KernelTable& kernels, ProgramWriter& writer);

/// Frees each value after its last use, and writes the instructions into the program.
BatonFunction encode(Code code, ProgramWriter& writer);

}  // namespace baton::host
