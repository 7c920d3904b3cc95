// How the runtime and generated kernels call each other.
#pragma once

#include <stdint.h>

/// Kernels and tasks give 0, the number of the check that failed, or this.
enum { kBatonOutOfMemory = -1 };
/// The message of a check shows no more numbers than this.
enum { kBatonMostShown = 24 };

/// The threads' copies of a temporary lie one after another, each rounded up to a multiple of this.
enum { kBatonThreadAlignment = 64 };

/// Runs the rounds of a parallel loop from `begin` up to `end`. `scratch` is the thread's own, and threads
/// are numbered from 0.
typedef int32_t (*BatonTask)(void* closure, int64_t begin, int64_t end, char* scratch, int64_t thread);

typedef struct BatonServices BatonServices;
struct BatonServices {
  int32_t (*parallel)(BatonServices* self, BatonTask task, void* closure, int64_t rounds);
  /// These two give null if there is no such memory. Any thread may allocate and release a temporary.
  void* (*allocate_result)(BatonServices* self, int32_t position, const int64_t* shape);
  void* (*allocate)(BatonServices* self, const int64_t* shape, int32_t rank, int32_t element_bytes);
  void (*release)(BatonServices* self, void* memory);
  /// Notes the numbers for the message of a check that has failed. Any thread may call it.
  void (*show)(BatonServices* self, int32_t check, const int64_t* values, int32_t count);
  /// How many threads share a parallel loop, the caller included.
  int64_t threads;
};

/// `operands` holds the parameters, the results, then scratch memory, and `extents` holds the parameters'
/// variables in order of first appearance.
///
/// A step of a plan is given all its results, and after them the temporaries that its prologue declared. The
/// shapes of both follow its variables. Any other function asks for the results whose shapes are not static.
typedef int32_t (*BatonKernelFunction)(BatonServices* services, void* const* operands,
                                       const int64_t* extents);
