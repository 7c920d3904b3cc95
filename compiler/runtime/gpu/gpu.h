// What the CUDA and OpenCL drivers share: the program's tables, the turning of launches into steps, and the
// reading back of failed checks.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "compiler/runtime/device.h"
#include "compiler/runtime/gpu/image.h"

typedef struct BatonWorkStep {
  /// Its number in the image.
  int64_t step;
  /// Along the first axis; at least 1.
  int64_t blocks;
} BatonWorkStep;

/// The steps of one run, and the arguments of them all. An extent is an offset from a null buffer.
typedef struct BatonWork {
  int64_t step_count, argument_count;
  BatonWorkStep* steps;
  BatonAddress* arguments;
} BatonWork;

/// The first member of each driver's state.
typedef struct BatonGpu {
  const BatonDevice* device;
  char* message;
  int32_t message_bytes;

  BatonImageHeader* header;
  const BatonImageKernel* kernels;
  const BatonImageStep* steps;
  const BatonImageArgument* arguments;
  const BatonImageTerm* terms;
  const BatonImageModule* modules;
  const char* text;

  /// What each term came to at its kernel's last launch.
  int64_t* term_values;
  BatonWork work;
  int64_t step_capacity, argument_capacity;
  /// One status on the device for each launch of a run. All are 0 between runs.
  void* status;
  BatonDeviceStatus* status_copy;
  int32_t status_count;
} BatonGpu;

/// A function of a shared library, and where in a structure its address goes.
typedef struct BatonImport {
  const char* name;
  size_t offset;
} BatonImport;

/// Writes the message, and gives `kBatonDeviceFailed`.
__attribute__((format(printf, 2, 3))) int baton_gpu_fail(BatonGpu* gpu, const char* pattern, ...);

/// Gives zeroed state of `state_bytes` that starts with a `BatonGpu`, or null after writing the message.
void* baton_gpu_open(const BatonDevice* device, size_t state_bytes, const void* code, int64_t code_bytes,
                     char* message, int32_t message_bytes);
/// Frees the state. The driver has released `status`.
void baton_gpu_close(BatonGpu* gpu);

/// Fills `functions` from the library, which stays loaded: drivers leave threads and exit handlers behind.
int baton_gpu_import(BatonGpu* gpu, const char* what, const char* library, const BatonImport* imports,
                     size_t count, void* functions);

/// Does a `BatonDevice::run`, calling `start` to launch `gpu->work`.
int baton_gpu_run(BatonGpu* gpu, int32_t plan, const BatonLaunch* launches, int32_t count,
                  BatonFailedLaunch* failed, int (*start)(BatonGpu* gpu, int32_t plan));
