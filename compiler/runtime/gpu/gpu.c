#include "compiler/runtime/gpu/gpu.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int baton_gpu_fail(BatonGpu* gpu, const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(gpu->message, gpu->message_bytes, pattern, arguments);
  va_end(arguments);
  return kBatonDeviceFailed;
}

void* baton_gpu_open(const BatonDevice* device, size_t state_bytes, const void* code, int64_t code_bytes,
                     char* message, int32_t message_bytes) {
  BatonGpu* gpu = calloc(1, state_bytes);
  // The copy is aligned for the tables, wherever the code lay.
  BatonImageHeader* header = malloc(code_bytes);
  if (!gpu || !header) {
    snprintf(message, message_bytes, "out of memory");
    free(gpu);
    free(header);
    return NULL;
  }
  gpu->device = device;
  gpu->message = message;
  gpu->message_bytes = message_bytes;
  gpu->header = memcpy(header, code, code_bytes);
  gpu->kernels = (const BatonImageKernel*)(header + 1);
  gpu->steps = (const BatonImageStep*)(gpu->kernels + header->kernel_count);
  gpu->arguments = (const BatonImageArgument*)(gpu->steps + header->step_count);
  gpu->terms = (const BatonImageTerm*)(gpu->arguments + header->argument_count);
  gpu->modules = (const BatonImageModule*)(gpu->terms + header->term_count);
  gpu->text = (const char*)(gpu->modules + header->module_count);
  gpu->term_values = calloc(header->term_count + 1, sizeof(int64_t));
  if (gpu->term_values) return gpu;
  baton_gpu_fail(gpu, "out of memory");
  baton_gpu_close(gpu);
  return NULL;
}

void baton_gpu_close(BatonGpu* gpu) {
  free(gpu->status_copy);
  free(gpu->term_values);
  free(gpu->work.steps);
  free(gpu->work.arguments);
  free(gpu->header);
  free(gpu);
}

int baton_gpu_import(BatonGpu* gpu, const char* what, const char* library, const BatonImport* imports,
                     size_t count, void* functions) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (!handle) return baton_gpu_fail(gpu, "no %s driver is installed (%s)", what, dlerror());
  for (size_t i = 0; i < count; ++i) {
    void* function = dlsym(handle, imports[i].name);
    if (!function)
      return baton_gpu_fail(gpu, "the %s driver is too old: it has no `%s`", what, imports[i].name);
    memcpy((char*)functions + imports[i].offset, &function, sizeof function);
  }
  return 0;
}

static int clear_status(BatonGpu* gpu) {
  const int64_t bytes = gpu->status_count * sizeof(BatonDeviceStatus);
  memset(gpu->status_copy, 0, bytes);
  return gpu->device->upload(gpu, (BatonAddress){gpu->status, 0}, gpu->status_copy, bytes);
}

static int reserve_status(BatonGpu* gpu, int32_t count) {
  if (count <= gpu->status_count) return 0;
  if (gpu->status) gpu->device->release(gpu, gpu->status);
  free(gpu->status_copy);
  gpu->status_count = 0;
  gpu->status_copy = calloc(count, sizeof(BatonDeviceStatus));
  gpu->status = gpu->device->allocate(gpu, count * sizeof(BatonDeviceStatus));
  if (!gpu->status) return kBatonDeviceFailed;
  if (!gpu->status_copy) return baton_gpu_fail(gpu, "out of memory");
  gpu->status_count = count;
  return clear_status(gpu);
}

static int first_failed_check(BatonGpu* gpu, int32_t count, BatonFailedLaunch* failed) {
  if (gpu->device->download(gpu, gpu->status_copy, (BatonAddress){gpu->status, 0},
                            count * sizeof(BatonDeviceStatus)))
    return kBatonDeviceFailed;
  for (int32_t i = 0; i < count; ++i) {
    const int32_t check = (int32_t)gpu->status_copy[i].check;
    if (check == 0) continue;
    *failed = (BatonFailedLaunch){i, gpu->status_copy[i]};
    return clear_status(gpu) ? kBatonDeviceFailed : check;
  }
  return 0;
}

static int make_room_for(BatonGpu* gpu, const BatonImageStep* step) {
  BatonWork* work = &gpu->work;
  if (work->step_count == gpu->step_capacity) {
    const int64_t capacity = 2 * work->step_count + 16;
    BatonWorkStep* steps = realloc(work->steps, capacity * sizeof *steps);
    if (!steps) return baton_gpu_fail(gpu, "out of memory");
    work->steps = steps;
    gpu->step_capacity = capacity;
  }
  if (work->argument_count + step->argument_count > gpu->argument_capacity) {
    const int64_t capacity = 2 * (work->argument_count + step->argument_count);
    BatonAddress* arguments = realloc(work->arguments, capacity * sizeof *arguments);
    if (!arguments) return baton_gpu_fail(gpu, "out of memory");
    work->arguments = arguments;
    gpu->argument_capacity = capacity;
  }
  return 0;
}

static BatonAddress argument_value(const BatonGpu* gpu, const BatonImageArgument* argument,
                                   const BatonLaunch* launch, int32_t position) {
  if (argument->kind == kBatonExtentArgument) return (BatonAddress){NULL, launch->extents[argument->index]};
  if (argument->kind == kBatonStatusArgument)
    return (BatonAddress){gpu->status, position * sizeof(BatonDeviceStatus)};
  const BatonAddress base = launch->addresses[argument->index];
  return (BatonAddress){base.buffer, base.offset + argument->offset};
}

/// Every variant's terms are worked out, even at sizes that it is not meant for, so nothing here may trap.
static int64_t combine(BatonTermKind kind, int64_t a, int64_t b) {
  switch (kind) {
    case kBatonAddTerm:
      return (int64_t)((uint64_t)a + (uint64_t)b);
    case kBatonSubtractTerm:
      return (int64_t)((uint64_t)a - (uint64_t)b);
    case kBatonMultiplyTerm:
      return (int64_t)((uint64_t)a * (uint64_t)b);
    case kBatonDivideTerm:
    case kBatonFloorDivideTerm:
      if (b == 0 || (a == INT64_MIN && b == -1)) return 0;
      return a / b - (kind == kBatonFloorDivideTerm && a % b != 0 && (a < 0) != (b < 0));
    case kBatonMinTerm:
      return a < b ? a : b;
    case kBatonMaxTerm:
      return a < b ? b : a;
    case kBatonEqualTerm:
      return a == b;
    default:
      return a < b;
  }
}

static void evaluate_terms(BatonGpu* gpu, const BatonImageKernel* kernel, const int64_t* extents) {
  int64_t* values = gpu->term_values;
  for (int64_t i = kernel->first_term; i < kernel->first_term + kernel->term_count; ++i) {
    const BatonImageTerm* term = &gpu->terms[i];
    if (term->kind == kBatonConstantTerm) {
      values[i] = term->left;
    } else if (term->kind == kBatonExtentTerm) {
      values[i] = extents[term->left];
    } else {
      values[i] = combine((BatonTermKind)term->kind, values[term->left], values[term->right]);
    }
  }
}

static int add_steps(BatonGpu* gpu, const BatonLaunch* launch, int32_t position) {
  const BatonImageKernel* kernel = &gpu->kernels[launch->kernel];
  BatonWork* work = &gpu->work;
  evaluate_terms(gpu, kernel, launch->extents);
  for (int64_t id = kernel->first_step; id < kernel->first_step + kernel->step_count; ++id) {
    const BatonImageStep* step = &gpu->steps[id];
    const int64_t blocks = gpu->term_values[step->blocks_term];
    if (blocks <= 0) continue;
    if (blocks > INT32_MAX)
      return baton_gpu_fail(gpu, "a launch needs %lld thread blocks, which is more than a GPU has",
                            (long long)blocks);
    if (make_room_for(gpu, step)) return kBatonDeviceFailed;
    work->steps[work->step_count++] = (BatonWorkStep){id, blocks};
    for (int64_t i = 0; i < step->argument_count; ++i) {
      work->arguments[work->argument_count++] =
          argument_value(gpu, &gpu->arguments[step->first_argument + i], launch, position);
    }
  }
  return 0;
}

int baton_gpu_run(BatonGpu* gpu, int32_t plan, const BatonLaunch* launches, int32_t count,
                  BatonFailedLaunch* failed, int (*start)(BatonGpu* gpu, int32_t plan)) {
  bool has_checks = false;
  for (int32_t i = 0; i < count; ++i) has_checks |= gpu->kernels[launches[i].kernel].has_checks != 0;
  if (has_checks && reserve_status(gpu, count)) return kBatonDeviceFailed;
  gpu->work.step_count = gpu->work.argument_count = 0;
  for (int32_t i = 0; i < count; ++i) {
    if (add_steps(gpu, &launches[i], i)) return kBatonDeviceFailed;
  }
  if (start(gpu, plan)) return kBatonDeviceFailed;
  return has_checks ? first_failed_check(gpu, count, failed) : 0;
}
