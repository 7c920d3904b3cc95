// The words and operators of PrimFuncs, which their reader and printer share.
#pragma once

#include <string_view>

#include "core/loop/kernel.h"

namespace baton {

/// In the order of `loop::LoopKind`.
inline constexpr std::string_view kLoopKindNames[] = {"range",    "independent", "parallel", "unrolled",
                                                      "block_x",  "block_y",     "block_z",  "thread_x",
                                                      "thread_y", "thread_z"};
/// In the order of `loop::Scope`.
inline constexpr std::string_view kScopeNames[] = {"buffer", "local", "shared"};

struct InfixOpcode {
  std::string_view symbol;
  loop::Opcode op;
  /// A higher level binds more tightly.
  int level;
};

/// `&&` and `||` are for bools alone; `>` and `>=` are read as their mirror images.
inline constexpr InfixOpcode kInfixOpcodes[] = {{"||", loop::Opcode::Or, 1}, {"&&", loop::Opcode::And, 2},
                                                {"==", loop::Opcode::Eq, 3}, {"!=", loop::Opcode::Ne, 3},
                                                {"<", loop::Opcode::Lt, 4},  {"<=", loop::Opcode::Le, 4},
                                                {"+", loop::Opcode::Add, 5}, {"-", loop::Opcode::Sub, 5},
                                                {"*", loop::Opcode::Mul, 6}, {"/", loop::Opcode::Div, 6}};

}  // namespace baton
