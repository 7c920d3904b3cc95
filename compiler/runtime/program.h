// The compiled form of a module, as the compiler writes it and the runtime reads it in place. No
// structure has padding, whose bytes would differ from one compilation to the next.
#pragma once

#include "compiler/runtime/baton.h"
#include "compiler/runtime/device.h"

/// Changes whenever anything in this file or in kernel_abi.h does.
enum { kBatonFormatVersion = 4 };

/// An array within the program: its distance in bytes from the `BatonProgram`, and its length.
typedef struct BatonList {
  uint32_t offset;
  uint32_t count;
} BatonList;
/// The distance of a string that ends in a zero byte.
typedef uint32_t BatonText;

typedef struct BatonPlace {
  uint32_t line, column, begin, end;
} BatonPlace;

typedef struct BatonTensorType {
  DLDataType dtype;
  BatonText name;
  /// Of int64_t. In a signature, -1 - n stands for its variable n, which are numbered as they first appear.
  BatonList dims;
  /// Of BatonText: each extent as the program spells it. Empty except in an entry's signature.
  BatonList extent_texts;
} BatonTensorType;

typedef struct BatonConstant {
  BatonTensorType type;
  /// Within the weights.
  int64_t offset;
} BatonConstant;

typedef struct BatonCheck {
  BatonText message;
  BatonPlace place;
} BatonCheck;

typedef struct BatonKernel {
  BatonText name;
  /// Within `BatonModule::functions`, or -1. The prologue checks sizes and declares the results, and the
  /// function, which may be a C function, does the work on the host.
  int32_t prologue, function;
  /// The driver's number, or -1 for a kernel on the host.
  int32_t device_id;
  uint32_t is_extern;
  /// Of BatonTensorType. The results from `result_count` on are the prologue's temporaries, and each thread
  /// has its own copy of the last `thread_temporary_count`.
  BatonList params, results;
  uint32_t result_count;
  uint32_t thread_temporary_count;
  uint32_t variable_count;
  /// Of BatonCheck, for the prologue, and for the function or the device's kernel.
  BatonList prologue_checks, checks;
  /// Of uint32_t: the parameters whose elements are needed on the host.
  BatonList host_params;
  /// For a kernel that only gives a parameter's elements another shape, that parameter; otherwise -1.
  int64_t viewed;
  int64_t scratch_bytes;
  /// Multiplications and additions in one run, or 0 if that is not known.
  double operations;
} BatonKernel;

/// Where a check of a kernel that several calls share is reported for one of them.
typedef struct BatonMovedCheck {
  BatonPlace in_kernel, at_site;
} BatonMovedCheck;

/// A place in the program that can fail or take time.
typedef struct BatonSite {
  BatonPlace place;
  /// -1 if no kernel is called here.
  int32_t kernel;
  /// Whether the places of the kernel's checks belong to this call, and not to another that shares it.
  uint32_t owns_checks;
  /// Of BatonMovedCheck.
  BatonList moved_checks;
  /// Of uint32_t: the source lines that were fused into the kernel.
  BatonList lines;
} BatonSite;

/// What a planned operand's offset counts from. The plan's inputs, then its outputs, follow these. An operand
/// has no base if its step never touches its elements.
enum { kBatonWorkspaceBase, kBatonWeightsBase, kBatonNoBase, kBatonFirstTensorBase };

typedef struct BatonOperand {
  /// In the workspace of a plan that has not been laid out, this is the number of a `BatonBlock`.
  int64_t offset;
  int32_t base;
  /// Where its shape starts among the plan's extents.
  uint32_t shape_at;
} BatonOperand;

typedef struct BatonStep {
  uint32_t site;
  /// The parameters, the results, then scratch memory.
  uint32_t operand_count;
  /// Where the kernel's variables start among the plan's extents. The shapes of its results follow them.
  uint32_t extents_at;
  /// Its result is a parameter's elements, so it has nothing to do once the plan is laid out.
  uint32_t is_view;
} BatonStep;

typedef struct BatonPlanTensor {
  BatonTensorType type;
  /// Where its shape starts among the plan's extents.
  uint32_t shape_at;
  /// Whether a step needs its elements, and not only its shape.
  uint32_t is_used;
  /// For an input, the site that first uses it.
  uint32_t site;
  /// For an output, its position among the tensors that the function returns, or -1.
  int32_t returned_as;
  /// For an output that is a view, the position of the input or, after those, the output that it views; or
  /// -1.
  int32_t viewed;
  /// For an output, the position of an input that it starts as a copy of and that is not needed afterwards,
  /// so that it may take over its memory; or -1.
  int32_t replaced;
} BatonPlanTensor;

/// A run of kernels, all on one side, whose shapes follow from those of its inputs. Its intermediate values
/// have places in the workspace.
typedef struct BatonPlan {
  /// Of BatonPlanTensor.
  BatonList inputs, outputs;
  /// Of BatonStep, and of BatonOperand for one step after another.
  BatonList steps, operands;
  /// Of int64_t: every shape in the plan, as far as it is static.
  BatonList extents;
  uint32_t on_device;
  /// Whether the runtime lays it out for the sizes of each call. The compiler lays out the others.
  uint32_t is_open;
  /// Where its layout lies within each slot of a context's layouts.
  int64_t layout_offset;
} BatonPlan;

/// An open plan at certain sizes. Its operands follow this, and then its extents.
typedef struct BatonLayout {
  /// By the context's count; 0 while it holds nothing.
  int64_t used_at;
  int64_t workspace_bytes;
} BatonLayout;

/// An instruction is a run of int32_t: opcode, site, immediate, the number of registers that it reads, the
/// number that it writes, then those registers. Jumps count words from the instruction.
typedef enum BatonOpcode {
  kBatonConstant,    ///< Writes the constant `immediate`.
  kBatonMove,        ///< Writes what it reads.
  kBatonDrop,        ///< Empties the registers that it reads.
  kBatonRecord,      ///< Writes a tuple, reference, closure or value of a data type, tagged `immediate`.
  kBatonField,       ///< Writes field `immediate` of a record.
  kBatonAssign,      ///< Reads a reference and its new content.
  kBatonJump,        ///< Jumps by `immediate`.
  kBatonJumpUnless,  ///< The same, if the bool that it reads is false.
  kBatonSkipIfTag,   ///< Skips the next instruction if the record's tag is `immediate`.
  kBatonFail,        ///< Fails with the text `immediate`.
  kBatonCall,        ///< Calls function `immediate`, or for -1 the closure that it reads first.
  kBatonTailCall,    ///< The same, in place of the current function.
  kBatonReturn,      ///< Returns what it reads.
  kBatonRunPlan,     ///< Runs plan `immediate`.
  kBatonRunKernel,   ///< Runs its site's kernel, whose shapes depend on data.
  kBatonRunExtern,   ///< Runs its site's C function.
  kBatonView,        ///< Writes a tensor's elements under the type of constant `immediate`.
  kBatonSeed         ///< Writes the next number of the context's random sequence.
} BatonOpcode;

/// Its registers start with the arguments, then, for a closure, the closure itself and what it captured.
typedef struct BatonFunction {
  /// Of int32_t.
  BatonList code;
  uint32_t register_count;
} BatonFunction;

/// A function that can be called from outside. It takes one argument for each input.
typedef struct BatonEntry {
  BatonText name;
  uint32_t function;
  /// Of BatonTensorType.
  BatonList inputs, outputs;
  /// For each input, a BatonList of BatonText: the keys that may name it in a tensor file, best first.
  BatonList input_keys;
  /// The result holds a data type, so its number of tensors varies and `outputs` is empty.
  uint32_t variable_outputs;
  /// The function also takes the program's state after its inputs, and gives it after its outputs.
  uint32_t has_state;
} BatonEntry;

enum { kBatonMostStateRank = 8 };

typedef struct BatonProgram {
  BatonList entries, functions, constants, kernels, sites, plans;
  /// Of BatonTensorType, whose variables go on from those of the entry's inputs.
  BatonList states;
  /// Of int64_t: for each state, the axis along which it grows. In memory, and for the function, that is
  /// first.
  BatonList state_axes;
  /// Of char.
  BatonList device_code;
  /// Of BatonText: LLVM's names for what the processor must have.
  BatonList cpu_features;
  BatonText source_name;
  /// The most operands of any kernel, plan or instruction, and extents of any signature.
  uint32_t most_operands;
  uint32_t most_extents;
  uint32_t has_parallel_loops;
  /// The most blocks of any open plan.
  int64_t most_blocks;
  int64_t weight_bytes;
  int64_t workspace_bytes;
  int64_t device_workspace_bytes;
  int64_t thread_scratch_bytes;
  /// For one layout of each open plan.
  int64_t layout_bytes;
  int64_t code_bytes;
} BatonProgram;

/// How far the weights have moved to huge pages, which a module's contexts share. It starts as zeros.
typedef struct BatonSharedWeights {
  int64_t lock;
  int64_t users;
  int64_t is_started;
  int64_t moved_pages;
  /// The thread that moves them, and its process; that is 0 unless the thread is yet to be joined.
  uintptr_t mover;
  int64_t mover_process;
} BatonSharedWeights;

struct BatonModule {
  int64_t version;
  const BatonProgram* program;
  const char* weights;
  void (*const* functions)(void);
  /// Null if everything runs on the host.
  const BatonDevice* device;
  /// Null unless the weights are mapped from a file.
  BatonSharedWeights* shared_weights;
};

#define BATON_ITEMS(type, program, list) ((const type*)((const char*)(program) + (list).offset))
#define BATON_TEXT(program, text) ((const char*)(program) + (text))
