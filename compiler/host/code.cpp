#include "compiler/host/code.h"

#include <numeric>

namespace baton::host {
namespace {

constexpr Register kNoRegister = -1;

bool isJump(const Instruction& instruction) {
  return instruction.opcode == kBatonJump || instruction.opcode == kBatonJumpUnless;
}

/// The registers that nothing reads after this instruction. What other paths leave goes with the frame.
Registers deadAfter(const Instruction& instruction, int64_t position, const std::vector<int64_t>& lastRead) {
  Registers dead;
  const int32_t opcode = instruction.opcode;
  if (opcode == kBatonReturn || opcode == kBatonTailCall || opcode == kBatonSkipIfTag) return dead;
  for (const Registers* registers : {&instruction.reads, &instruction.writes}) {
    for (const Register used : *registers) {
      if (lastRead[used] <= position) dead.push_back(used);
    }
  }
  std::sort(dead.begin(), dead.end());
  dead.erase(std::unique(dead.begin(), dead.end()), dead.end());
  return dead;
}

/// Plans leave most registers unused, and a frame costs time for each that it has.
void closeRegisterGaps(Code& code) {
  Registers renamed(code.registerTypes.size(), kNoRegister);
  std::iota(renamed.begin(), renamed.begin() + code.givenCount, 0);
  Register count = code.givenCount;
  for (Instruction& instruction : code.instructions) {
    for (Registers* registers : {&instruction.reads, &instruction.writes}) {
      for (Register& used : *registers) {
        if (renamed[used] == kNoRegister) renamed[used] = count++;
        used = renamed[used];
      }
    }
  }
  code.registerTypes.assign(count, Type());
}

void appendWords(std::vector<int32_t>& words, const Instruction& instruction) {
  words.insert(words.end(), {instruction.opcode, static_cast<int32_t>(instruction.site),
                             instruction.immediate, static_cast<int32_t>(instruction.reads.size()),
                             static_cast<int32_t>(instruction.writes.size())});
  words.insert(words.end(), instruction.reads.begin(), instruction.reads.end());
  words.insert(words.end(), instruction.writes.begin(), instruction.writes.end());
}

}  // namespace

std::vector<int64_t> lastReads(const Code& code) {
  std::vector<int64_t> positions(code.registerTypes.size(), -1);
  for (size_t i = 0; i < code.instructions.size(); ++i) {
    for (const Register read : code.instructions[i].reads) positions[read] = static_cast<int64_t>(i);
  }
  return positions;
}

void findTailCalls(Code& code) {
  // Going backwards, `returned` is the register that is returned next with nothing else done first.
  Registers returnedAt(code.labelCount, kNoRegister);
  Register returned = kNoRegister;
  for (auto at = code.instructions.rbegin(); at != code.instructions.rend(); ++at) {
    const bool feedsReturn = at->writes.size() == 1 && at->writes[0] == returned;
    if (feedsReturn && (at->opcode == kBatonMove || at->opcode == kBatonCall)) {
      at->opcode = at->opcode == kBatonMove ? kBatonReturn : kBatonTailCall;
      at->writes.clear();
    }
    if (at->opcode == kLabel) {
      returnedAt[at->immediate] = returned;
    } else if (at->opcode == kBatonJump) {
      returned = returnedAt[at->immediate];
    } else {
      returned = at->opcode == kBatonReturn ? at->reads[0] : kNoRegister;
    }
  }
}

BatonFunction encode(Code code, ProgramWriter& writer) {
  closeRegisterGaps(code);
  constexpr size_t kImmediateWord = 2;
  const std::vector<int64_t> lastRead = lastReads(code);
  std::vector<int32_t> words, labels(code.labelCount), jumps;
  for (size_t i = 0; i < code.instructions.size(); ++i) {
    const Instruction& instruction = code.instructions[i];
    if (instruction.opcode == kLabel) {
      labels[instruction.immediate] = static_cast<int32_t>(words.size());
      continue;
    }
    if (isJump(instruction)) jumps.push_back(static_cast<int32_t>(words.size()));
    appendWords(words, instruction);
    writer.needOperands(instruction.reads.size() + instruction.writes.size() + kBatonFirstTensorBase);
    if (Registers dead = deadAfter(instruction, static_cast<int64_t>(i), lastRead); !dead.empty())
      appendWords(words, {kBatonDrop, 0, std::move(dead)});
  }
  for (const int32_t jump : jumps) words[jump + kImmediateWord] = labels[words[jump + kImmediateWord]] - jump;
  return {writer.list(words), static_cast<uint32_t>(code.registerTypes.size())};
}

}  // namespace baton::host
