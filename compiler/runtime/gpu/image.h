// The layout of a program's device code, which the compiler writes and the drivers read: a header, its five
// tables in order, then text. Every field is an int64.
#pragma once

#include <stdint.h>

typedef struct BatonImageHeader {
  int64_t kernel_count, step_count, argument_count, term_count, module_count;
  /// The CUDA compute capability that the code needs, as in `sm_80`.
  int64_t architecture;
} BatonImageHeader;

/// What the runtime launches as one: steps that run one after another.
typedef struct BatonImageKernel {
  int64_t first_step, step_count;
  /// The terms that say how many blocks its steps have.
  int64_t first_term, term_count;
  int64_t has_checks;
} BatonImageKernel;

/// One entry point, and how to launch it.
typedef struct BatonImageStep {
  int64_t module;
  /// Where its name starts in the text.
  int64_t name;
  /// The term that gives its blocks along the first axis. A step without any is skipped, which is how a call
  /// runs just the variant of a kernel that suits its sizes.
  int64_t blocks_term;
  /// Its blocks along the second axis.
  int64_t splits;
  int64_t threads;
  int64_t shared_bytes;
  /// Whether the blocks along the second axis form a cluster.
  int64_t clustered;
  /// Whether it may start early, because it waits by itself for the step before it.
  int64_t overlaps;
  int64_t first_argument, argument_count;
} BatonImageStep;

/// With an offset for each buffer, this many fit the 1,024 bytes that every OpenCL device gives a kernel.
enum { kBatonMostArguments = 64 };

typedef enum BatonArgumentKind {
  kBatonAddressArgument,  ///< `offset` bytes past the launch's address number `index`.
  kBatonExtentArgument,   ///< The launch's extent number `index`.
  kBatonStatusArgument,   ///< The address of the int32 that takes the number of a check that fails.
} BatonArgumentKind;

typedef struct BatonImageArgument {
  int64_t kind, index, offset;
} BatonImageArgument;

typedef enum BatonTermKind {
  kBatonConstantTerm,  ///< The number `left`.
  kBatonExtentTerm,    ///< The launch's extent number `left`.
  // These combine the earlier terms with the numbers `left` and `right`. Comparisons give 0 or 1.
  kBatonAddTerm,
  kBatonSubtractTerm,
  kBatonMultiplyTerm,
  kBatonDivideTerm,  ///< Toward zero.
  kBatonFloorDivideTerm,
  kBatonMinTerm,
  kBatonMaxTerm,
  kBatonEqualTerm,
  kBatonLessTerm,
} BatonTermKind;

/// One operation of a formula in a kernel's extents.
typedef struct BatonImageTerm {
  int64_t kind, left, right;
} BatonImageTerm;

/// PTX or OpenCL C, which ends with a zero byte.
typedef struct BatonImageModule {
  int64_t text;
} BatonImageModule;
