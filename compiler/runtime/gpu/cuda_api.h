// The part of CUDA's driver interface that Baton uses. Handles and device addresses are all pointers here.
#pragma once

#include <stddef.h>

enum {
  kCudaOutOfMemory = 2,
  kCudaNoDevice = 100,
  kCudaCapabilityMajor = 75,
  kCudaCapabilityMinor = 76,
  kCudaJitErrorLog = 5,
  kCudaJitErrorLogBytes = 6,
  kCudaMostDynamicSharedBytes = 8,
  kCudaNonBlockingStream = 1,
  kCudaCaptureThreadLocal = 1,
  kCudaClusterDimension = 4,
  kCudaProgrammaticSerialization = 6,
};

typedef struct CudaLaunchAttribute {
  int id;
  _Alignas(8) unsigned value[16];
} CudaLaunchAttribute;

typedef struct CudaLaunchConfig {
  unsigned blocks[3], threads[3], shared_bytes;
  void* stream;
  CudaLaunchAttribute* attributes;
  unsigned attribute_count;
} CudaLaunchConfig;

/// Each gives 0, or the number of an error.
#define BATON_CUDA_FUNCTIONS(X)                                                                      \
  X(cuInit, (unsigned flags))                                                                        \
  X(cuGetErrorString, (int error, const char** text))                                                \
  X(cuDeviceGet, (int* device, int ordinal))                                                         \
  X(cuDeviceGetAttribute, (int* value, int attribute, int device))                                   \
  X(cuDevicePrimaryCtxRetain, (void** context, int device))                                          \
  X(cuDevicePrimaryCtxRelease_v2, (int device))                                                      \
  X(cuCtxPushCurrent_v2, (void* context))                                                            \
  X(cuCtxPopCurrent_v2, (void** context))                                                            \
  X(cuModuleLoadDataEx, (void** module, const void* text, unsigned count, int* keys, void** values)) \
  X(cuModuleUnload, (void* module))                                                                  \
  X(cuModuleGetFunction, (void** function, void* module, const char* name))                          \
  X(cuFuncSetAttribute, (void* function, int attribute, int value))                                  \
  X(cuMemAlloc_v2, (void** address, size_t bytes))                                                   \
  X(cuMemFree_v2, (void* address))                                                                   \
  X(cuMemcpyHtoDAsync_v2, (void* to, const void* from, size_t bytes, void* stream))                  \
  X(cuMemcpyDtoHAsync_v2, (void* to, void* from, size_t bytes, void* stream))                        \
  X(cuMemcpyDtoDAsync_v2, (void* to, void* from, size_t bytes, void* stream))                        \
  X(cuStreamCreate, (void** stream, unsigned flags))                                                 \
  X(cuStreamDestroy_v2, (void* stream))                                                              \
  X(cuStreamSynchronize, (void* stream))                                                             \
  X(cuStreamBeginCapture_v2, (void* stream, int mode))                                               \
  X(cuStreamEndCapture, (void* stream, void** graph))                                                \
  X(cuGraphInstantiateWithFlags, (void** executable, void* graph, unsigned long long flags))         \
  X(cuGraphDestroy, (void* graph))                                                                   \
  X(cuGraphLaunch, (void* executable, void* stream))                                                 \
  X(cuGraphExecDestroy, (void* executable))                                                          \
  X(cuLaunchKernelEx, (const CudaLaunchConfig* config, void* function, void** arguments, void** extra))

typedef struct CudaApi {
#define BATON_CUDA_MEMBER(name, parameters) int(*name) parameters;
  BATON_CUDA_FUNCTIONS(BATON_CUDA_MEMBER)
#undef BATON_CUDA_MEMBER
} CudaApi;
